"""Rules on a tool's input schema."""

from collections.abc import Iterator

from gateway.effect.vocabulary import terms
from gateway.protocol.codec import dumps
from gateway.surface.lint.tool import Advice, Tool, listed, pattern

_WORD = r"[\w\x{4e00}-\x{9fff}][\w\x{4e00}-\x{9fff}.+-]*"
_VALUE = rf"""['"`“]?{_WORD}['"`”]?"""
_QUOTED = rf"""['"`“]{_WORD}['"`”]"""
_COMMA = r"(?:\s*,?\s+or\s+|\s*(?:[,，、|]|或者?)\s*)"
_INTRO = r"(?:one of|(?:valid|allowed|possible|supported) values|options|must be|可选值?|取值|可以是)"
_END = r"\s*(?:$|[.。;；)\]\n(（])"
_CHOICES = [
    pattern(rf"{_INTRO}(?: are| is|为|有|包括)?\s*[:：]?\s*[(\[]?({_VALUE}(?:{_COMMA}{_VALUE})+){_END}"),
    pattern(rf"({_QUOTED}(?:{_COMMA}{_QUOTED})+)"),
    pattern(r"[:(（：]\s*([\w-]+(?:, [\w-]+)+,? or [\w-]+)\s*(?:$|[.)])"),
]
_SEPARATOR = pattern(_COMMA)
_OPEN = pattern(
    r"e\.?g\b|\bex\b|example|such as|\blike\b|\betc\b|\.\.\.|separated|\blist of|json|includ|common|custom",
    r"\b(id|name|number|address)\b|如|等|逗号|多个",
)
_PATHS = terms("path filepath dir directory folder")
_ON_DISK = pattern(r"\b(file|director|folder|image|local)|文件|目录")
_ANCHORED = pattern(
    r"absolute|relative|current dir|gcs|full (file )?path",
    r"\b(root|repo\w*|vault|bucket|url|remote|working dir\w*|cwd|allowed)\b",
    r"""[\s'"`(](/|~/|\./|[a-z]:\\)\w|绝对|相对|完整路径|根目录|仓库""",
)
_EXAMPLE = pattern(r"example|e\.g\b|for instance|```|\{\s*\\?[\"']\w+\\?[\"']\s*:\s*\\?[\"'\d\[]|例如|示例|比如")
_SCHEMA_EXAMPLE = pattern(r"example|e\.g\b|例如|示例|比如")


def repeated_parameter_docs(tool: Tool) -> Iterator[Advice]:
    text = " ".join(tool.text.lower().split())
    repeated = [
        item.key
        for item in tool.parameters
        if len((said := " ".join(item.text.lower().split()).rstrip(".。")).encode()) >= 20
        and said in text
        and (item.key.lower() in text.replace(said, "") or len(said.encode()) >= 60)
    ]
    if repeated:
        yield Advice(f"The description repeats the schema's text for {listed(repeated)}. Keep it in the schema alone.")


def free_text_choice(tool: Tool) -> Iterator[Advice]:
    for item in tool.parameters:
        if not item.is_string or _OPEN.search(item.text):
            continue
        if found := next(filter(None, (choices.search(item.text) for choices in _CHOICES)), None):
            values = [value.strip("'\"`“”.") for value in _SEPARATOR.split(found.group(1))]
            message = f"`{item.key}` lists its values in prose. Declare them as an `enum`: {listed(values)}."
            yield Advice(message, item.pointer, found.group(1))


def ambiguous_path(tool: Tool) -> Iterator[Advice]:
    paths = [item for item in tool.parameters if not _PATHS.isdisjoint(item.words[-1:]) and item.is_string]
    if not paths or _ANCHORED.search(tool.all_text) or any("repo" in item.words for item in tool.parameters):
        return
    for item in paths:
        if _ON_DISK.search(" ".join([*item.words, item.text or tool.text, *tool.words])):
            message = f"Say whether `{item.key}` is absolute or, if relative, to which folder."
            yield Advice(message, item.pointer, item.text)


def no_example(tool: Tool) -> Iterator[Advice]:
    nested = {item.key: dumps(item.schema).count(b'"properties"') for item in tool.parameters}
    fields = dumps(tool.schema).count(b'"type"')
    if not any(nested.values()) or (sum(nested.values()) < 2 and fields < 9):
        return
    if not (_EXAMPLE.search(tool.text) or _SCHEMA_EXAMPLE.search(dumps(tool.schema).decode())):
        names = listed(key for key, count in nested.items() if count)
        yield Advice(f"The schema nests objects in {names}. Add one whole call under `examples`.", "/inputSchema")
