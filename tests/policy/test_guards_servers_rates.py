import asyncio
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from gateway.errors import GatepostError
from gateway.policy import CallFacts, SandboxSettings, rates
from gateway.store import open_store

SEND = CallFacts("mail", "send", "write", "user", frozenset(), True, {})


def test_lists_of_entries_add_to_the_extended_ones(load, tmp_path):
    entries = (
        "guards: {{off: [{{guard: '*', server: {0}, tool: t}}]}}\n"
        "scanner: {{mute: [{{rule: r, server: {0}, tool: t}}]}}\n"
        "servers: [{{name: 's*', refuse: {1}, sandbox: {{read: [~/{0}], write: {0}}}}}]\n"
        "rates: [{{calls: 1, per: 1s}}]\n"
    )
    load(entries.format("a", "roots"), "base.yaml")
    policy = load("extends: ../base.yaml\n" + entries.format("b", "sampling"), "sub/team.yaml")
    assert [policy.guards.is_off("schema", server, "t") for server in "abc"] == [True, True, False]
    assert [policy.scanner.mutes(server, "t", "r") for server in "abc"] == [True, True, False]
    assert not policy.guards.is_off("own-state", "a", "t")
    assert policy.refused_requests("S1") == {"roots", "sampling"}
    assert policy.sandbox_for("s1") == SandboxSettings((Path.home() / "b",), (tmp_path / "sub/b",))
    assert (policy.sandbox_for("x"), policy.refused_requests("x")) == (None, set())
    assert [rate.rule for rate in policy.rates_for(SEND)] == ["rate:team.yaml:5", "rate:base.yaml:4"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("guards: {refuse: [shema]}", 'Did you mean "schema"'),
        ("guards: {off: [{guard: shema}]}", 'Did you mean "schema"'),
        ("guards: {off: [{guard: own-state}]}", "can't be switched off"),
        ("servers: [{name: a, sandbox: {env: [A=1]}}]", "not a variable's name"),
        ("rates: [{calls: 0, per: 1s}]", "zero"),
    ],
)
def test_mistakes_are_load_errors(load, text, message):
    with pytest.raises(GatepostError, match=f"team.yaml:1: .*{message}"):
        load(text)


async def test_connections_share_a_count_for_each_caller_and_tool(load, store, home):
    policy = load("rates: [{match: {server: mail}, calls: 5, per: 1h}]")
    limits = policy.rates_for(SEND)
    with closing(open_store(home)) as other:
        answers = await asyncio.gather(*(rates.take(one, limits, SEND, "a") for one in [store, other] * 6))
    assert answers.count(None) == 5
    assert await rates.take(store, limits, SEND, "b") is None
    assert await rates.take(store, limits, replace(SEND, tool="\ud800"), "a") is None
    assert policy.rates_for(replace(SEND, server="files")) == ()


async def test_the_window_slides_and_old_rows_go(load, store, monkeypatch):
    limits = load("rates: [{calls: 2, per: 100s}, {calls: 3, per: 200s}]").rates_for(SEND)

    async def take_at(now):
        monkeypatch.setattr(rates, "time", SimpleNamespace(time=lambda: now))
        refusal = await rates.take(store, limits, SEND, "a")
        return refusal and (refusal.action, refusal.reason.partition("again in ")[2])

    answers = [await take_at(now) for now in (0, 50, 60, 100, 160, 1000)]
    assert answers == [None, None, ("deny", "40 s"), None, ("deny", "40 s"), None]
    assert await store.read(lambda tx: tx.execute("SELECT COUNT(*) FROM rate_uses").fetchone()[0]) == 2
