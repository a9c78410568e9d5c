"""A webhook's entry in a policy file."""

import base64
import os
from typing import ClassVar
from urllib.parse import urlsplit

from msgspec import Struct

from gateway.settings import Location, variables_in


def webhook_url(text: str) -> str:
    try:
        url = urlsplit(text := text.strip())
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:  # its text quotes the URL
        is_valid = False
    if not is_valid:
        raise ValueError("the url is no web address. Write one that starts with https:// or http://.")
    return text


def webhook_key(secret: str) -> bytes:
    """Standard Webhooks write a key as `whsec_` and base64. Any other secret is the key itself."""
    key = os.fsencode(secret.strip())
    if key.startswith(b"whsec_"):
        try:
            key = base64.b64decode(key.removeprefix(b"whsec_") + b"==")
        except ValueError:
            raise ValueError("what follows whsec_ in the secret is not base64. Copy it again.") from None
    if not key:
        raise ValueError("the secret is empty. Give a long random one.")
    return key


class Webhook(Struct, frozen=True):
    """Both values are secrets. Their variables are read only by a gateway that sends."""

    confidential: ClassVar[bool] = True
    at: Location
    url: str
    secret: str

    def __post_init__(self) -> None:
        for text, check in ((self.url, webhook_url), (self.secret, webhook_key)):
            if "${" not in text:
                check(text)

    @property
    def variables(self) -> list[str]:
        return variables_in(self.url) + variables_in(self.secret)
