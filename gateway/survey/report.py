"""The scanner's judgement of the targets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from gateway.clients import Keys
from gateway.effect import Effect, ToolEffect
from gateway.protocol.codec import Object, dumps
from gateway.scan import Evidence, Finding, Kind, Neighbours, Verdict, conclude, examine, verdict
from gateway.surface.tokens import estimate_tokens
from gateway.survey.targets import LISTS, Target

Mutes = Callable[[str, str, str], bool]

_KINDS: dict[str, Kind] = {
    "tools": "tool",
    "prompts": "prompt",
    "resources": "resource",
    "resourceTemplates": "resource",
}


@dataclass(frozen=True)
class Item:
    """One definition. Its findings point into it."""

    keys: Keys
    """Where it is in the listing: ("tools", 3), ("tools",) for all of them, or ("instructions",)."""
    name: str
    tokens: int
    effect: Effect | None
    findings: list[Finding]

    @property
    def is_tool(self) -> bool:
        return self.keys[0] == "tools" and len(self.keys) > 1

    @property
    def verdict(self) -> Verdict:
        return verdict(self.findings)

    @property
    def label(self) -> str:
        if len(self.keys) == 1:
            return str(self.keys[0])
        return f"{str(self.keys[0]).removesuffix('s')} {self.name or f'at index {self.keys[1]}, without a name'}"

    def pointer_in_listing(self, finding: Finding) -> str:
        return "".join(f"/{key}" for key in self.keys) + finding.pointer


@dataclass(frozen=True)
class ServerReport:
    target: Target
    items: list[Item]

    @property
    def tools(self) -> list[Item]:
        return [item for item in self.items if item.is_tool]

    @property
    def tokens(self) -> int:
        return sum(tool.tokens for tool in self.tools)


def definitions(target: Target) -> Iterator[tuple[Keys, Any]]:
    for key in LISTS:
        for index, definition in enumerate(target.listing.get(key) or ()):
            yield (key, index), definition
    for key in ("instructions", "serverInfo"):
        if target.listing.get(key) is not None:
            yield (key,), target.listing[key]


def exit_status(reports: Sequence[ServerReport]) -> int:
    if any(report.target.error for report in reports):
        return 2
    return int(any(item.verdict != "pass" for report in reports for item in report.items))


def judge(targets: Sequence[Target], *, each: bool, mutes: Mutes, done: Callable[[], None]) -> list[ServerReport]:
    """`done` is called after each definition."""
    names = _distinct_names(targets)
    tools = {
        name: [found for tool in target.listing.get("tools") or () if (found := _name(tool))]
        for name, target in zip(names, targets, strict=True)
    }
    together = None if each else Neighbours(tools)
    examined: dict[tuple[Kind, bytes], tuple[Evidence, int, Effect | None]] = {}
    reports = []
    for server, target in zip(names, targets, strict=True):
        neighbours = Neighbours({server: tools[server]}) if together is None else together
        items = []
        for keys, value in definitions(target):
            kind, name = _KINDS.get(str(keys[0]), "instructions"), _name(value)
            # What is no object is still read, as the one text of a definition.
            field = "" if isinstance(value, dict) else "instructions" if kind == "instructions" else "description"
            definition = {field: value} if field else value
            if (key := (kind, dumps(definition))) not in examined:
                examined[key] = (examine(definition, kind), estimate_tokens(key[1].decode()), _effect(definition, kind))
            evidence, tokens, effect = examined[key]
            findings = [
                msgspec.structs.replace(found, pointer=found.pointer.removeprefix(f"/{field}")) if field else found
                for found in conclude(evidence, server, neighbours)
                if not mutes(target.gateway_name or target.name, name, found.rule)
            ]
            items.append(Item(keys, name, tokens, effect, findings))
            done()
        reports.append(ServerReport(target, items))
    return reports


def _effect(definition: Object, kind: Kind) -> Effect | None:
    return ToolEffect({**definition, "name": _name(definition)}).effect if kind == "tool" else None


def _name(definition: Any) -> str:
    name = definition.get("name") if isinstance(definition, dict) else None
    return name if isinstance(name, str) else ""


def _distinct_names(targets: Sequence[Target]) -> list[str]:
    names: dict[str, None] = {}
    for position, target in enumerate(targets, 1):
        name = target.name
        while name in names:
            name += f" (target {position})"
        names[name] = None
    return list(names)
