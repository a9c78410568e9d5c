"""What the MCP revisions define. "Legacy" ones shake hands; the "modern" one is stateless."""

from dataclasses import dataclass, field
from typing import Any

from gateway.protocol.codec import Object

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
WITH_BATCHES = "2025-03-26"

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
SERVER_INFO = "io.modelcontextprotocol/serverInfo"
LOG_LEVEL = "io.modelcontextprotocol/logLevel"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

CLIENT_REQUESTS = frozenset(
    {
        *("initialize", "server/discover", "ping", "logging/setLevel", "completion/complete"),
        *("tools/list", "tools/call", "prompts/list", "prompts/get"),
        *("resources/list", "resources/templates/list", "resources/read"),
        *("resources/subscribe", "resources/unsubscribe", "subscriptions/listen"),
        *("tasks/get", "tasks/result", "tasks/list", "tasks/cancel", "tasks/update"),
    }
)
CLIENT_NOTIFICATIONS = frozenset(
    f"notifications/{name}" for name in ("initialized", "cancelled", "progress", "roots/list_changed", "tasks/status")
)
SERVER_REQUESTS = frozenset(
    {
        *("ping", "elicitation/create", "sampling/createMessage", "roots/list"),
        *("tasks/get", "tasks/result", "tasks/list", "tasks/cancel"),
    }
)
# A list's change notification, and the `subscriptions/listen` filter that asks for it.
LIST_FILTERS = {
    f"notifications/{name}/list_changed": f"{name}ListChanged" for name in ("tools", "prompts", "resources")
}


_FEATURES = {"roots": "", "tasks": "", "sampling": "tools", "elicitation": "url"}


def member(value: Any, key: str) -> Object:
    """The object at `key`, or an empty one where a peer sent something else."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


@dataclass(slots=True)
class Client:
    """What a client said of itself, in its handshake or in one stateless request."""

    version: str = ""
    capabilities: Object = field(default_factory=dict)
    info: Object = field(default_factory=dict)
    modern: bool = False
    # The declared capabilities that servers vary their listings by, flattened: "elicitation.url".
    features: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        found = [name for name in self.capabilities if name in _FEATURES]
        found += [
            f"{name}.{part}" for name in found if (part := _FEATURES[name]) and part in member(self.capabilities, name)
        ]
        self.features = frozenset(found)

    @classmethod
    def from_handshake(cls, params: Object) -> "Client":
        return cls(str(params.get("protocolVersion")), member(params, "capabilities"), member(params, "clientInfo"))

    @classmethod
    def from_meta(cls, meta: Object) -> "Client":
        return cls(str(meta[VERSION]), member(meta, CAPABILITIES), member(meta, CLIENT_INFO), modern=True)

    @property
    def name(self) -> str:
        return str(self.info.get("name", "unknown"))[:100]

    @property
    def shows_forms(self) -> bool:
        modes = self.capabilities.get("elicitation")
        return self.version >= "2025-06-18" and isinstance(modes, dict) and ("form" in modes or "url" not in modes)

    def with_features(self, features: frozenset[str]) -> "Client":
        capabilities: Object = {}
        for feature in sorted(features):
            name, _, part = feature.partition(".")
            capabilities.setdefault(name, {}).update({part: {}} if part else {})
        if "elicitation.url" in features:
            capabilities["elicitation"]["form"] = {}
        return Client(self.version, capabilities, self.info, self.modern)

    def handshake(self) -> Object:
        info = self.info or {"name": "gatepost", "version": "0"}
        return {"protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": info}

    def meta(self) -> Object:
        return {
            VERSION: self.version,
            CAPABILITIES: self.capabilities,
            **({CLIENT_INFO: self.info} if self.info else {}),
        }

    def params(self, **params: Any) -> Object:
        """Parameters for a request that the gateway makes on this client's behalf."""
        return {**params, "_meta": self.meta()} if self.modern else params
