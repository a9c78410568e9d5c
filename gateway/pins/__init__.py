"""Pins: the model sees only definitions that were accepted. Deciding about them is in `gateway.pins.review`."""

from gateway.pins.book import PinBook
from gateway.pins.hashing import Kind
from gateway.pins.identity import ServerIdentity, identify
from gateway.pins.listing import Admission
from gateway.pins.lockfile import LockFile, read_lock_file

__all__ = ["Admission", "Kind", "LockFile", "PinBook", "ServerIdentity", "identify", "read_lock_file"]
