"""JSON with comments and trailing commas, and where each value lies in its bytes."""

from functools import cache

import tree_sitter_json
from tree_sitter import Language, Node, Parser

from gateway.protocol.codec import loads

Keys = tuple[str | int, ...]

_BLANKS = bytes(byte if byte in b"\r\n" else 32 for byte in range(256))


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_json.language()))


def as_json(data: bytes) -> bytes:
    """With comments and trailing commas blanked out. Every other byte keeps its offset and its line."""
    plain, pending = bytearray(data), [_parser().parse(data).root_node]
    commas = []
    while pending:
        node = pending.pop()
        if node.type == "comment":
            plain[node.start_byte : node.end_byte] = data[node.start_byte : node.end_byte].translate(_BLANKS)
        elif node.type == "," and not node.is_missing:
            commas.append(node.start_byte)
        elif node.type != "string":
            pending += node.children
    commas.sort()
    for comma, following in zip(commas, [*commas[1:], len(plain)], strict=False):
        if plain[comma + 1 : following].lstrip().startswith((b"}", b"]")):
            plain[comma] = 32
    return bytes(plain)


class Positions:
    """The syntax nodes of plain JSON, which carry byte offsets and lines."""

    def __init__(self, plain: bytes) -> None:
        self._root = _parser().parse(plain).root_node.named_children[0]
        self._members: dict[Keys, dict[str | int, Node]] = {}

    def node(self, keys: Keys) -> Node:
        """The value at `keys`, or else the nearest one around it."""
        node = self._root
        for depth, key in enumerate(keys):
            if keys[:depth] not in self._members:
                self._members[keys[:depth]] = _members(node)
            if (inner := self._members[keys[:depth]].get(key)) is None:
                break
            node = inner
        return node


def _members(node: Node) -> dict[str | int, Node]:
    if node.type == "array":
        return dict(enumerate(child for child in node.named_children if not child.is_error))
    pairs = (pair.named_children for pair in node.named_children if pair.type == "pair" and not pair.has_error)
    return {loads(key.text or b'""'): value for key, value in pairs}
