"""The policy that hides what nobody calls."""

import json

from gateway.errors import GatepostError
from gateway.policy.names import plain_glob, plain_name
from gateway.surface.stats.report import Report
from gateway.text import caseless

_ENOUGH_CALLS, _ENOUGH_DAYS = 100, 6


def suggest(report: Report) -> tuple[str, list[str]]:
    """The policy's text, and what its reader should know first."""
    if not report.calls:
        raise GatepostError(
            "The log has no tool calls in this period, so every tool would be hidden."
            " Use your client for a week, or widen --since, --until or --server."
        )
    warnings, rules = [], []
    basis = f"Calls: {report.calls:,}. Days: {report.days_logged:.1f}."
    if report.calls < _ENOUGH_CALLS or report.days_logged < _ENOUGH_DAYS:
        warnings.append(f"The log is short, so this may hide tools that you need. {basis}")
    # A rule that tightens also matches in another case.
    used = {(caseless(tool.server), caseless(tool.tool)) for tool in report.used}
    for server, names in report.unused.items():
        safe = [
            name for name in names if _exact(server) and _exact(name) and (caseless(server), caseless(name)) not in used
        ]
        if safe:
            rules.append(f"  - {{match: {{server: {_quoted(server)}, tool: {_quoted(safe)}}}, action: hide}}")
        warnings += [
            f"{_quoted(name)} of {_quoted(server)} is unused but stays visible: no rule can name it alone."
            for name in sorted({*names} - {*safe})
        ]
    comments = [f"# {line}" for line in (f"Hides the tools that were never called. {basis}", *warnings)]
    return "\n".join([*comments, "extends: default", "visibility:" if rules else "visibility: []", *rules]), warnings


def _exact(name: str) -> bool:
    """Globs have no escapes, and a name that the log spelled out or cut is not the real one."""
    try:
        plain_glob(plain_name(name))
    except ValueError:
        return False
    return not any(mark in name for mark in ("*", "?", "<U+"))


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
