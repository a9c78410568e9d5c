"""A result's way through masking, neutralising and the search for instructions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

from gateway.protocol.codec import Object
from gateway.scan import values
from gateway.scan.finding import Finding
from gateway.scan.results import credentials, hidden, injection
from gateway.scan.results.marks import Edit
from gateway.scan.results.payloads import change_payloads, flatten, lone_text, substitute
from gateway.scan.secrets import LONGEST_NAME, MASK_PREFIX, kind_named, label
from gateway.scan.sieve import LARGE, Sieve, passages
from gateway.scan.values import Value

MOST_VALUES = 5000
_BETWEEN = b"\n\n"
_FEW = 8
_SLOW_VALUES = 100_000

_INJECTION, _HIDDEN, _CREDENTIALS = range(3)
_SIEVE = Sieve([injection.TRIGGERS, hidden.TRIGGERS, *(triggers for triggers, _ in credentials.FINDERS)])
_DESTINATIONS = Sieve([[values.PLAIN_LINK], values.TRIGGERS], spacing=0)


@dataclass
class Inspection:
    value: Any
    masked: list[str] = field(default_factory=list)
    neutralised: bool = False
    findings: list[Finding] = field(default_factory=list)
    text: bytes = field(default=b"", repr=False)
    """All that the model will read, and what was hidden in it."""

    @property
    def is_large(self) -> bool:
        """Whether asking for `values` would be slow."""
        return len(self.text) >= _SLOW_VALUES

    @cached_property
    def _found(self) -> list[Value]:
        found = destinations_in(self.text)
        return found + values.find_paths(self.text) if self.findings else found

    @cached_property
    def values(self) -> set[Value]:
        """Destinations, and paths if there are findings. Found on first use."""
        if len(self._found) <= MOST_VALUES:
            return set(self._found)
        by_host = {values.site_of(each.text): each for each in reversed(self._found) if each.kind == "url"}
        others = [each for each in self._found if each.kind != "url"]
        return set(list(dict.fromkeys([*reversed(by_host.values()), *others, *self._found]))[:MOST_VALUES])

    @property
    def overflowed(self) -> bool:
        return len(self._found) > MOST_VALUES


def destinations_in(text: bytes) -> list[Value]:
    if len(text) < LARGE:
        return values.find_values(text.decode(errors="replace"), paths=False)
    text = b"\n%b\n" % text
    hits = _DESTINATIONS.hits(text)
    others = values.destinations(part for _, part in passages(text, hits.get(1, []), b" "))
    return list(dict.fromkeys(values.plain_links(text, hits.get(0, [])) + others))


def inspect(value: Any) -> Inspection:
    """Inspect a result, an error or a request's params. `value` is never modified, and comes back if it is clean."""
    strings, objects, keys = _texts(value)
    parts = _encoded(strings)
    data = _BETWEEN.join(parts)
    hits = _SIEVE.hits(data)
    named = dict(_named_credentials(objects, keys)) if keys else {}
    has_escapes = b"\x1b" in data
    if not (hits or named or has_escapes):
        return Inspection(value, text=data)
    if has_escapes:
        # Colour codes inside a credential or an order would hide it, so where one turns up without them, they go.
        plain = {text: hidden.without_colours(text) for text in strings if "\x1b" in text}
        uncoloured = inspect(change_payloads(value, lambda payload: substitute(payload, plain)))
        if uncoloured.masked or uncoloured.findings:
            uncoloured.neutralised = True
            return uncoloured

    edits = [
        edit
        for group, (_, find) in enumerate(credentials.FINDERS, _CREDENTIALS)
        if group in hits
        for edit in find(data, hits[group])
    ]
    runs = list(hidden.find_hidden(data, hits.get(_HIDDEN, [])))
    edits = _merged(edits + [edit for edit, _ in runs])
    spelled = b"".join(text for _, text in runs).decode(errors="replace").encode()
    replacements = dict(_edited(strings, parts, edits)) if edits else {}
    named = {text: mark for text, mark in named.items() if not replacements.get(text, "").startswith(MASK_PREFIX)}
    replacements |= named
    if has_escapes:
        replacements |= {
            text: hidden.without_escapes(replacements.get(text, text)) for text in strings if "\x1b" in text
        }
    if replacements:
        value = change_payloads(value, lambda payload: substitute(payload, replacements))
        # Excerpts and values are stored, so they come from the masked text.
        data = _BETWEEN.join([*_encoded([replacements.get(text, text) for text in strings]), spelled])
        hits = _SIEVE.hits(data)
    findings = injection.judge(data, hits[_INJECTION]) if _INJECTION in hits else []
    marks = {edit.mark for edit in edits}.union(named.values())
    kinds = sorted(mark[len(MASK_PREFIX) : -1] for mark in marks if mark.startswith(MASK_PREFIX))
    return Inspection(value, kinds, has_escapes or bool(runs), findings, data)


def _texts(value: Any) -> tuple[list[str], list[Object], set[str]]:
    """Each distinct string once, keys last; and the objects and keys among them."""
    if (text := lone_text(value)) is not None:
        return [text], [], set()
    payloads: list[Any] = []

    def collect(payload: Any) -> Any:
        payloads.append(payload)
        return payload

    change_payloads(value, collect)
    strings, objects, keys = flatten(payloads)
    if len(strings) > _FEW:
        strings = list(dict.fromkeys(strings))
    elif len(strings) > 1:  # comparing long strings is quicker than hashing them
        strings = [text for index, text in enumerate(strings) if strings.index(text) == index]
    return strings + sorted(keys), objects, keys


def _encoded(strings: list[str]) -> list[bytes]:
    try:
        return list(map(str.encode, strings))
    except UnicodeEncodeError:
        return [text.encode(errors="surrogatepass") for text in strings]


def _named_credentials(objects: list[Object], keys: set[str]) -> Iterator[tuple[str, str]]:
    """Strings under a key such as `password`, or in a pair such as `{"name": "DB_PASSWORD", "value": ...}`."""
    telling = {key for key in keys if key in ("value", "Value") or kind_named(key[-LONGEST_NAME:])}
    for members in objects if telling else ():
        for key in telling.intersection(members):
            name = key
            if key in ("value", "Value"):
                name = members.get("name") or members.get("key") or members.get("Name") or members.get("Key") or ""
            text = members[key]
            if type(text) is str and type(name) is str and (kind := credentials.looks_secret(name, text)):
                yield text, label(kind)


def _merged(edits: list[Edit]) -> list[Edit]:
    merged: list[Edit] = []
    for edit in sorted(edits, key=lambda each: each.start):
        if merged and edit.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(edit.end, merged[-1].end))
        else:
            merged.append(edit)
    return merged


def _edited(strings: list[str], parts: list[bytes], edits: list[Edit]) -> Iterator[tuple[str, str]]:
    """Each string that an edit touches, and its new text. A key sent as a list of lines spans several."""
    starts = list(accumulate((len(part) + len(_BETWEEN) for part in parts), initial=0))
    pieces: dict[int, list[bytes]] = defaultdict(list)
    done: dict[int, int] = defaultdict(int)
    for start, end, mark in edits:
        for index in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            if parts[index]:
                pieces[index] += parts[index][done[index] : max(start - starts[index], 0)], mark.encode()
                done[index] = end - starts[index]
    for index, before in pieces.items():
        yield strings[index], b"".join([*before, parts[index][done[index] :]]).decode(errors="surrogatepass")
