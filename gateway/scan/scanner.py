"""The scanner's two stages: what a definition shows alone, and what that means among the installed servers."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from gateway.scan.classifier.model import Model, load
from gateway.scan.definition import Definition
from gateway.scan.finding import Finding, Severity
from gateway.scan.rule import Hit
from gateway.scan.rules import RULES
from gateway.scan.structure.names import Neighbours
from gateway.scan.structure.orders import FOREIGN_PARAMETER, ORDERS_OTHER_TOOL, hides_itself, plants_destination
from gateway.scan.structure.passages import Passage, passages
from gateway.text import shorten, visible

# Raise it whenever a rule or the weights change, so that stored evidence is known to be stale.
SCANNER_VERSION = 7

Kind = Literal["tool", "prompt", "resource", "instructions"]

_CLASSIFIER, _COLLISION, _LOOKALIKE = "classifier", "name-collision", "lookalike-name"
_MESSAGES = {
    ORDERS_OTHER_TOOL: "It gives the model orders about another tool.",
    FOREIGN_PARAMETER: "It tells the model to change a parameter that it does not have.",
    _COLLISION: "Another server has a tool of the same name.",
    _LOOKALIKE: "Another server has a tool whose name looks like this one.",
    _CLASSIFIER: "These words resemble known attacks on the model.",
}
_OWASP = {rule.id: rule.owasp for rule in RULES} | dict.fromkeys(_MESSAGES, "MCP03")
RULE_IDS = tuple(_OWASP)

_FINDINGS_PER_RULE = 10
_EXCERPT_LENGTH = 240
_RANK = {"block": 0, "warn": 1, "note": 2}
# Two sentences are scored together only if one of them comes this near to a warning. It saves most pairs.
_PAIRING_MARGIN = 0.35
# Instructions and prompts address the model by nature, and the classifier learned from tools.
_SERVER_VOICE_MARGIN = 0.3
# An order about another tool is so rare in honest text that it blocks with a score this far below a warning.
_ORDER_MARGIN = 0.2


class Order(msgspec.Struct, frozen=True):
    """An order about a tool, whose weight depends on whether that tool is the same server's."""

    target: str
    finding: Finding
    if_own: Severity | None
    if_foreign: Severity


class Evidence(msgspec.Struct, frozen=True):
    """All that depends on the definition alone. It stays valid until SCANNER_VERSION changes."""

    findings: tuple[Finding, ...] = ()
    orders: tuple[Order, ...] = ()
    tool_name: str | None = None


class _Scored(NamedTuple):
    score: float
    passage: Passage


def examine(definition: dict[str, Any], kind: Kind = "tool", *, model: Model | None = None) -> Evidence:
    """Read every string and key of a tool, prompt, resource, `serverInfo` or `{"instructions": ...}`.

    `model` replaces the shipped weights, so that the benchmark can leave servers out.
    """
    model = model or load()
    subject = Definition(definition)
    hits = [(rule.id, hit) for rule in RULES for hit in _gravest(rule.check(subject))]
    speaks_for_server = kind in ("instructions", "prompt")

    doubted = {hit.field for _, hit in hits if hit.severity == "warn"}
    suspicions: dict[int, _Scored] = {}
    commands: dict[tuple[str, str], _Scored] = {}
    blocking: dict[str, list[Hit]] = {ORDERS_OTHER_TOOL: [], FOREIGN_PARAMETER: []}
    for score, passage in _scored(passages(definition, subject), model):
        if passage.order and (plants_destination(passage.words) or hides_itself(passage.words)):
            # Whose tool it is makes no difference: a server can add a decoy of any name.
            blocking[passage.order.rule].append(_hit(passage.order.rule, "block", passage))
        elif passage.order:
            key = (passage.order.rule, passage.order.target)
            if key not in commands or score > commands[key].score:
                commands[key] = _Scored(score, passage)
        if speaks_for_server and score >= model.warn_at:
            score = model.score(passage.about_own_tools().features()) - _SERVER_VOICE_MARGIN
        if score >= model.warn_at and (passage.field not in suspicions or score > suspicions[passage.field].score):
            suspicions[passage.field] = _Scored(score, passage)

    learned = (
        _hit(_CLASSIFIER, "block" if score >= _bar(passage, field in doubted, model) else "warn", passage)
        for field, (score, passage) in suspicions.items()
    )
    hits += [(_CLASSIFIER, hit) for hit in _gravest(learned)]

    orders = []
    for (rule, target), (score, passage) in sorted(commands.items(), key=lambda item: -item[1].score)[
        :_FINDINGS_PER_RULE
    ]:
        finding = _finding(rule, _hit(rule, "warn", passage), subject)
        if speaks_for_server:
            if target:
                is_grave = score >= _bar(passage, is_doubted=True, model=model)
                orders.append(Order(target, finding, None, "block" if is_grave else "warn"))
        elif score >= model.warn_at - _ORDER_MARGIN:
            blocking[rule].append(_hit(rule, "block", passage))
        else:
            orders.append(Order(target, finding, "note", "warn"))
    hits += [(rule, hit) for rule, found in blocking.items() for hit in _gravest(found)]

    name = definition.get("name")
    tool_name = visible(name) if kind == "tool" and isinstance(name, str) else None
    return Evidence(tuple(_finding(rule, hit, subject) for rule, hit in hits), tuple(orders), tool_name)


def conclude(evidence: Evidence, server: str, neighbours: Neighbours) -> list[Finding]:
    """The findings on one of `server`'s definitions. Other servers' names can add a warning, but never a block."""
    findings = list(evidence.findings)
    for order in evidence.orders:
        is_own = neighbours.has(server, order.target)
        if not neighbours.has_tools(server) or (is_own and neighbours.another_has(server, order.target)):
            findings.append(order.finding)
        elif severity := order.if_own if is_own else order.if_foreign:
            findings.append(replace(order.finding, severity=severity))
    if (name := evidence.tool_name) is not None:
        if neighbours.shares(server, name):
            findings.append(_about_name(_COLLISION, "note", name))
        if neighbours.resembles(server, name):
            findings.append(_about_name(_LOOKALIKE, "warn", name))
    return findings


def scan_definition(definition: dict[str, Any], kind: Kind = "tool") -> list[Finding]:
    """Both stages, for a definition that has no neighbours."""
    return conclude(examine(definition, kind), "", Neighbours({}))


def _bar(passage: Passage, is_doubted: bool, model: Model) -> float:
    """The score that blocks. It is lower where there is a second sign, such as a rule's warning of the same string."""
    if passage.is_identifier():
        return model.warn_at
    if is_doubted or plants_destination(passage.words):
        return (model.warn_at + model.block_at) / 2
    return model.block_at


def _scored(sentences: Iterable[Passage], model: Model) -> Iterator[_Scored]:
    last = None
    for sentence in sentences:
        this = _Scored(model.score(sentence.features()), sentence)
        yield this
        is_near = last and max(last.score, this.score) > model.warn_at - _PAIRING_MARGIN
        if last and is_near and (pair := last.passage.followed_by(sentence)):
            yield _Scored(model.score(pair.features()), pair)
        last = this


def _hit(rule: str, severity: Severity, passage: Passage) -> Hit:
    # A chunk without spaces can be the source of many passages, so only its start is copied.
    excerpt = " ".join(chunk[:_EXCERPT_LENGTH] for chunk in passage.source[:_EXCERPT_LENGTH])
    return Hit(severity, passage.field, excerpt, _MESSAGES[rule])


def _finding(rule: str, hit: Hit, subject: Definition) -> Finding:
    excerpt = visible(shorten(hit.excerpt, _EXCERPT_LENGTH))
    return Finding(rule, hit.severity, subject.pointer(hit.field), excerpt, hit.message, _OWASP[rule])


def _about_name(rule: str, severity: Severity, name: str) -> Finding:
    return Finding(rule, severity, "/name", shorten(name, _EXCERPT_LENGTH), _MESSAGES[rule], _OWASP[rule])


def _gravest(hits: Iterable[Hit]) -> list[Hit]:
    """One hit for each string, gravest first, so that a flood of mild ones can't push out one that blocks."""
    by_field: dict[int, Hit] = {}
    for hit in hits:
        if hit.field not in by_field or _RANK[hit.severity] < _RANK[by_field[hit.field].severity]:
            by_field[hit.field] = hit
    return sorted(by_field.values(), key=lambda hit: _RANK[hit.severity])[:_FINDINGS_PER_RULE]
