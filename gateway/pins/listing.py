"""A listing, and how it compares with a set of pins."""

from collections import Counter
from dataclasses import dataclass

from gateway.effect import Effect
from gateway.pins.hashing import Kind, definition_hash, shape
from gateway.pins.records import Pin, by_name
from gateway.protocol.codec import Object, dumps

STATUS_TOOL = "gatepost_status"


@dataclass(frozen=True)
class Admission:
    """What to serve for one listed definition. `withheld` is None, or the cause in the gateway's own words."""

    name: str
    hash: str
    definition: Object
    withheld: str | None
    reviewed: bool
    effect: Effect | None


@dataclass(frozen=True)
class Entry:
    """A listed definition. `fault` says why it can never be served."""

    name: str
    hash: str
    text: str
    definition: Object
    fault: str | None

    def withheld(self, cause: str) -> Admission:
        return Admission(self.name, self.hash, self.definition, cause, False, None)

    def served_as(self, pin: Pin) -> Admission:
        definition = self.definition if pin.hash == self.hash else pin.definition
        return Admission(self.name, pin.hash, definition, None, pin.state == "accepted", pin.effect)


def read_listing(kind: Kind, definitions: list[Object], earlier: list[Entry]) -> list[Entry]:
    """Only what differs from the `earlier` listing is hashed."""
    hashes = {entry.text: entry.hash for entry in earlier}
    names = Counter(definition["name"] for definition in definitions)
    entries = []
    for definition in definitions:
        name, text, fault = definition["name"], dumps(definition).decode(), None
        if names[name] > 1:
            fault = "the server lists its name more than once"
        elif kind == "tool" and name == STATUS_TOOL:
            fault = "its name is reserved for the gateway"
        entries.append(Entry(name, hashes.get(text) or definition_hash(definition), text, definition, fault))
    return entries


class PinIndex:
    """The pins of one server and kind."""

    def __init__(self, pins: list[Pin], *, keep_text: bool) -> None:
        self.by_hash = {pin.hash: pin for pin in pins}
        self.by_name = by_name(pins)
        self._keep_text = keep_text

    def serving(self, entry: Entry) -> Pin | None:
        """The pin under which `entry` is served: its own or, where text is kept, the newest of the same shape."""
        if (own := self.by_hash.get(entry.hash)) and own.served:
            return own
        if self._keep_text:
            for pin in reversed(self.by_name.get(entry.name, [])):
                if pin.served and shape(pin.kind, pin.definition) == shape(pin.kind, entry.definition):
                    return pin
        return None
