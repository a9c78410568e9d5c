"""The report for people. Each piece of outside text stays on its own, indented line."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from gateway.survey.failures import explanation
from gateway.survey.report import ServerReport
from gateway.text import shorten, visible

_COLOURS = {"block": "red", "warn": "yellow", "note": "cyan", "error": "red"}
_NEXT_STEPS = {
    "block": "Do not install a server with a blocked definition until you have read it. Behind `gatepost run` it is"
    " withheld until `gatepost review` accepts it.",
    "warn": "Read what is warned of: `gatepost run` lets it through. If it is harmless, list its rule under"
    " scanner.mute in a policy and pass --policy.",
}


def render_text(reports: Sequence[ServerReport]) -> str:
    """With colour codes, which `click.echo` drops unless it writes to a terminal."""
    lines = [line for report in reports for line in _server(report)]
    verdicts = Counter[str](item.verdict for report in reports for item in report.items)
    failed = sum(bool(report.target.error) for report in reports)
    summary = (
        f"{_count(len(reports) - failed, 'server')}, {_count(sum(len(report.tools) for report in reports), 'tool')}:"
        f" {verdicts['block']:,} blocked, {verdicts['warn']:,} with a warning."
    )
    if failed:
        summary += f" {_count(failed, 'target')} could not be scanned in full."
    return "\n".join(
        [*lines, "", click.style(summary, bold=True), *(step for key, step in _NEXT_STEPS.items() if verdicts[key])]
    )


def render_advice(reports: Sequence[ServerReport]) -> str:
    """Every tool, the costliest first."""
    lines = [line for report in reports for line in _server(report, by_cost=True)]
    found = Counter(finding.severity for report in reports for item in report.items for finding in item.findings)
    summary = (
        f"Total: {_count(sum(len(report.tools) for report in reports), 'tool')},"
        f" about {_count(sum(report.tokens for report in reports), 'token')};"
        f" {_count(found['warn'], 'warning')}, {_count(found['note'], 'note')}."
    )
    return "\n".join([*lines, "", click.style(summary, bold=True)])


def _server(report: ServerReport, *, by_cost: bool = False) -> Iterator[str]:
    target = report.target
    heading = click.style(_plain(target.name), bold=True) + (f" ({visible(str(target.path))})" if target.path else "")
    if report.items or not target.error:
        heading += f": {_count(len(report.tools), 'tool')}, about {_count(report.tokens, 'token')}"
    flagged = [item for item in report.items if item.findings]
    yield heading + ("" if flagged or target.error else ", nothing found")
    if target.error:
        yield f"  {_tag('error')} {visible(target.error)}"
        yield from (f"        {visible(line)}" for line in explanation(target.folder, target.stderr))
    for item in sorted(report.items, key=lambda item: (item.is_tool, -item.tokens)) if by_cost else flagged:
        yield f"  {_plain(item.label)}" + (f": {_count(item.tokens, 'token')}" if by_cost and item.is_tool else "")
        for finding in item.findings:
            where = f" at {_plain(finding.pointer)}" if finding.pointer else ""
            yield f"    {_tag(finding.severity)} {finding.rule}{where}: {visible(finding.message)}"
            if finding.excerpt:
                yield f"          > {visible(finding.excerpt)}"


def _tag(word: str) -> str:
    return click.style(f"{word:5}", fg=_COLOURS[word], bold=True)


def _plain(text: str) -> str:
    return visible(shorten(text, 160))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
