"""Filling Structs from a file's tree."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import msgspec

from gateway.settings.tree import Located, Location, Node, mapping, read_tree
from gateway.settings.values import quoted, suggest
from gateway.text import visible

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Document:
    """A parsed file. An empty one is an empty mapping."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = read_tree(path)
        self._members = mapping(self._root, "the file")

    def build(self, kind: type[T], base: T | None = None) -> T:
        """The file as a Struct. Keys that it leaves out come from `base`, in nested Structs too."""
        return cast(T, convert(self._root, kind, "", base))

    def get(self, key: str, kind: type[T]) -> T | None:
        """One top-level value, for what must be known before `build`."""
        return cast(T, convert(self._members[key], kind, key)) if key in self._members else None

    def locate(self, key: str) -> Location:
        return self._members.get(key, self._root).at


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def convert(node: Node, kind: Any, name: str, base: Any = None) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    try:
        if origin in (Union, UnionType):
            return convert(node, arguments[0], name, base)
        if origin is dict:
            members = mapping(node, name).items()
            return {key: convert(member, arguments[1], f"{name}.{visible(key)}") for key, member in members}
        if origin in (tuple, frozenset):
            return origin(convert(item, arguments[0], name) for item in _items(node, arguments[0]))
        return _struct(node, kind, name, base) if is_struct(kind) else _scalar(node, kind)
    except ValueError as error:
        raise node.at.error(f"{name}: {error}" if name else str(error)) from error


def _items(node: Node, item_kind: Any) -> list[Node]:
    if isinstance(node.value, list):
        return node.value
    if not is_struct(item_kind):
        return [node]
    if node.value is None:  # Every entry is commented out.
        return []
    raise ValueError('this must be a list. Start each entry with "- ".')


_fields = cache(msgspec.structs.fields)


def _struct(node: Node, kind: Any, name: str, base: Any) -> Any:
    fields = {field.encode_name: field for field in _fields(kind) if field.type is not Location}
    if getattr(kind, "confidential", False) and not (isinstance(node.value, dict) and node.value.keys() <= {*fields}):
        raise ValueError(f"this takes only the keys {' and '.join(fields)}, each written as `key: value`.")
    members = mapping(node, name)
    for key, member in members.items():
        if key not in fields and key not in getattr(kind, "ignored_keys", ()):
            raise member.at.error(f"unknown key {quoted(key)}{name and f' in {name}'}. {suggest(key, fields)}")
    values: dict[str, Any] = {field.name: node.at for field in _fields(kind) if field.type is Location}
    for key, field in fields.items():
        inherited = getattr(base, field.name, None)
        if key in members:
            values[field.name] = convert(members[key], field.type, f"{name}.{key}" if name else key, inherited)
        elif base is not None:
            values[field.name] = inherited
        elif field.required:
            raise ValueError(f'the key "{key}" is missing. Add it.')
    return kind(**values)


def _scalar(node: Node, kind: Any) -> Any:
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
