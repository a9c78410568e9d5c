"""Advice on the design of a tool set. docs/lint.md explains each rule."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from gateway.scan import Finding
from gateway.surface.lint import effects, parameters, results, server, siblings, wording
from gateway.surface.lint.tool import Advice, Tool
from gateway.text import shorten, visible

__all__ = ["DEFAULT_CONTEXT", "RULES", "Linted", "Tool", "lint_together"]

DEFAULT_CONTEXT = 200_000


@dataclass(frozen=True)
class Scene:
    """One server, and what is installed with it."""

    tools: Sequence[Tool]
    finders: dict[str, list[Tool]]
    siblings: siblings.Siblings
    charged: int
    """The tokens that it answers for: the costliest server answers for all."""
    context: int


_SERVER_RULES: dict[str, Callable[[Scene], Iterator[Advice]]] = {
    "too-many-tools": lambda scene: server.too_many_tools(scene.tools),
    "token-budget": lambda scene: server.token_budget(scene.tools, scene.charged, scene.context),
    "endpoint-catalogue": lambda scene: server.endpoint_catalogue(scene.tools),
}
_TOOL_RULES: dict[str, Callable[[Tool, Scene], Iterator[Advice]]] = {
    "confusable-tools": lambda tool, scene: siblings.confusable_tools(tool, scene.siblings),
    "no-usage-cue": lambda tool, scene: siblings.no_usage_cue(tool, scene.siblings),
    "mixed-read-write": lambda tool, _: effects.mixed_read_write(tool),
    "missing-annotations": lambda tool, _: effects.missing_annotations(tool),
    "contradicted-annotation": lambda tool, _: effects.contradicted_annotation(tool),
    "non-idempotent-write": lambda tool, _: effects.non_idempotent_write(tool),
    "unbounded-result": lambda tool, _: results.unbounded_result(tool),
    "silent-truncation": lambda tool, _: results.silent_truncation(tool),
    "missing-prerequisite": lambda tool, scene: siblings.missing_prerequisite(tool, scene.finders),
    "repeated-parameter-docs": lambda tool, _: parameters.repeated_parameter_docs(tool),
    "free-text-choice": lambda tool, _: parameters.free_text_choice(tool),
    "ambiguous-path": lambda tool, _: parameters.ambiguous_path(tool),
    "no-example": lambda tool, _: parameters.no_example(tool),
    "long-description": lambda tool, _: wording.long_description(tool),
    "commands-the-model": lambda tool, _: wording.commands_the_model(tool),
}
RULES = (*_SERVER_RULES, *_TOOL_RULES)


@dataclass
class Linted:
    server: list[Finding] = field(default_factory=list)
    tools: list[list[Finding]] = field(default_factory=list)


def lint_together(servers: Sequence[Sequence[Tool]], rules: Collection[str], context: int) -> Iterator[Linted]:
    """The findings for each of the servers, which one model sees at once."""
    everyone = siblings.Siblings([tool for tools in servers for tool in tools])
    costs = [sum(tool.tokens for tool in tools) for tools in servers]
    if costs:
        costs[costs.index(max(costs))] = sum(costs)
    for tools, cost in zip(servers, costs, strict=True):
        scene, linted = Scene(tools, siblings.finders(tools), everyone, cost, context), Linted()
        for rule, check in _SERVER_RULES.items():
            if rule in rules:
                linted.server += _findings(rule, check(scene))
        chosen = [(rule, advise) for rule, advise in _TOOL_RULES.items() if rule in rules]
        for tool in tools:
            linted.tools.append([found for rule, advise in chosen for found in _findings(rule, advise(tool, scene))])
        yield linted


def _findings(rule: str, advice: Iterator[Advice]) -> Iterator[Finding]:
    for item in advice:
        yield Finding(rule, item.severity, item.pointer, visible(shorten(item.excerpt, 160)), item.message, owasp="")
