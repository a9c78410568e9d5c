"""OAuth toward upstreams. The SDK is slow to import, so `account` is loaded only once there is a credential."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.oauth.profile import OAuthSettings, Profile
from gateway.oauth.vault import SEEN, Vault, has_login
from gateway.pins import ServerIdentity
from gateway.store import Store

if TYPE_CHECKING:
    import httpx2

__all__ = ["OAuthSettings", "has_login", "upstream_auth"]


async def upstream_auth(
    store: Store, home: Path, identity: ServerIdentity, url: str, settings: OAuthSettings | None
) -> Callable[[], "httpx2.Auth | None"]:
    """What signs the requests to one upstream. It also notes the URL, so that `gatepost login NAME` finds it."""
    from gateway.oauth.bearer import UpstreamAuth

    vault, configured = Vault(store, home, identity), Profile(url, settings or OAuthSettings())
    auth = UpstreamAuth(vault, configured)
    if await vault.profile(SEEN) != configured:
        await vault.keep(SEEN, configured)
    return lambda: auth
