"""A mask from a result, on its way back over the real value."""

from gateway.guards.subject import Subject
from gateway.scan.results import has_mark


def mask_writeback(subject: Subject) -> str | None:
    if subject.effect == "read" or not has_mark(subject.joined):
        return None
    return (
        "the arguments hold a mark that the gateway put into a result, and writing it would destroy the real value; "
        "change only the parts without a mark"
    )
