import json
import subprocess
import sys
from decimal import Decimal

import pytest

from gateway.errors import GatepostError
from gateway.policy import CallFacts
from gateway.policy.places import Ambiguous, host, under


def facts(arguments, tool="write", local=False):
    return CallFacts("files", tool, "write", "user", frozenset({"staff"}), True, arguments, local)


def rule(when, action="allow"):
    return f"- {{match: {{tool: write}}, when: {json.dumps(when)}, action: {action}}}\n"


def answer(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except Ambiguous:
        return None


@pytest.mark.parametrize(
    ("expected", "paths"),
    [
        (
            True,
            ["/srv/a", "/srv/a/", "/srv//a/./x", "/srv/b/../a/x", "file:///srv/%61/x", "/srv/a/5%25 é", "/srv/a/x\\y"],
        ),
        (False, ["/srv/ab", "/srv/a/../b", "/srv", "file:///srv/a/%2e%2e/b", "FILE://localhost/etc"]),
        (None, ["/srv/a/%2e%2e/b", "/srv/a/%252e%252e/b", "/srv/a/..\\b", "/SRV/a/x", "/srv/a/.. ", "/srv/a/x%00"]),
        (
            None,
            [
                "",
                "x",
                "~/x",
                "//srv/a/x",
                "file://other/srv/a",
                "file:///srv/a/x#/../..",
                "C:\\srv\\a",
                "/" + "a" * 5000,
            ],
        ),
    ],
)
def test_under(expected, paths):
    assert {path: answer(under, path, "/srv/a", local=False) for path in paths} == dict.fromkeys(paths, expected)


def test_under_on_windows_paths():
    cases = {
        "c:/WORK/x.txt": True,
        "file:///C:/work/x": True,
        "C:\\work\\..\\x": False,
        "D:\\work\\x": False,
        "C:\\work.\\x": None,
        "C:\\WORK~1\\x": None,
        "C:\\work::$INDEX_ALLOCATION\\x": None,
    }
    assert {path: answer(under, path, "C:\\work", local=False) for path in cases} == cases


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")
def test_links_are_followed_for_a_local_server(tmp_path, load):
    inside, outside = tmp_path / "in", tmp_path / "out"
    inside.mkdir()
    outside.mkdir()
    (inside / "link").symlink_to(outside)
    (tmp_path / "alias").symlink_to(inside)
    cases = {"in/link/x": False, "alias/x": True, "in/link": None, "in/link/../x": None}
    assert {path: answer(under, f"{tmp_path}/{path}", str(inside), local=True) for path in cases} == cases
    policy = load("rules:\n" + rule(f'under(args.path, "{inside}")'))
    arguments = {"path": f"{inside}/link/x"}
    assert [policy.decide(facts(arguments, local=local)).action for local in (True, False)] == ["confirm", "allow"]


def test_host():
    cases = {
        "HTTPS://Good.Example.:8443/a?b@c": "good.example",
        "https://good.example:x@evil.example/": "evil.example",
        "https://evil.example#@good.example": "evil.example",
        "http://[::FFFF:10.0.0.1]/": "10.0.0.1",
    }
    unclear = ["https://a\\@b/", "https://a@b@c/", "good.example", "http://%67.example", "http://0x7f.1", "http://1"]
    cases |= dict.fromkeys([*unclear, "http://a\t.b", "http://faß.example", "http://a..", "http:///a"])
    assert {url: answer(host, url) for url in cases} == cases


@pytest.mark.parametrize(
    ("when", "arguments"),
    [
        (
            'caller.name == "user" && "staff" in caller.groups && server == "files" && tool == effect',
            {},
        ),
        ("args.n > 5 && args.d < 2 && args.huge > 1e308", {"n": 2**70, "d": Decimal("1.5"), "huge": 10**400}),
        ('args.a.endsWith(".key") && args.b[0].size() == 2', {"a": "x\0.key", "b": ["\ud800x"], "\udc00": None}),
        ('!args.a.matches("^(a+)+$")', {"a": "a" * 100_000 + "!"}),
        ('host(args.url) == "a.example"', {"url": "https://A.example/"}),
    ],
)
def test_a_true_condition_lets_its_rule_decide(load, when, arguments):
    assert load("rules:\n" + rule(when)).decide(facts(arguments)).action == "allow"


def test_the_cache_keeps_no_answer_that_depends_on_arguments(load):
    policy = load("rules:\n" + rule("args.n > 5", "deny") + rule("args.n > 1"))
    assert [policy.decide(facts({"n": n})).rule for n in (9, 3, 0)] == ["team.yaml:2", "team.yaml:3", "default:write"]


@pytest.mark.parametrize(("action", "expected"), [("allow", "confirm"), ("confirm", "confirm"), ("deny", "deny")])
@pytest.mark.parametrize(
    "when", ["args.absent", "args.a", "args.a > 1", "args[args.a]", 'under(args.a, "/a")', "args.many.all(n, n > 0)"]
)
def test_an_error_ends_the_search_and_quotes_no_argument(load, when, action, expected):
    policy = load("rules:\n" + rule(when, action) + "- action: allow")
    decision = policy.decide(facts({"a": "hunter2", "many": [1] * 20_000}))
    assert (decision.action, decision.rule, decision.grantable) == (expected, "team.yaml:2", False)
    assert "could not be checked" in decision.reason
    assert "hunter2" not in decision.reason


def test_a_denial_in_another_case_still_needs_its_condition(load):
    policy = load("rules:\n" + rule("args.n > 5", "deny") + "- action: allow")
    assert [policy.decide(facts({"n": n}, "Write")).action for n in (9, 0)] == ["deny", "allow"]


@pytest.mark.parametrize("when", ["args.a ==", "arg.a", "caller.nme == 'a'", "under(args.a)", "1 + 1"])
def test_a_bad_condition_is_found_at_load(load, when):
    with pytest.raises(GatepostError, match=r"team\.yaml:3: rules\.when"):
        load(f"rules:\n- action: allow\n  when: {when}")


def test_a_condition_is_part_of_the_hash(load):
    assert load("rules:\n" + rule("args.a")).digest != load("rules:\n" + rule("args.b")).digest


def test_cel_is_not_loaded_without_a_condition():
    code = "import sys, gateway.policy as p; p.load_policy('strict'); assert 'cel_expr_python' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
