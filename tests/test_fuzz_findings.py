"""Inputs that benchmarks/fuzz.py found, reduced."""

import pytest

from gateway.pins.identity import identify
from gateway.scan.results.inspection import inspect


def test_a_key_that_is_only_a_colour_code_is_neutralised():
    found = inspect({"structuredContent": {"\x1b[31m": "a", "": "b"}})
    members = found.value["structuredContent"]
    assert found.neutralised
    assert list(members.values()) == ["a", "b"]
    assert "\x1b" not in "".join(members)


@pytest.mark.parametrize("url", ["http::1]:8/", "http:![a]b/"])
def test_a_url_with_stray_brackets_gets_a_name(url, tmp_path):
    assert identify(None, url=url, cwd=tmp_path).portable().name.startswith("server-")


@pytest.mark.parametrize("user", ["\ud800", "\0"], ids=["surrogate", "nul"])
def test_a_script_in_the_home_of_an_impossible_user_is_identified(user, tmp_path):
    target = identify(None, command=["python", f"~{user}/a.py"], cwd=tmp_path).target
    assert target.startswith("file:")
    assert target.endswith("a.py")
    assert target.isprintable()


def test_a_key_that_loses_its_colour_code_replaces_no_other():
    content = [{"type": "text", "text": "Done."}]
    found = inspect({"content": content, "con\x1b[0mtent": "a", "password": "Zx81kQp0Lm3v"})
    assert found.masked
    assert found.value["content"] == content
    assert len(found.value) == 3
