"""Checks on a call's arguments that hold however an attack was worded."""

from gateway.guards.credential_location import credential_location
from gateway.guards.mask_writeback import mask_writeback
from gateway.guards.metadata_address import metadata_address
from gateway.guards.own_state import own_state
from gateway.guards.schema import schema
from gateway.guards.secret_argument import secret_argument
from gateway.guards.subject import Alarm, Guard, Subject, texts

__all__ = ["GUARDS", "Alarm", "Guard", "Subject", "alarms", "texts"]

GUARDS: tuple[Guard, ...] = (
    Guard("own-state", "deny", own_state),
    Guard("credential-location", "confirm", credential_location),
    Guard("secret-argument", "confirm", secret_argument),
    Guard("metadata-address", "confirm", metadata_address),
    Guard("schema", "deny", schema),
    Guard("mask-writeback", "deny", mask_writeback),
)


def alarms(subject: Subject) -> list[Alarm]:
    return [Alarm(name, action, reason) for name, action, check in GUARDS if (reason := check(subject))]
