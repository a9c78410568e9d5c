"""Who may come in."""

from gateway.auth.door import Door
from gateway.auth.principal import ROLES, Principal, Role
from gateway.auth.settings import DoorSettings, OidcSettings

__all__ = ["ROLES", "Door", "DoorSettings", "OidcSettings", "Principal", "Role"]
