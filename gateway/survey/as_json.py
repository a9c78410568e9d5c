"""The report for programs."""

from collections.abc import Sequence

import msgspec

from gateway.protocol.codec import Object
from gateway.scan import Finding
from gateway.survey.report import ServerReport


def render_json(reports: Sequence[ServerReport]) -> Object:
    return {"servers": [_server(report) for report in reports]}


def _finding(finding: Finding) -> Object:
    return {key: value for key, value in msgspec.structs.asdict(finding).items() if value or key != "owasp"}


def _server(report: ServerReport) -> Object:
    target = report.target
    return {
        "name": target.name,
        **({"file": str(target.path)} if target.path else {}),
        **({"error": target.error} if target.error else {}),
        **({"folder": target.folder, "stderr": target.stderr} if target.error and target.folder else {}),
        "tokens": report.tokens,
        "findings": [
            {**_finding(finding), "pointer": item.pointer_in_listing(finding)}
            for item in report.items
            if not item.is_tool
            for finding in item.findings
        ],
        "tools": [
            {
                "name": tool.name,
                "verdict": tool.verdict,
                "effect": tool.effect,
                "tokens": tool.tokens,
                "findings": [_finding(finding) for finding in tool.findings],
            }
            for tool in report.tools
        ],
    }
