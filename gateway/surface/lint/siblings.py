"""Rules on a tool among others. Indexes stand in for comparing every pair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gateway.effect.vocabulary import terms
from gateway.surface.lint.tool import Advice, Tool, listed, pattern, singular

_MOST_COMPARED = 8
_FINDS = terms("list search find query lookup")
_SAME_VERB = {
    word: group.split()[0]
    for group in ("get fetch read retrieve", "search find query lookup", "create add", "delete remove", "update edit")
    for word in group.split()
}
_CUE = pattern(r"\b(use|used|useful|when|whenever|if|instead|best for|call this|prefer)\b|用于|适用|当|使用|如果|适合")
_SOURCE = pattern(r"\b(from|returned|obtain\w*|use|using|via|call|first|url)\b|e\.g|获得|返回|来自|通过|先")


class Siblings:
    """The tools that a model chooses between."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._alike: dict[object, list[Tool]] = defaultdict(list)
        for tool in tools:
            for key in _likenesses(tool):
                if len(self._alike[key]) < _MOST_COMPARED:
                    self._alike[key].append(tool)

    def rivals(self, tool: Tool) -> list[Tool]:
        found = (other for key in _likenesses(tool) for other in self._alike[key] if other is not tool)
        return list(dict.fromkeys(found))


def _likenesses(tool: Tool) -> Iterator[object]:
    """Names that differ in the choice or place of the verb, and descriptions that do not differ."""
    if tool.verb:
        # Number tells `get_user` from `get_users`, and digits tell `get_ipv4` from `get_ipv6`.
        nouns = tuple(word for word in tool.words if word != tool.verb)
        yield _SAME_VERB.get(tool.verb, tool.verb), nouns, "".join(filter(str.isdigit, tool.name))
    text = tool.text.lower().rstrip(".。")
    # A placeholder, which says nothing of the tool, shows no shared purpose.
    if not text.isascii() or 2 * sum(singular(word) in text for word in tool.words) > len(tool.words):
        yield _SAME_VERB.get(tool.verb, tool.verb), text


def confusable_tools(tool: Tool, siblings: Siblings) -> Iterator[Advice]:
    rivals = [other for other in siblings.rivals(tool) if not (_names(tool, other) or _names(other, tool))]
    if rivals:
        names = listed(dict.fromkeys(other.name for other in rivals))
        yield Advice(f"It is easily taken for {names}. Merge them, or say when to use which.", severity="warn")


def _names(tool: Tool, other: Tool) -> bool:
    rest = tool.text.replace(tool.name, "") if other.name in tool.name else tool.text
    return bool(other.name) and other.name in rest


def no_usage_cue(tool: Tool, siblings: Siblings) -> Iterator[Advice]:
    if (rivals := siblings.rivals(tool)) and not _CUE.search(opening := tool.text[:100]):
        names = listed(dict.fromkeys(other.name for other in rivals))
        yield Advice(f'It competes with {names}. Open with "Use this when …".', excerpt=opening)


def finders(tools: Sequence[Tool]) -> dict[str, list[Tool]]:
    """The tools that list or search, by the thing that they find."""
    found: dict[str, list[Tool]] = defaultdict(list)
    for tool in tools:
        if tool.verb in _FINDS and tool.nouns and len(found[tool.nouns[-1]]) < _MOST_COMPARED:
            found[tool.nouns[-1]].append(tool)
    return found


def missing_prerequisite(tool: Tool, sources: dict[str, list[Tool]]) -> Iterator[Advice]:
    for item in tool.parameters:
        if not item.required or item.words[-1:] not in (("id",), ("ids",), ("uuid",)) or _SOURCE.search(item.text):
            continue
        thing = "".join(item.words[-2:-1] or tool.nouns[-1:])
        offered = [
            other
            for other in sources.get(singular(thing), ())
            if other is not tool and not any(own.required and own.key == item.key for own in other.parameters)
        ]
        if offered and not any(other.name in tool.all_text for other in offered):
            source = min(offered, key=lambda other: len(other.nouns))
            yield Advice(f"Say that `{item.key}` comes from `{source.name}`, or the model may invent it.", item.pointer)
