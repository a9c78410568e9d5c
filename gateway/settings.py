"""Reading a YAML or JSON file into msgspec Structs, with errors that name the file and the line.

The wanted type decides what a scalar means, so a server called `no` or `1.10` keeps its name. A field may be a Struct,
`tuple[T, ...]`, `frozenset[T]`, `dict[str, T]`, `T | None` (the key may be left out), a `Literal`, `str`, `bool`,
`Location`, `Located`, or `Annotated[T, parse]`, where `parse` takes the text. `parse` and `__post_init__` refuse with
ValueError. Unknown keys are errors, except those in a Struct's `ignored_keys`. No error quotes from a Struct that is
`confidential`.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin

import msgspec
import yaml

from gateway.errors import GatepostError
from gateway.text import shorten, visible

T = TypeVar("T")

_MAX_FILE_BYTES = 2**20
_MAX_EXPANDED_SIZE = 2 * _MAX_FILE_BYTES
_MAX_DEPTH = 32
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_QUOTE_IT = "Put a value that starts with *, & or ! in quotes."


def quoted(text: str) -> str:
    return f'"{visible(shorten(text, 60))}"'


def suggest(wrong: str, valid: Collection[str]) -> str:
    """The nearest valid name, if one is near, and then all of them."""
    from difflib import get_close_matches

    nearest = get_close_matches(wrong[:60].lower(), valid, n=1, cutoff=0.5)
    return "".join(f'Did you mean "{name}"? ' for name in nearest) + f"Valid here: {', '.join(valid)}."


def expand(text: str, *, own: bool = False) -> str:
    """Replace `${VAR}`, `${env:VAR}` and `${VAR:-default}`. `own`: the text is for no server."""
    import re2

    def value(found: "re2._Match") -> str:
        name, default = found.group(1), found.group(2)
        if name.upper().startswith("GATEPOST_") and not own:
            raise GatepostError(f"${{{name}}} is Gatepost's own, and never reaches a server. Use another name.")
        if default is None and name not in os.environ:
            raise GatepostError(f"${{{name}}} is used, but {name} is not set. Set it, or write ${{{name}:-default}}.")
        return os.environ.get(name) or default or ""

    return str(re2.sub(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}", value, text))


def _amount(text: str, units: Mapping[str, float], expected: str) -> float:
    found = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?([a-z]{0,3})", text.strip().lower())
    if not found or found[2] not in units:
        raise ValueError(f"{quoted(text)} is not {expected}.")
    return float(found[1]) * units[found[2]]


def parse_duration(text: str) -> float:
    """Seconds, from `45s`, `10m`, `8h`, `7d` or a bare number of seconds."""
    return _amount(text, _SECONDS, "a duration. Write one number and a unit, such as 45s, 10m or 8h")


def _parse_size(text: str) -> int:
    return int(_amount(text, _BYTES, "a size. Write one number and a unit, such as 512KiB or 64MiB"))


def _parse_count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}([,_][0-9]{3}){1,3}", text):
        raise ValueError(f"{quoted(text)} is not a whole number. Write digits, such as 200.")
    return int(text.replace(",", ""))


def _above_zero(number: float) -> float:
    if number <= 0:
        raise ValueError("zero would allow nothing. Give a larger value.")
    return number


Duration = Annotated[float, parse_duration]
PositiveDuration = Annotated[float, parse_duration, _above_zero]
Size = Annotated[int, _parse_size, _above_zero]
Count = Annotated[int, _parse_count, _above_zero]


class Location(NamedTuple):
    """A Struct's field of this type is no key: it is given the place where the Struct starts."""

    path: Path
    line: int

    def error(self, message: str) -> GatepostError:
        return GatepostError(f"{visible(str(self.path))}:{self.line}: {message}")


class Located(NamedTuple):
    """Text with its place, for errors that are found later."""

    text: str
    at: Location


@dataclass(slots=True)
class _Node:
    value: "str | list[_Node] | dict[str, _Node] | None"
    at: Location  # For a member of a mapping, where its key is.
    size: int  # With aliases expanded.


class Document:
    """A parsed file. An empty one is an empty mapping."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = _parse(_read(path), path)
        self._members = _mapping(self._root, "the file")

    def build(self, kind: type[T], base: T | None = None) -> T:
        """The file as a Struct. Keys that it leaves out come from `base`, in nested Structs too."""
        return cast(T, _convert(self._root, kind, "", base))

    def get(self, key: str, kind: type[T]) -> T | None:
        """One top-level value, for what must be known before `build`."""
        return cast(T, _convert(self._members[key], kind, key)) if key in self._members else None

    def locate(self, key: str) -> Location:
        return self._members.get(key, self._root).at


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise Location(path, 1).error("the file is larger than the limit of 1 MiB. Check the path, or split it.")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise GatepostError(f"Cannot read {visible(str(path))}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Location(path, line).error("this is not UTF-8 text. Save the file as UTF-8.") from error
    return _json_as_yaml(text, path) if path.suffix.lower() == ".json" and text.strip() else text


def _json_as_yaml(text: str, path: Path) -> str:
    """YAML reads JSON, line numbers included, but for tabs and escaped surrogate pairs."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise Location(path, error.lineno).error(
            f"not valid JSON: {error.msg}. JSON has no comments or trailing commas; a .yaml file has."
        ) from error
    except RecursionError:
        raise Location(path, 1).error(f"nested more than {_MAX_DEPTH} deep. Flatten it.") from None
    return re.sub(
        r"\\\\|(\\u[dD][89abAB]..\\u[dD][c-fC-F]..)",
        lambda escape: json.loads(f'"{escape[1]}"') if escape[1] else escape[0],
        text.replace("\t", " "),
    )


def _parse(text: str, path: Path) -> _Node:
    events = yaml.parse(text, yaml.CBaseLoader)
    try:
        starts = (event for event in events if isinstance(event, yaml.NodeEvent))
        documents = (_compose(start, events, path, {}, 0) for start in starts)
        filled = (node for node in documents if node.value is not None)
        root = next(filled, _Node(None, Location(path, 1), 0))
        if second := next(filled, None):
            raise second.at.error("a second YAML document starts here. Remove the --- above it.")
        return root
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        context = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        raise Location(path, line + 1).error(
            f"not valid YAML: {error.problem}{context}. Indent with spaces, not tabs, and close brackets. {_QUOTE_IT}"
        ) from error
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise Location(path, line).error("this line holds a control character. Save it as plain UTF-8.") from error


def _compose(event: Any, events: Iterator[Any], path: Path, anchors: dict[str, _Node], depth: int) -> _Node:
    at = Location(path, event.start_mark.line + 1)
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise at.error(f"the alias {quoted(f'*{event.anchor}')} has no anchor before it. {_QUOTE_IT}")
        return _Node(anchors[event.anchor].value, at, anchors[event.anchor].size)
    if event.tag:
        raise at.error(f"{quoted(event.tag)} is a YAML tag, which is not supported. {_QUOTE_IT}")
    if depth > _MAX_DEPTH:
        raise at.error(f"nested more than {_MAX_DEPTH} deep. Flatten it.")
    if isinstance(event, yaml.ScalarEvent):
        node = _Node(None if not event.style and event.value in _NULLS else event.value, at, len(event.value) + 4)
    else:
        children, size = [], 4
        while not isinstance(child := next(events), yaml.CollectionEndEvent):
            children.append(_compose(child, events, path, anchors, depth + 1))
            size += children[-1].size
            if size > _MAX_EXPANDED_SIZE:
                raise children[-1].at.error("with its aliases expanded, the file passes the limit of 2 MiB. Use fewer.")
        node = _Node(_pair_up(children) if isinstance(event, yaml.MappingStartEvent) else children, at, size)
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _pair_up(children: list[_Node]) -> dict[str, _Node]:
    members: dict[str, _Node] = {}
    for key, member in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.at.error("a key must be a name. Put it in quotes.")
        if first := members.get(key.value):
            raise key.at.error(f"duplicate key {quoted(key.value)}, first given on line {first.at.line}. Keep one.")
        members[key.value] = _Node(member.value, key.at, member.size)
    if merged := members.pop("<<", None):
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            members |= {name: node for name, node in _mapping(source, "<<").items() if name not in members}
    return members


def _mapping(node: _Node, name: str) -> dict[str, _Node]:
    if isinstance(node.value, str | list):
        found = "a list" if isinstance(node.value, list) else quoted(node.value)
        raise node.at.error(f"{name} must hold `key: value` pairs, not {found}. Check the colons and the indentation.")
    return node.value or {}


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _convert(node: _Node, kind: Any, name: str, base: Any = None) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    try:
        if origin in (Union, UnionType):
            return _convert(node, arguments[0], name, base)
        if origin is dict:
            members = _mapping(node, name).items()
            return {key: _convert(member, arguments[1], f"{name}.{visible(key)}") for key, member in members}
        if origin in (tuple, frozenset):
            return origin(_convert(item, arguments[0], name) for item in _items(node, arguments[0]))
        return _struct(node, kind, name, base) if is_struct(kind) else _scalar(node, kind)
    except ValueError as error:
        raise node.at.error(f"{name}: {error}" if name else str(error)) from error


def _items(node: _Node, item_kind: Any) -> list[_Node]:
    if isinstance(node.value, list):
        return node.value
    if not is_struct(item_kind):
        return [node]
    if node.value is None:  # Every entry is commented out.
        return []
    raise ValueError('this must be a list. Start each entry with "- ".')


_fields = cache(msgspec.structs.fields)


def _struct(node: _Node, kind: Any, name: str, base: Any) -> Any:
    fields = {field.encode_name: field for field in _fields(kind) if field.type is not Location}
    if getattr(kind, "confidential", False) and not (isinstance(node.value, dict) and node.value.keys() <= {*fields}):
        raise ValueError(f"this takes only the keys {' and '.join(fields)}, each written as `key: value`.")
    members = _mapping(node, name)
    for key, member in members.items():
        if key not in fields and key not in getattr(kind, "ignored_keys", ()):
            raise member.at.error(f"unknown key {quoted(key)}{name and f' in {name}'}. {suggest(key, fields)}")
    values: dict[str, Any] = {field.name: node.at for field in _fields(kind) if field.type is Location}
    for key, field in fields.items():
        inherited = getattr(base, field.name, None)
        if key in members:
            values[field.name] = _convert(members[key], field.type, f"{name}.{key}" if name else key, inherited)
        elif base is not None:
            values[field.name] = inherited
        elif field.required:
            raise ValueError(f'the key "{key}" is missing. Add it.')
    return kind(**values)


def _scalar(node: _Node, kind: Any) -> Any:
    if node.value is None:
        raise ValueError("the value is missing. Give one, or remove the key.")
    if not isinstance(node.value, str):
        raise ValueError("this takes a single value. If its brackets are part of the value, put it in quotes.")
    if get_origin(kind) is Annotated:
        value = node.value
        for parse in get_args(kind)[1:]:
            value = parse(value)
        return value
    if kind is str:
        return node.value
    if kind is Located:
        return Located(node.value, node.at)
    if kind is not bool and get_origin(kind) is not Literal:
        raise TypeError(f"A setting cannot have the type {kind}")
    choices: Mapping[str, Any] = _BOOLEANS if kind is bool else {choice.lower(): choice for choice in get_args(kind)}
    if (choice := node.value.strip().lower()) not in choices:
        raise ValueError(f"unknown value {quoted(node.value)}. {suggest(node.value, choices)}")
    return choices[choice]
