"""Who gets a message that an upstream sends of its own accord."""

from gateway.protocol.codec import Object
from gateway.protocol.revisions import LOG_LEVEL, LOG_LEVELS, SUBSCRIPTION, member
from gateway.relay.bridge.to_legacy import ToLegacy
from gateway.relay.bridge.upstream import Upstream
from gateway.relay.session import Caller, Exchange, Session
from gateway.relay.subscriptions import ACKNOWLEDGED, Subscriptions
from gateway.transport.channel import Outlet


class Audience:
    def __init__(self, upstream: Upstream, *, shared: bool) -> None:
        self.shared = shared
        # The one client of a relay that is not shared. It takes whatever belongs to no request.
        self.session: Session | None = None
        # The open requests, oldest first.
        self.open: dict[Exchange, None] = {}
        self.subscriptions = Subscriptions(upstream)
        self._upstream = upstream

    @property
    def caller(self) -> Caller | None:
        """All of one relay's clients are one principal."""
        session = next((exchange.session for exchange in self.open), self.session)
        return session.caller if session else None

    def deliver(self, message: Object, cause: Exchange | None) -> None:
        method, params = message["method"], member(message, "params")
        if cause and method == ACKNOWLEDGED:
            self.subscriptions.acknowledge(cause, params)
        elif method == "notifications/message":
            self._deliver_log(message, cause)
        elif cause and (SUBSCRIPTION in member(params, "_meta") or not self.subscriptions.carries(method)):
            cause.outlet.send(message)
        else:
            self.announce(message)

    def _deliver_log(self, message: Object, cause: Exchange | None) -> None:
        """A stateless client gets the levels that its request asked for, which an older server doesn't know."""
        if not (self.shared or isinstance(self._upstream.bridge, ToLegacy)):
            if self.session:
                self.outlet(cause, self.session).send(message)
            return
        level = member(message, "params").get("level")
        for exchange in [cause] if cause else reversed(self.open):
            wanted = member(exchange.params, "_meta").get(LOG_LEVEL)
            if exchange.method == "subscriptions/listen":
                continue
            if wanted in LOG_LEVELS and level in LOG_LEVELS[LOG_LEVELS.index(wanted) :]:
                exchange.outlet.send(message)
                return

    def announce(self, message: Object) -> None:
        """Deliver what belongs to no request."""
        self.subscriptions.announce(message)
        needs_a_stream = self._upstream.bridge or self.subscriptions.carries(message["method"])
        if self.session and (self.session.client.version or not needs_a_stream):
            self.session.outlet.send(message)

    def outlet(self, cause: Exchange | None, session: Session) -> Outlet:
        """Over stdio a message doesn't name its request, and an HTTP client may have no stream but that request's."""
        likely = (item for item in reversed(self.open) if item.method not in ("initialize", "subscriptions/listen"))
        return (cause or next(likely, None) or session).outlet
