from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.policy import CallFacts, Decision, load_policy
from gateway.policy.globs import Globs, encode_name


def call(tool="edit", effect="write", *, server="files", principal="ci", groups=(), reviewed=False):
    return CallFacts(server, tool, effect, principal, frozenset(groups), reviewed, {})


@pytest.mark.parametrize(
    ("preset", "effect", "reviewed", "expected"),
    [
        ("default", "read", False, ("allow", "default:read", False)),
        ("default", "write", True, ("confirm", "default:write", True)),
        ("default", "destructive", False, ("confirm", "default:destructive", True)),
        ("monitor", "write", False, ("confirm", "default:write", True)),
        ("strict", "read", True, ("allow", "strict:read", False)),
        ("strict", "read", False, ("confirm", "strict:unreviewed", False)),
        ("strict", "write", False, ("confirm", "strict:write", False)),
        ("strict", "destructive", True, ("confirm", "strict:destructive", False)),
    ],
)
def test_presets(preset, effect, reviewed, expected):
    decision = load_policy(preset).decide(call(effect=effect, reviewed=reviewed))
    assert (decision.action, decision.rule, decision.grantable) == expected


def test_first_matching_rule_wins_and_every_condition_must_hold(load):
    policy = load("""rules:
      - {match: {server: files, tool: [edit, "write_*"], principal: ci}, action: allow}
      - {match: {group: "ops-?", effect: [write, destructive]}, action: confirm, approvers: dba, reason: it is live}
      - {match: {server: files}, action: deny}
    """)
    assert policy.decide(call("write_file", groups=["ops-1"])).rule == "team.yaml:2"
    assert policy.decide(call(principal="other", groups=["dev", "ops-1"])) == Decision(
        "confirm", "team.yaml:3", "it is live", grantable=False, approvers="dba"
    )
    assert policy.decide(call("rewrite_file")).rule == "team.yaml:4"
    assert policy.decide(call(server="git")).rule == "default:write"


def test_other_letter_case_only_tightens(load):
    policy = load("""rules:
      - {match: {tool: "Delete_*"}, action: deny}
      - {match: {tool: write_file}, action: allow}
      - {match: {tool: [push, send]}, action: confirm}
      - {match: {tool: PUSH}, action: deny}
      - {match: {tool: [SEND, delete_x]}, action: allow}
    """)
    expected = {"delete_x": "deny", "write_file": "allow", "Write_File": "confirm", "PUSH": "deny", "SEND": "confirm"}
    assert {tool: policy.decide(call(tool)).action for tool in expected} == expected


def test_a_deny_saved_with_decomposed_accents_holds(load):
    assert load("rules: [{match: {tool: lo\u0308schen}, action: deny}]").decide(call("Löschen")).action == "deny"


def test_other_letter_case_does_not_get_round_approvers(load):
    policy = load("rules: [{match: {tool: push}, action: confirm}, {action: confirm, approvers: ops}]")
    assert policy.decide(call("push")).approvers is None
    assert policy.decide(call("Push")).approvers == "ops"


@pytest.mark.parametrize("suffix", ["\n", "\ud800", "\0", "😀", "a" * 1_000_000], ids=lambda text: ascii(text[:2]))
def test_odd_names_do_not_dodge_a_deny(load, suffix):
    policy = load('rules: [{match: {tool: ["*a*a*a*a*a*a*b", "delete*"]}, action: deny}]')
    assert policy.decide(call("delete" + suffix)).action == "deny"
    assert policy.decide(call("keep" + suffix)).action == "confirm"


def test_a_files_own_confirm_is_not_grantable(load):
    policy = load("calls: {read: confirm, unreviewed: confirm}")
    assert not policy.decide(call(effect="read", reviewed=True)).grantable
    assert not policy.decide(call(reviewed=False)).grantable
    assert policy.decide(call(reviewed=True)).grantable
    assert not load("approvals: {grants: no}").decide(call()).grantable


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.text("a.*?é\n+", max_size=5), max_size=3), st.text("a.?é\n+\ud800", max_size=5))
def test_globs_agree_with_fnmatch(globs, name):
    assert Globs(globs).matches(encode_name(name)) == any(fnmatchcase(name, glob) for glob in globs)
