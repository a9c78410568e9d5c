"""The shape of a scanner rule."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gateway.scan.definition import Definition
from gateway.scan.finding import Severity


class Hit(NamedTuple):
    severity: Severity
    field: int
    excerpt: str
    message: str
    """In the gateway's own words: it quotes nothing from the server."""


class Rule(NamedTuple):
    id: str
    owasp: str
    check: Callable[[Definition], Iterator[Hit]]
