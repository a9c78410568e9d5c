"""A YAML or JSON file as a tree of text, in which each node knows its line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from gateway.errors import GatepostError
from gateway.settings.values import quoted
from gateway.text import visible

_MAX_FILE_BYTES = 2**20
_MAX_EXPANDED_SIZE = 2 * _MAX_FILE_BYTES
_MAX_DEPTH = 32
_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE_IT = "Put a value that starts with *, & or ! in quotes."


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
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    at: Location  # For a member of a mapping, where its key is.
    size: int  # With aliases expanded.


def read_tree(path: Path) -> Node:
    return _parse(_read(path), path)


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


def _parse(text: str, path: Path) -> Node:
    events = yaml.parse(text, yaml.CBaseLoader)
    try:
        starts = (event for event in events if isinstance(event, yaml.NodeEvent))
        documents = (_compose(start, events, path, {}, 0) for start in starts)
        filled = (node for node in documents if node.value is not None)
        root = next(filled, Node(None, Location(path, 1), 0))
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


def _compose(event: Any, events: Iterator[Any], path: Path, anchors: dict[str, Node], depth: int) -> Node:
    at = Location(path, event.start_mark.line + 1)
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise at.error(f"the alias {quoted(f'*{event.anchor}')} has no anchor before it. {_QUOTE_IT}")
        return Node(anchors[event.anchor].value, at, anchors[event.anchor].size)
    if event.tag:
        raise at.error(f"{quoted(event.tag)} is a YAML tag, which is not supported. {_QUOTE_IT}")
    if depth > _MAX_DEPTH:
        raise at.error(f"nested more than {_MAX_DEPTH} deep. Flatten it.")
    if isinstance(event, yaml.ScalarEvent):
        node = Node(None if not event.style and event.value in _NULLS else event.value, at, len(event.value) + 4)
    else:
        children, size = [], 4
        while not isinstance(child := next(events), yaml.CollectionEndEvent):
            children.append(_compose(child, events, path, anchors, depth + 1))
            size += children[-1].size
            if size > _MAX_EXPANDED_SIZE:
                raise children[-1].at.error("with its aliases expanded, the file passes the limit of 2 MiB. Use fewer.")
        node = Node(_pair_up(children) if isinstance(event, yaml.MappingStartEvent) else children, at, size)
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _pair_up(children: list[Node]) -> dict[str, Node]:
    members: dict[str, Node] = {}
    for key, member in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.at.error("a key must be a name. Put it in quotes.")
        if first := members.get(key.value):
            raise key.at.error(f"duplicate key {quoted(key.value)}, first given on line {first.at.line}. Keep one.")
        members[key.value] = Node(member.value, key.at, member.size)
    if merged := members.pop("<<", None):
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            members |= {name: node for name, node in mapping(source, "<<").items() if name not in members}
    return members


def mapping(node: Node, name: str) -> dict[str, Node]:
    if isinstance(node.value, str | list):
        found = "a list" if isinstance(node.value, list) else quoted(node.value)
        raise node.at.error(f"{name} must hold `key: value` pairs, not {found}. Check the colons and the indentation.")
    return node.value or {}
