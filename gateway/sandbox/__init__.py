"""Confining a local server with bubblewrap."""

from gateway.sandbox.bubblewrap import unavailable
from gateway.sandbox.confined import Confined
from gateway.sandbox.request import Sandbox, named_folders, requested

__all__ = ["Confined", "Sandbox", "named_folders", "requested", "unavailable"]
