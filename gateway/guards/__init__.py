"""Checks on a call's arguments that hold however an attack was worded."""

from gateway.guards.secret_argument import secret_argument
from gateway.guards.subject import Alarm, Guard, Subject, texts

__all__ = ["GUARDS", "Alarm", "Guard", "Subject", "alarms", "texts"]

GUARDS: tuple[Guard, ...] = (
    Guard("secret-argument", "confirm", secret_argument),
)


def alarms(subject: Subject) -> list[Alarm]:
    return [Alarm(name, action, reason) for name, action, check in GUARDS if (reason := check(subject))]
