"""Getting a person's attention: desktop notifications and webhooks."""

from gateway.attention.herald import DESKTOP_SWITCH, Herald

__all__ = ["DESKTOP_SWITCH", "Herald"]
