"""`when`, in CEL. This module is imported only for a policy that has a condition."""

import re
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]
from cel_expr_python.ext import ext_strings  # type: ignore[import-untyped]

from gateway.policy.facts import CallFacts, ConditionError
from gateway.policy.places import host, under
from gateway.settings import Location
from gateway.text import visible

_TEXT = cel.Type.STRING
_ENVIRONMENT = cel.NewEnv(
    variables={
        "args": cel.Type.Map(_TEXT, cel.Type.DYN),
        "caller.name": _TEXT,
        "caller.groups": cel.Type.List(_TEXT),
        "effect": _TEXT,
        "server": _TEXT,
        "tool": _TEXT,
    },
    extensions=[ext_strings.ExtStrings()],
    functions=[
        cel.FunctionDecl("under", [cel.Overload("under", cel.Type.BOOL, [_TEXT, _TEXT])]),
        cel.FunctionDecl("host", [cel.Overload("host", _TEXT, [_TEXT], impl=host)]),
    ],
)
_UNDER = {
    local: [cel.Function("under", [_TEXT, _TEXT], False, partial(under, local=local), cel.Type.BOOL)]
    for local in (False, True)
}
# One character class, so it can't backtrack; RE2 takes no surrogates.
_UNREPRESENTABLE = re.compile("[\0\ud800-\udfff]")


class Inputs:
    """One call's variables, converted once for all conditions."""

    def __init__(self, facts: CallFacts) -> None:
        self._facts = facts

    @cached_property
    def activation(self) -> cel.Activation:
        facts = self._facts
        variables = {
            "args": facts.arguments,
            "caller.name": facts.principal,
            "caller.groups": sorted(facts.groups),
            "effect": facts.effect,
            "server": facts.server,
            "tool": facts.tool,
        }
        return _ENVIRONMENT.Activation(_representable(variables), _UNDER[facts.local])


def _representable(value: Any) -> Any:
    if isinstance(value, str):
        # The library ends a string at NUL, which would hide the rest from the condition.
        return value if value.isascii() and "\0" not in value else _UNREPRESENTABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        members = {_representable(key): _representable(item) for key, item in value.items()}
        if len(members) < len(value):
            raise ConditionError("two keys differ only in broken text")
        return members
    if isinstance(value, list):
        return [_representable(item) for item in value]
    if isinstance(value, Decimal) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        return float(Decimal(value))
    return value


class Condition:
    def __init__(self, source: str, at: Location) -> None:
        self.source = source
        try:
            self._expression = _ENVIRONMENT.compile(source)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0].removeprefix("INVALID_ARGUMENT: ").removeprefix("ERROR: <input>:")
            raise at.error(
                f"rules.when: not valid CEL: {visible(cause)}. "
                "A condition can use args, caller.name, caller.groups, effect, server, tool, under() and host()."
            ) from error
        if self._expression.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            raise at.error("rules.when: this is never true or false. Compare it with something, and check the quotes.")

    def holds(self, inputs: Inputs) -> bool:
        try:
            result = self._expression.eval(inputs.activation)
        except RuntimeError as error:
            raise ConditionError("the arguments are too large for it") from error
        if result.type() == cel.Type.BOOL:
            return bool(result.value())
        if result.type() == cel.Type.ERROR:
            raise ConditionError(self._cause(result.value()))
        raise ConditionError("its result is neither true nor false")

    def _cause(self, message: str) -> str:
        """The library's messages can quote arguments, which may be secret."""
        status, _, detail = message.partition(": ")
        if status == "OUT_OF_RANGE" and detail.startswith(("under() ", "host() ")):
            return detail
        key = detail.removeprefix("Key not found in map : ").strip('"')
        if status == "NOT_FOUND" and key in self.source:
            return f"the arguments have no `{visible(key)}`"
        return "a value is missing or has the wrong type or form"
