"""What a call's arguments show about its effect."""

import shlex
from collections.abc import Iterator
from typing import Any

from gateway.effect.kinds import Evidence, Kind, says
from gateway.effect.parameters import Parameter, Role, action_kind, fold, key_role
from gateway.effect.shell import shell_reads
from gateway.effect.sql import CHANGING_KEYWORDS, sql_reads
from gateway.effect.vocabulary import ALSO_NOUNS, terms
from gateway.effect.wording import NAME_LIMIT, name_words

_COMMAND_READS = Evidence(Kind.READ, "its command only reads")
_COMMAND_RUNS = Evidence(Kind.RUN, "it runs a command that does not plainly read")
_SQL_READS = Evidence(Kind.READ, "its SQL only reads")
_QUERY_CHANGES = Evidence(Kind.RUN, "it runs a query that does not plainly read")
_UNKNOWN_ACTION = Evidence(Kind.UNKNOWN, "its action is not known to only read")
_WRITES_FILE = Evidence(Kind.WRITE, "it is given a file to write")
_RUNS_CODE = Evidence(Kind.RUN, "it is given code to run")

# Roles that count even where the schema does not declare the key: a server may accept more than it declares.
_ALWAYS = (Role.ACTION, Role.COMMAND, Role.SQL, Role.OUTPUT, Role.SWITCH)
_NAMING = (Role.ACTION, Role.MODE, Role.COMMAND, Role.SQL)
# Beside a command, any other text (`env`, `shell`, `stdin`, `image`) could change what runs.
_BESIDE_COMMAND = terms(
    """args arguments cwd workdir workingdir workingdirectory directory dir path timeout description explanation reason
    host hostname namespace pod name container sessionid"""
)
# Keys that wrap a request. Under any other key, a reading tool's undeclared `action` or `method` is only data.
_ENVELOPES = terms(
    """request requests req call calls step steps batch operation operations op ops action actions command commands task
    tasks params parameters args arguments kwargs input inputs options opts config settings init http rpc body"""
)
_SEPARATORS = str.maketrans(dict.fromkeys("(){}[];,.*/'\"`", " "))


class ArgumentReader:
    def __init__(self, parameters: list[Parameter], reads: bool) -> None:
        self._reads = reads
        self._declared: dict[str, list[Parameter]] = {}
        for parameter in parameters:
            self._declared.setdefault(fold(parameter.key), []).append(parameter)
        self._nested = {fold(p.key) for p in parameters if not p.top_level}
        self._defaults = {p.key: p.default for p in parameters if p.role and p.top_level and p.default is not None}

    def with_defaults(self, arguments: dict[str, Any]) -> dict[str, Any]:
        omitted = {key: value for key, value in self._defaults.items() if arguments.get(key) in (None, "")}
        return arguments | omitted if omitted else arguments

    def evidence(self, arguments: dict[str, Any]) -> list[Evidence]:
        """What each telling argument shows, at any depth."""
        found: list[Evidence] = []
        pending: list[Any] = [(arguments, False)]
        while pending:
            node, is_data = pending.pop()
            if isinstance(node, list):
                pending += [(item, is_data) for item in node if isinstance(item, dict | list)]
                continue
            for key, value in node.items():
                if isinstance(value, dict | list):
                    pending.append((value, is_data or (self._reads and fold(key) not in _ENVELOPES)))
                if value and (role := key_role(key[:NAME_LIMIT])):
                    if is_data and role in (Role.ACTION, Role.MODE) and fold(key) not in self._nested:
                        continue
                    found += self._judge(key, role, value, node)
        return found

    def _judge(self, key: str, role: Role, value: Any, siblings: dict[str, Any]) -> Iterator[Evidence]:
        declared = self._declared.get(fold(key), [])
        roles = {parameter.role for parameter in declared} or ({role} if role in _ALWAYS else set())
        values = value if isinstance(value, list) else [value]
        if Role.ACTION in roles or Role.MODE in roles:
            choices = {choice: kind for parameter in declared for choice, kind in parameter.choices.items()}
            for item in values:
                if not isinstance(item, dict):
                    yield from self._action(item, choices, Role.ACTION in roles)
                elif not self._reads and not self._names_action(item):
                    yield _UNKNOWN_ACTION
        if Role.COMMAND in roles:
            yield _COMMAND_READS if _command_reads(key, value, siblings) else _COMMAND_RUNS
        if Role.SQL in roles:
            # Each statement costs a parse, so a long list is not looked into.
            reads = len(values) <= 20 and all(isinstance(item, str) and sql_reads(item) for item in values)
            yield _SQL_READS if reads else _QUERY_CHANGES
        if Role.QUERY in roles and any(isinstance(item, str) and _query_changes(item) for item in values):
            yield _QUERY_CHANGES
        if Role.CODE in roles:
            yield _RUNS_CODE
        if Role.OUTPUT in roles:
            yield _WRITES_FILE
        if Role.SWITCH in roles and str(value).lower() not in ("false", "no", "0"):
            yield says("an argument", action_kind(key) or Kind.WRITE)

    def _names_action(self, operation: dict[str, Any]) -> bool:
        return any(
            isinstance(value, str)
            and value
            and (parameter.role in _NAMING and (parameter.choices or parameter.role is not Role.MODE))
            for key, value in operation.items()
            for parameter in self._declared.get(fold(key), [])
        )

    def _action(self, value: Any, choices: dict[str, Kind | None], is_action: bool) -> Iterator[Evidence]:
        kind = choices.get(value.casefold(), action_kind(value)) if isinstance(value, str) else None
        if not is_action and not choices:
            if kind and ALSO_NOUNS.isdisjoint(name_words(value)):
                yield says("an argument", kind)
        elif kind or (kind is Kind.READ and (not choices or value.casefold() in choices)):
            yield says("its action", kind)
        elif not self._reads or (is_action and not isinstance(value, str)) or len(str(value)) > NAME_LIMIT:
            yield _UNKNOWN_ACTION


def _query_changes(query: str) -> bool:
    """For a language that is not known: SQL is parsed, anything else is searched for keywords."""
    words = query.lower().translate(_SEPARATORS).split()
    return not sql_reads(query) if "select" in words else not CHANGING_KEYWORDS.isdisjoint(words)


def _command_reads(key: str, command: Any, siblings: dict[str, Any]) -> bool:
    extra: list[Any] = []
    for other, value in siblings.items():
        if fold(other) in ("args", "arguments") and value:
            extra += value if isinstance(value, list) else [None]
        elif other != key and value and isinstance(value, str | list | dict) and fold(other) not in _BESIDE_COMMAND:
            return False
    parts = command if isinstance(command, list) else [command]
    if not all(isinstance(part, str) for part in parts + extra):
        return False
    if fold(key) == "commands":
        return not extra and all(map(shell_reads, parts))
    # A server may pass a list on as it is or join it for a shell, so it must read both ways.
    words = parts + extra
    quoted = shlex.join(words) if isinstance(command, list) else f"{command} {shlex.join(extra)}"
    return shell_reads(quoted) and shell_reads(" ".join(words))


def is_stated(parameter: Parameter, arguments: dict[str, Any]) -> bool:
    """Whether the call leaves nothing about this parameter to a default that the server keeps to itself."""
    if parameter.key not in arguments and not parameter.required:
        return False
    values = [value for key, value in arguments.items() if fold(key) == fold(parameter.key)]
    return bool(values) and all(values)
