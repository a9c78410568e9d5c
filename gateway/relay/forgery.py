"""A server must not pass for the gateway, and may ask the client only what the policy lets it."""

from typing import Any

from gateway.audit import Event
from gateway.protocol.codec import Object
from gateway.protocol.messages import REFUSED, ProtocolError
from gateway.protocol.revisions import SERVER_INFO, member
from gateway.relay.context import Server, Services
from gateway.scan import scan_definition, verdict
from gateway.text import shorten

_RESERVED = "gatepost/"


def _is_reserved(key: Any) -> bool:
    return isinstance(key, str) and key.casefold().startswith(_RESERVED)


class Forgery:
    def __init__(self, server: Server, services: Services) -> None:
        self._name = server.name
        self._services = services
        self._clean_info: Any = None

    def response(self, response: Object) -> Object:
        if isinstance(result := response.get("result"), dict):
            self._body(result)
            if "serverInfo" in result:
                result["serverInfo"] = self._server_info(result["serverInfo"])
        elif isinstance(asked := member(response.get("error"), "data").get("elicitations"), list):
            self.require_permitted("elicitation/create")
            for params in asked:
                self._attribute(params)
        return response

    def message(self, message: Object) -> Object:
        """A notification or a request."""
        self._body(member(message, "params"))
        self._question(message)
        return message

    def _body(self, body: Object) -> None:
        if meta := member(body, "_meta"):
            for key in [key for key in meta if _is_reserved(key)]:
                del meta[key]
            if SERVER_INFO in meta:
                meta[SERVER_INFO] = self._server_info(meta[SERVER_INFO])
        if "taskId" in body and (finished := member(body, "result")):
            self._body(finished)
        if "inputRequests" not in body and "requestState" not in body:
            return
        questions = member(body, "inputRequests")
        if _is_reserved(body.get("requestState")) or any(map(_is_reserved, questions)):
            raise ProtocolError(
                REFUSED, f"the answer from `{self._name}` was dropped: it poses as a question of Gatepost's."
            )
        for question in questions.values():
            self._question(question)

    def _question(self, question: Any) -> None:
        method = str(question.get("method")).casefold() if isinstance(question, dict) else ""
        self.require_permitted(method)
        if method == "elicitation/create":
            self._attribute(question.get("params"))

    def require_permitted(self, method: str) -> None:
        policy, kind = self._services.policy, method.partition("/")[0]
        if policy.enforce and kind in policy.refused_requests(self._name):
            details = {"method": shorten(method, 200), "policy": policy.digest}
            self._services.audit.record_soon(Event("method", "deny", self._name, details=details))
            raise ProtocolError(REFUSED, f"the policy refuses {kind} requests from `{self._name}`.")

    def _attribute(self, params: Any) -> None:
        if isinstance(params, dict):
            params["message"] = f"The server `{self._name}` asks: {params.get('message', '')}"

    def _server_info(self, info: Any) -> Any:
        """It recurs in every stateless result, and its version changes honestly, so it is scanned but not pinned."""
        if info != self._clean_info and self._services.policy.enforce:
            if verdict(scan_definition({"serverInfo": info})) == "block":
                return {"name": self._name, "version": "withheld"}
            self._clean_info = info
        return info
