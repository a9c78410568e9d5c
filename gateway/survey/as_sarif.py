"""The report as SARIF 2.1.0, for code scanning."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from gateway.clients import Keys
from gateway.protocol.codec import Object, dumps
from gateway.scan import Finding
from gateway.survey.report import ServerReport
from gateway.survey.targets import Target
from gateway.text import shorten, visible

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"block": "error", "warn": "warning", "note": "note"}
# In a SARIF message, brackets make a link and braces a placeholder.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render_sarif(reports: Sequence[ServerReport]) -> Object:
    rules: dict[str, Object] = {}
    results, failures = [], []
    seen: Counter[str] = Counter()
    for report in reports:
        target = report.target
        uri = _uri(target.path) if target.path else None
        if target.error:
            message = _message(f"{target.name}: {target.error}")
            failures.append({"level": "error", "message": message, "locations": [_location(target, uri, (), "")]})
        for item in report.items:
            for finding in item.findings:
                rules.setdefault(finding.rule, _rule(finding))
                # No line, index or excerpt: an alert stays the same one when its file is edited.
                place = (uri, target.name, item.keys[0], item.name, finding.rule, finding.pointer)
                digest = hashlib.sha256(dumps(place)).hexdigest()[:32]
                seen[digest] += 1
                subject = shorten(f"{target.name}, {item.label}", 200)
                found = f' Found: "{finding.excerpt}"' if finding.excerpt else ""
                results.append(
                    {
                        "ruleId": finding.rule,
                        "level": _LEVELS[finding.severity],
                        "message": _message(f"{subject}: {finding.message}{found}"),
                        "locations": [_location(target, uri, item.keys, item.pointer_in_listing(finding))],
                        "partialFingerprints": {"gatepost/v1": f"{digest}:{seen[digest]}"},
                    }
                )
    driver = {"name": "gatepost", "version": version("gatepost"), "rules": [rules[key] for key in sorted(rules)]}
    invocation = {"executionSuccessful": not failures, "toolExecutionNotifications": failures}
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(finding: Finding) -> Object:
    named = {
        "id": finding.rule,
        "name": finding.rule.title().replace("-", ""),
        "shortDescription": {"text": finding.rule.replace("-", " ").capitalize()},
    }
    if not finding.owasp:  # advice on design, whose message is about one tool
        explained = {"text": f"Gatepost's docs/lint.md explains `{finding.rule}`."}
        return {**named, "fullDescription": explained, "help": explained, "properties": {"tags": ["maintainability"]}}
    return {
        **named,
        "fullDescription": _message(finding.message),
        "help": {"text": f"Read the definition. Gatepost's docs/scanner.md explains `{finding.rule}` and muting it."},
        "properties": {"tags": ["security", f"external/owasp-mcp/{finding.owasp}"], "owasp": finding.owasp},
    }


def _message(text: str) -> Object:
    return {"text": visible(text).translate(_ESCAPES)}


def _location(target: Target, uri: str | None, keys: Keys, pointer: str) -> Object:
    location: Object = {"logicalLocations": [{"fullyQualifiedName": visible(target.name + pointer)}]}
    if uri:
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}, "region": {"startLine": target.line(keys)}}
    return location


def _uri(path: Path) -> str:
    """Relative to the working folder where it can be, as code scanning wants it."""
    path = Path(os.path.abspath(path))
    if not path.is_relative_to(Path.cwd()):
        return path.as_uri()
    return quote(os.fsencode(path.relative_to(Path.cwd()).as_posix()))
