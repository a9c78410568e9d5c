"""Who is asking, and which role each route needs."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from gateway.protocol.codec import Object

Role = Literal["client", "approver", "auditor", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)

# By a path's first segment. An admin has every role, and a path that is not listed is for admins only.
_ROUTE_ROLES: dict[str, Role] = {
    "mcp": "client",
    "sse": "client",
    "messages": "client",
    "servers": "client",
    "api": "approver",
    "metrics": "auditor",
}


def role_for(path: str) -> Role:
    return _ROUTE_ROLES.get(path[1:].partition("/")[0], "admin")


@dataclass(frozen=True)
class Principal:
    """`key` alone says whether two are the same caller: names can repeat, and a refreshed JWT expires later."""

    name: str
    roles: frozenset[Role]
    groups: frozenset[str]
    key: str
    identity: Object = field(hash=False)
    expires: float | None = None

    def acts_as(self, role: Role) -> bool:
        return role in self.roles or "admin" in self.roles
