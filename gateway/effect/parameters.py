"""The parameters on which a call's effect depends."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from gateway.effect.kinds import Kind
from gateway.effect.vocabulary import ALSO_NOUNS, ARITHMETIC, DATABASE_WORDS, REPORTS, SQL_WORDS, VERBS, terms
from gateway.effect.wording import NAME_LIMIT, name_kinds, name_words, sentences

_SCHEMA_LIMIT = 2000


class Role(Enum):
    ACTION = auto()
    MODE = auto()  # sometimes an action, mostly not
    COMMAND = auto()
    SQL = auto()
    QUERY = auto()  # SQL, another query language or a search, depending on the tool
    CODE = auto()
    PATH = auto()  # an output file if its description says so
    OUTPUT = auto()
    SWITCH = auto()


_ROLES = {
    key: role
    for role, keys in {
        Role.ACTION: """action actions method operation operations op ops verb subcommand subaction httpmethod
            requestmethod actiontype operationtype actionname""",
        Role.MODE: "mode type steps requests calls",
        Role.COMMAND: "command commands cmd commandline shellcommand",
        Role.SQL: "sql sqlquery sqlstatement sqlstatements querysql sqltext",
        Role.QUERY: "query queries statement statements cypher",
        Role.CODE: "code script javascript function expression",
        Role.PATH: """path file filepath filename output out destination dest directory dir target targetpath
            targetfile""",
        Role.OUTPUT: """outfile outdir outputfile outputpath outputdir savepath saveas saveto
            writeto exportto $out $merge""",
        Role.SWITCH: """delete remove purge prune overwrite write save fix autofix apply clear reset create commit
            execute deleteafter deleteafterread deletesource markasread markread createifmissing createifnotexists""",
    }.items()
    for key in keys.split()
}
_OUTPUT_WORDS = terms("output out save export download downloads write dest destination")
_PLACE_WORDS = terms("path file filename filepath dir directory folder location uri disk")
_SAVING = terms("save saved saving write written export destination store")


@dataclass(frozen=True, slots=True)
class Parameter:
    key: str
    role: Role | None
    top_level: bool
    required: bool
    default: Any
    choices: dict[str, Kind | None]


def fold(key: str) -> str:
    return key.casefold().replace("_", "").replace("-", "")


@lru_cache(maxsize=4096)
def key_role(key: str) -> Role | None:
    """What a key means in any tool. Callers cut it to `NAME_LIMIT`."""
    if role := _ROLES.get(fold(key)):
        return role
    words = name_words(key)
    return Role.OUTPUT if words and words[-1] in _PLACE_WORDS and not _OUTPUT_WORDS.isdisjoint(words) else None


def action_kind(value: object) -> Kind | None:
    """What a value such as `list`, `DELETE` or `createIssue` does, if it says."""
    if not isinstance(value, str) or len(value) > NAME_LIMIT:
        return None
    words = name_words(value)
    if len(words) == 1 and words[0] in REPORTS:
        return Kind.READ
    kinds = name_kinds(words)
    return max(kinds) if kinds else None


def declared_parameters(schema: object, name: tuple[str, ...], topic: set[str], reads: bool) -> list[Parameter]:
    """The parameters whose keys have a role, each with the role that it has in this tool."""
    found = []
    for key, member, owner in _properties(schema):
        if role := key_role(key[:NAME_LIMIT]):
            choices = {choice.casefold(): action_kind(choice) for choice in _choices(member, schema)}
            if reads and role is Role.MODE:
                choices = {c: None if c in ALSO_NOUNS and c != "update" else kind for c, kind in choices.items()}
            text = sentences(member.get("description"))
            described = {word for words in text[:2] for word in words}
            refined = _refine(role, key, choices, described, name, topic, reads)
            required = isinstance(owner.get("required"), list) and key in owner["required"]
            found.append(Parameter(key, refined, owner is schema, required, member.get("default"), choices))
    return found


def _refine(
    role: Role,
    key: str,
    choices: dict[str, Kind | None],
    described: set[str],
    name: tuple[str, ...],
    topic: set[str],
    reads: bool,
) -> Role | None:
    searches = "search" in name and SQL_WORDS.isdisjoint(described)
    if role is Role.COMMAND and choices:
        role = Role.ACTION
    if role in (Role.ACTION, Role.MODE):
        filters = reads and not described.isdisjoint(("filter", "filters", "filtering"))
        if filters or "multiply" in choices or (reads and not ARITHMETIC.isdisjoint(topic) and not choices):
            return None
        if role is Role.MODE and choices:
            # `type: "comment"` on a search chooses what is found; `mode: "delete"` chooses what is done.
            acts = fold(key) == "mode" or not reads
            return role if acts and any(choices.values()) else None
    if role is Role.QUERY:
        if searches or {"natural", "language"} <= described:
            return None
        asks = not {"query", "sql", "execute", "run", "select", "exec"}.isdisjoint(name)
        if "sql" in described or (asks and not SQL_WORDS.isdisjoint(topic) and "docs" not in name):
            return Role.SQL
        if asks and not reads:
            return Role.SQL
        is_language = not (DATABASE_WORDS | {"run", "runs", "execute", "executes"}).isdisjoint(topic | described)
        return Role.QUERY if asks and is_language and "docs" not in name else None
    if role is Role.PATH:
        saves = not _SAVING.isdisjoint(described) or (fold(key) in ("output", "out") and bool(described & _PLACE_WORDS))
        return Role.OUTPUT if saves and "read" not in described else None
    if role is Role.CODE:
        runs = any(VERBS.get(word) is Kind.RUN for word in described) and ARITHMETIC.isdisjoint(topic | described)
        return role if runs and fold(key) != "expression" else None
    return role


def _properties(schema: object) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Each property at any depth, with its schema and the schema that holds it."""
    pending = [schema]
    for _ in range(_SCHEMA_LIMIT):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            for keyword, value in node.items():
                if keyword in ("items", "anyOf", "oneOf", "allOf"):
                    pending.append(value)
                elif keyword in ("properties", "$defs", "definitions") and isinstance(value, dict):
                    pending += value.values()
                    if keyword == "properties":
                        yield from ((key, member, node) for key, member in value.items() if isinstance(member, dict))


def _choices(member: object, schema: object, depth: int = 2) -> Iterator[str]:
    if not isinstance(member, dict):
        return
    listed = member.get("enum")
    yield from (c for c in (listed[:200] if isinstance(listed, list) else [member.get("const")]) if isinstance(c, str))
    if not depth:
        return
    nested = [member.get("items")]
    for keyword in ("anyOf", "oneOf", "allOf"):
        if isinstance(member.get(keyword), list):
            nested += member[keyword][:20]
    if isinstance(reference := member.get("$ref"), str):
        target = schema
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        nested.append(target)
    for option in nested:
        yield from _choices(option, schema, depth - 1)
