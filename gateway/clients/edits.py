"""Changes to servers' entries that leave every other byte of a file as it is."""

import codecs
import copy
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, Literal, NamedTuple

import re2
import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table
from tree_sitter import Node

from gateway.clients.files import SavedFile
from gateway.clients.jsonc import Keys, Positions, as_json
from gateway.errors import GatepostError
from gateway.text import escape_hidden

_BETWEEN_VALUES = re2.compile(rb"(?s)//[^\n]*|/\*.*?\*/|,")
_TOML_STRING_OR_COMMENT = re2.compile(
    r'(?s)"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"|' r"'''.*?'{3,5}|'[^']*'|#[^\r\n]*"
)


class Edit(NamedTuple):
    action: Literal["put", "drop", "rename", "prepend"]
    keys: Keys
    """From the entry down."""
    value: Any = None


def edited(entry: Any, edits: Sequence[Edit]) -> Any:
    entry = copy.deepcopy(entry)
    _apply(entry, edits)
    return entry


def rewritten(file: SavedFile, changes: Mapping[Keys, Sequence[Edit]]) -> bytes:
    """The file's bytes with each entry's edits. The result is read back, and must mean just what was intended."""
    intended = copy.deepcopy(file.value)
    for keys, edits in changes.items():
        _apply(_at(intended, keys), edits)
    data = file.raw.removeprefix(codecs.BOM_UTF8)
    bom, is_toml = file.raw[: len(file.raw) - len(data)], file.syntax == "TOML"
    with suppress(TOMLKitError, ValueError, LookupError):
        data = _in_toml(data, changes) if is_toml else _in_json(data, changes)
        if intended == file.read(data):
            return bom + data
    raise GatepostError(f"{file.path} has a layout that cannot be edited safely. Change its entries by hand.")


def _at(value: Any, keys: Keys) -> Any:
    return reduce(getitem, keys, value)


def _apply(entry: Any, edits: Sequence[Edit]) -> None:
    """To plain values, or to tomlkit's."""
    for action, keys, value in edits:
        holder, key = _at(entry, keys[:-1]), keys[-1]
        if action == "drop":
            del holder[key]
        elif action == "rename" and isinstance(holder, Table) and not isinstance(holder[str(key)], Table):
            item: Any = holder.item(str(key))
            holder.value._replace(str(key), value, item)  # tomlkit has no public way to keep a key's place
        elif action == "rename":
            holder[value] = holder.pop(key)
        elif action == "prepend":
            for item in reversed(value):
                holder[key].insert(0, item)
        elif value == {} and type(holder) is not dict:
            holder[key] = tomlkit.inline_table()
        else:
            holder[key] = copy.deepcopy(value)


def _in_toml(data: bytes, changes: Mapping[Keys, Sequence[Edit]]) -> bytes:
    newline = "\r\n" if data.count(b"\r\n") == data.count(b"\n") > 0 else "\n"
    text = data.decode().replace(newline, "\n")
    for keys, edits in changes.items():
        for edit in edits:  # tomlkit's view of a table that is split up goes stale with each change
            document = tomlkit.parse(text)
            entry = _at(document, keys)
            # Blank lines and comments at a table's end belong to what follows it, so new keys go before them.
            body, trailing = _last_body(entry), []
            while body and body[-1][0] is None:
                trailing.append(body.pop())
            _apply(entry, [edit])
            _last_body(entry).extend(reversed(trailing))
            text = _with_comments_of(text, document.as_string())
    return text.replace("\n", newline).encode()


def _with_comments_of(before: str, after: str) -> str:
    """The comments of a dropped key or table stay, on lines of their own, where it stood."""
    old, new = (
        Counter(found for found in _TOML_STRING_OR_COMMENT.findall(text) if found[0] == "#") for text in (before, after)
    )
    at = os.path.commonprefix([before, after]).rfind("\n") + 1  # noqa: RUF071 (text, not paths)
    return after[:at] + "".join(f"{comment}\n" for comment in (old - new).elements()) + after[at:]


def _last_body(table: Any) -> list[Any]:
    if not isinstance(table, Table):
        return []
    body = table.value.body
    last = next((item for key, item in reversed(body) if key), None)
    return _last_body(last) if isinstance(last, Table) and not last.is_super_table() else body


def _in_json(data: bytes, changes: Mapping[Keys, Sequence[Edit]]) -> bytes:
    positions, result = Positions(as_json(data)), bytearray(data)
    for keys in sorted(changes, key=lambda keys: -positions.node(keys).start_byte):
        span = slice(positions.node(keys).start_byte, positions.node(keys).end_byte)
        result[span] = reduce(_edit_json, changes[keys], data[span])
    return bytes(result)


def _edit_json(data: bytes, edit: Edit) -> bytes:
    action, keys, value = edit
    positions = Positions(as_json(data))
    holder, node = positions.node(keys[:-1]), positions.node(keys)
    if node == holder:
        return _append(data, holder, _json(keys[-1]) + b": " + _json(value))
    if action == "prepend":
        return _prepend(data, node, [_json(item) for item in value])
    element = node.parent if node.parent and node.parent.type == "pair" else node
    if action == "drop":
        return _drop(data, holder, element)
    node = element.named_children[0] if action == "rename" else node
    return data[: node.start_byte] + _json(value) + data[node.end_byte :]


def _json(value: Any) -> bytes:
    return escape_hidden(json.dumps(value, ensure_ascii=False)).encode()


def _line_break(data: bytes, element: Node) -> bytes:
    """The line ending and indentation before `element`, if it starts a line."""
    before = data[: element.start_byte]
    space = before[len(before.rstrip()) :]
    return (b"\r\n" if b"\r\n" in space else b"\n") + space.rpartition(b"\n")[2] if b"\n" in space else b""


def _comma(data: bytes, start: int, end: int) -> int | None:
    return next(
        (start + found.start() for found in _BETWEEN_VALUES.finditer(data[start:end]) if found[0] == b","), None
    )


def _append(data: bytes, holder: Node, text: bytes) -> bytes:
    if not holder.named_children:
        return data[: holder.start_byte + 1] + text + data[holder.start_byte + 1 :]
    last, close = holder.named_children[-1], holder.end_byte - 1
    end, line_break = last.end_byte, _line_break(data, last)
    if not line_break:
        return data[:end] + b", " + text + data[end:]
    # A comment after the last member stays on that member's line.
    tail = len(data[:close].rstrip())
    if _comma(data, end, close) is not None:
        return data[:tail] + line_break + text + b"," + data[tail:]
    return data[:end] + b"," + data[end:tail] + line_break + text + data[tail:]


def _prepend(data: bytes, array: Node, items: list[bytes]) -> bytes:
    at = array.start_byte + 1
    if not array.named_children:
        text = b", ".join(items)
    elif line_break := _line_break(data, array.named_children[0]):
        text = b"".join(line_break + item + b"," for item in items)
    else:
        text = b"".join(item + b", " for item in items)
    return data[:at] + text + data[at:]


def _drop(data: bytes, holder: Node, element: Node) -> bytes:
    start, end = element.start_byte, element.end_byte
    previous, following = element.prev_named_sibling, element.next_named_sibling
    comma = _comma(data, end, following.start_byte if following else holder.end_byte)
    before, after = data[:start], data[end:] if comma is None else data[end:comma] + data[comma + 1 :]
    if after.lstrip(b" \t").startswith((b"\r", b"\n")):
        before = before.rstrip()
    elif following:
        after = after.lstrip(b" \t")
    else:
        before = before.rstrip(b" \t")
    if comma is None and previous and (comma := _comma(data, previous.end_byte, start)) is not None:
        before = before[:comma] + before[comma + 1 :]
    return before + after
