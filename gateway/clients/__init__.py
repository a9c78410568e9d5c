"""Clients' config files: which servers they list, and how a client would start each."""

from gateway.clients.config import Configured, configured_servers
from gateway.clients.files import Keys, SavedFile
from gateway.clients.launch import Launch
from gateway.clients.versions import floating_version

__all__ = ["Configured", "Keys", "Launch", "SavedFile", "configured_servers", "floating_version"]
