"""The official suite passes through the gateway, with auth, pins and scanner on."""

import pytest

from tests.conformance.suite import run_suite, scored_scenarios
from tests.real.processes import call_isolated
from tests.support.terminal import gatepost
from tests.support.third_party import recent_node

UNSCORED = {
    "2025-11-25": ["json-schema-2020-12", "server-session-lifecycle"],
    "2026-07-28": ["json-schema-2020-12", "http-header-validation", "http-custom-header-server-validation"],
}


def faults(checks):
    """Warnings count, since the fixture alone gets none. So does a scenario in which nothing was checked."""
    found = [
        f"{check['id']}: {check.get('errorMessage') or check.get('details')}"
        for check in checks
        if check["status"] in ("FAILURE", "WARNING")
    ]
    return found or ([] if any(check["status"] == "SUCCESS" for check in checks) else ["no check passed"])


@pytest.mark.parametrize("route", ["direct", "stdio", "http"])
@pytest.mark.parametrize(("revision", "count"), [("2025-11-25", 30), ("2026-07-28", 37)])
def test_every_scenario_passes(revision, count, route, tmp_path):
    """The direct route tells a fault of the fixture from one of the gateway."""
    recent_node()
    scored = scored_scenarios(revision)
    assert len(scored) == count

    results = call_isolated(run_suite, tmp_path, route, revision)

    failed = [f"{name}: {fault}" for name in scored + UNSCORED[revision] for fault in faults(results.get(name, []))]
    assert not failed, "\n".join(failed)
    if route != "direct":
        assert "test_simple_text" in gatepost("pins", "list", "--json").stdout
        assert "test_simple_text" in gatepost("log", "export", "--format", "jsonl").stdout
        gatepost("log", "verify")
