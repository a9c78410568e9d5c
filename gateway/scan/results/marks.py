"""What stands in a result in place of a credential or of hidden characters."""

from typing import NamedTuple

from gateway.scan.pattern import Pattern
from gateway.scan.secret_formats import NAME_ENDINGS, STRUCTURES, TOKENS
from gateway.scan.secrets import MASK_PREFIX

HIDDEN_PREFIX = "[hidden:"
_KINDS = "|".join((*TOKENS, *NAME_ENDINGS, *(kind for kind, _, _ in STRUCTURES)))
_MARK = Pattern(rf"\{MASK_PREFIX}(?:{_KINDS})\]|\{HIDDEN_PREFIX}(?:U\+[0-9A-F]{{4,5}}|\d+ characters)\]")


class Edit(NamedTuple):
    """Bytes to replace by `mark`."""

    start: int
    end: int
    mark: str


def hidden_mark(run: str) -> str:
    return f"{HIDDEN_PREFIX}U+{ord(run):04X}]" if len(run) == 1 else f"{HIDDEN_PREFIX}{len(run)} characters]"


def has_mark(text: str) -> bool:
    """Whether writing `text` back could put a mark where real data is."""
    return (MASK_PREFIX in text or HIDDEN_PREFIX in text) and _MARK.occurs_in(text)
