"""How to sign in to one upstream."""

from typing import Literal

import msgspec


class OAuthSettings(msgspec.Struct, frozen=True):
    client_id: str | None = None
    client_secret: str | None = None
    scopes: tuple[str, ...] | None = None
    issuer: str | None = None
    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"

    def __repr__(self) -> str:
        return f"OAuthSettings(client_id={self.client_id!r}, issuer={self.issuer!r}, grant={self.grant!r})"

    def over(self, base: "OAuthSettings") -> "OAuthSettings":
        """These settings, with `base` filling the gaps. Another client or issuer inherits nothing from it."""
        for own, other in ((self.client_id, base.client_id), (self.issuer, base.issuer)):
            if own and other and own != other:
                return self
        fields = msgspec.structs.fields(self)
        given = {field.name: value for field in fields if (value := getattr(self, field.name)) != field.default}
        return msgspec.structs.replace(base, **given)


class Profile(msgspec.Struct, frozen=True):
    url: str
    settings: OAuthSettings
    # Where the server said that a preregistered client belongs. Unlike `settings.issuer`, the guard still applies.
    discovered_issuer: str | None = None
