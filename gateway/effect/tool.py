"""The effect of a tool and of its calls."""

from itertools import takewhile
from typing import Any

from gateway.effect.arguments import ArgumentReader, is_stated
from gateway.effect.kinds import CallEffect, Effect, Evidence, Kind, says
from gateway.effect.parameters import Parameter, Role, declared_parameters
from gateway.effect.vocabulary import ARITHMETIC, CODE, DATABASE_WORDS, FLEETING, MONEY, REPORTS, SQL_WORDS, terms
from gateway.effect.wording import (
    HINTED,
    NAME_LIMIT,
    converts_for_keeps,
    does_something_unknown,
    further_kinds,
    leading_verb,
    name_kinds,
    name_words,
    sentences,
)

_DOUBT = Evidence(Kind.UNKNOWN, "nothing shows that it only reads")
_SUMS = terms("add addition evaluate plus two numbers number integers expression math calculator calc tool")
_NOT_SUMS = CODE | terms("to phone list")
# "Runs a query" is no contradiction where the query itself is checked on each call.
_EXCUSED = FLEETING | {"query"}
_MANAGES = terms("manage manager management updater writer editor")
_MANAGING = terms("manage manages managing")
_KEEPING = terms("save saves saved saving disk local locally directory folder path")


class ToolEffect:
    """`effect` and `reason` describe the tool as a whole; `of_call` takes the arguments into account.

    `contradicted`: the definition itself belies its `readOnlyHint`. `mixed`: an argument decides whether a call reads.
    """

    def __init__(self, definition: dict[str, Any], corrected: Effect | None = None) -> None:
        hints = definition.get("annotations")
        hints = hints if isinstance(hints, dict) else {}
        name = definition.get("name")
        words = name_words(name[:NAME_LIMIT]) if isinstance(name, str) else ()
        text = sentences(definition.get("description"))
        topic = {*words, *(word for sentence in text[:2] for word in sentence)}
        self._about_money = not MONEY.isdisjoint(words)

        claims_to_read = hints.get("readOnlyHint") is True
        named, described = _wording(words, text, topic, claims_to_read)
        found = self._priced(_weigh(words, text, named, described))
        trusted = claims_to_read and (found is not _DOUBT or hints.get("destructiveHint") is not True)
        if trusted and found is _DOUBT:
            found = Evidence(Kind.READ, "its server marks it read-only, and nothing contradicts that")
        parameters = declared_parameters(definition.get("inputSchema"), words, topic, found.kind is Kind.READ)
        by_words = found
        found = self._with_schema(found, parameters)
        self.contradicted = claims_to_read and found.kind is not Kind.READ

        self._marked_destructive = hints.get("destructiveHint") is True and not claims_to_read
        found = self._marked(_with_hints(found, hints))
        self._deciders = [] if corrected else _deciders(parameters, named, described, by_words, topic)
        if corrected:
            found = _correct(found, corrected)
        self._usual = found
        self._answer = found.answer()
        self._arguments = ArgumentReader(parameters, found.kind is Kind.READ)
        self.effect: Effect = self._answer.effect
        self.reason = found.reason
        self.mixed = any(map(_can_change, parameters)) if found.kind is Kind.READ else bool(self._deciders)

    def of_call(self, arguments: dict[str, Any]) -> CallEffect:
        arguments = self._arguments.with_defaults(arguments)
        evidence = self._arguments.evidence(arguments)
        if not evidence:
            return self._answer
        worst = self._marked(self._priced(max(evidence, key=lambda item: item.kind)))
        if self._deciders and all(is_stated(parameter, arguments) for parameter in self._deciders):
            return worst.answer()
        # An action that is merely unknown adds nothing to a tool that is known to write.
        adds = worst.kind > self._usual.kind and (worst.kind is not Kind.UNKNOWN or self._usual.kind is Kind.READ)
        return worst.answer() if adds else self._answer

    def _priced(self, found: Evidence) -> Evidence:
        spends = self._about_money and found.kind in (Kind.WRITE, Kind.OVERWRITE)
        return Evidence(Kind.PAY, "it changes orders or payments") if spends else found

    def _marked(self, found: Evidence) -> Evidence:
        if self._marked_destructive and found.kind is Kind.WRITE:
            return Evidence(Kind.OVERWRITE, "its server marks it destructive")
        return found

    def _with_schema(self, found: Evidence, parameters: list[Parameter]) -> Evidence:
        for parameter in parameters:
            kind = Kind.READ
            if parameter.role in (Role.ACTION, Role.MODE):
                kind = max(filter(None, parameter.choices.values()), default=Kind.READ)
            elif parameter.required and parameter.top_level and parameter.role in (Role.OUTPUT, Role.CODE):
                kind = Kind.WRITE if parameter.role is Role.OUTPUT else Kind.RUN
            if kind > found.kind:
                found = self._priced(says("its schema", kind))
        return found


def _wording(
    words: tuple[str, ...], text: list[list[str]], topic: set[str], claims_to_read: bool
) -> tuple[set[Kind], set[Kind]]:
    """What the name says that the tool does, and what the description says."""
    excused = _EXCUSED | {HINTED} if claims_to_read else frozenset()
    verb, leading = leading_verb(text, excused)
    named = name_kinds(words, verb, excused)
    if named == {Kind.READ} and not excused:
        excused = _EXCUSED if topic.isdisjoint(SQL_WORDS | DATABASE_WORDS) else FLEETING
        verb, leading = leading_verb(text, excused)
    further = further_kinds(text, excused)
    if named == {Kind.WRITE} and verb == "download" and _returns_download(words, text):
        return {Kind.READ}, further
    if not claims_to_read and converts_for_keeps(words):
        named.add(Kind.WRITE)
    if words and _SUMS.issuperset(words) and not ARITHMETIC.isdisjoint(topic) and topic.isdisjoint(_NOT_SUMS):
        return {Kind.READ}, further
    return named, further if leading is None else further | {leading}


def _returns_download(words: tuple[str, ...], text: list[list[str]]) -> bool:
    """Whether a download is all that the name says, and it goes into the result rather than onto a disk."""
    said = {word for sentence in text[:3] for word in sentence}
    only_downloads = not any(name_kinds(words, excused=frozenset({"download"})))
    return only_downloads and {"returns", "base64"} <= said and said.isdisjoint(_KEEPING)


def _weigh(words: tuple[str, ...], text: list[list[str]], named: set[Kind], described: set[Kind]) -> Evidence:
    by_name, by_description = max(named, default=Kind.READ), max(described, default=Kind.READ)
    if by_name or by_description:
        return says("its name", by_name) if by_name >= by_description else says("its description", by_description)
    unknown = does_something_unknown(words, text)
    if named and not unknown:
        return says("its name", Kind.READ)
    if words and words[-1] in CODE and "generate" not in words:
        return says("its name", Kind.RUN)
    if unknown:
        return _DOUBT
    # A tool that manages things lists them too, but `package_manager_info` is named for what it returns.
    reports = bool(described and words) and words[-1] in REPORTS and "manage" not in words
    purpose = takewhile(lambda word: word != "to", text[0] if text else ())
    if not reports and not (_MANAGES.isdisjoint(words) and _MANAGING.isdisjoint(purpose)):
        return _DOUBT
    if described:
        return says("its description", Kind.READ)
    return says("its name", Kind.READ) if words and words[-1] in REPORTS else _DOUBT


def _with_hints(found: Evidence, hints: dict[str, Any]) -> Evidence:
    if hints.get("readOnlyHint") is True:
        return found
    denies_reading = hints.get("readOnlyHint") is False or hints.get("destructiveHint") is True
    if (found.kind is Kind.READ and denies_reading) or (found is _DOUBT and hints.get("destructiveHint") is False):
        return Evidence(Kind.WRITE, "its server marks it as changing something")
    return found


def _correct(found: Evidence, corrected: Effect) -> Evidence:
    reason = "a reviewer set its effect"
    if corrected == "destructive":
        return Evidence(max(found.kind, Kind.OVERWRITE), reason)
    return Evidence(Kind.READ if corrected == "read" else Kind.WRITE, reason)


def _can_change(parameter: Parameter) -> bool:
    if parameter.role in (Role.ACTION, Role.MODE):
        return parameter.role is Role.ACTION and not parameter.choices
    return parameter.role is not None


def _deciders(
    parameters: list[Parameter], named: set[Kind], described: set[Kind], by_words: Evidence, topic: set[str]
) -> list[Parameter]:
    """The declared parameters that can show a call to be milder than its tool. A tool named for a change has none."""
    if not named <= {Kind.READ, Kind.RUN}:
        return []
    only_runs = described <= {Kind.READ, Kind.RUN}
    nested = any(p.role is Role.ACTION or (p.role is Role.MODE and p.choices) for p in parameters if not p.top_level)
    deciders = []
    for parameter in parameters:
        kinds = set(parameter.choices.values())
        offers_both = Kind.READ in kinds and len(kinds) > 1
        if parameter.role is Role.ACTION:
            open_ended = not kinds and by_words.kind is not Kind.READ and Kind.RUN not in named | described
            lists_reads = only_runs or Kind.READ in described or not topic.isdisjoint(("list", "get", "read", "http"))
            decides = offers_both or nested or (open_ended and lists_reads)
        elif parameter.role is Role.MODE:
            decides = (offers_both and parameter.key.lower() == "mode") or (nested and parameter.key.endswith("s"))
        elif parameter.role is Role.COMMAND:
            decides = by_words.kind is Kind.RUN and only_runs and not CODE.isdisjoint(topic)
        else:
            decides = parameter.role is Role.SQL and (only_runs or Kind.RUN in named | described)
        if decides and parameter.top_level:
            deciders.append(parameter)
    return deciders
