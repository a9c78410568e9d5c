import json

import pytest

from gateway.surface.search import ToolIndex, render

SCHEMA = {
    "properties": {"path": {"type": "string"}, "mode": {"enum": ["soft", "hard"]}, "why": {"type": "string"}},
    "required": ["path", "mode"],
}
TOOLS = [
    {"name": "disk__deleteFile", "description": "Delete a file. " + "It is gone. " * 40, "inputSchema": SCHEMA},
    {"name": "sky__get_forecast", "description": "Get the weather for a city."},
    {"name": "bazi", "description": "根据八字获取公历"},
    {"name": "odd\ud800", "description": 7, "inputSchema": {"properties": {"a": None}, "required": [[], "a"]}},
]


@pytest.mark.parametrize(
    ("query", "position"),
    [("erasing documents", 0), ("明天会下雨吗", 1), ("八字", 2), (" `GET_FORECAST` ", 1), ("odd\ud800", 3)],
)
def test_finds_by_synonym_language_and_name(query, position):
    assert ToolIndex(TOOLS).find(query)[0] is TOOLS[position]


@pytest.mark.parametrize("noise", ['"', "NOT", "NEAR(", "name:", "*", "\0", "\ud800"])
def test_a_query_is_never_syntax(noise):
    assert ToolIndex(TOOLS[:2]).find(f"{noise} weather {noise}") == [TOOLS[1]]


@pytest.mark.parametrize(("query", "position"), [("hurricane", 1), ("songs by a guitarist", 4), ("surgeon", 5)])
def test_finds_by_meaning_without_a_shared_word(query, position):
    tools = [*TOOLS, {"name": "list_albums"}, {"name": "find_clinic"}]
    assert ToolIndex(tools).find(query)[0] is tools[position]


@pytest.mark.parametrize(("query", "name"), [("music", "getplaylisttracks"), ("医生", "find_clinic")])
def test_finds_by_meaning_through_joined_words_and_from_chinese(query, name):
    tools = [*TOOLS, {"name": name}]
    assert ToolIndex(tools).find(query)[0]["name"] == name


@pytest.mark.parametrize(
    ("query", "name"),
    [("which invoices do I have", "list"), ("I need an invoice", "create"), ("take down that invoice", "delete")],
)
def test_phrasing_picks_the_action(query, name):
    tools = [{"name": f"{action}_invoice"} for action in ("update", "list", "create", "delete")]
    assert ToolIndex(tools).find(query)[0]["name"] == f"{name}_invoice"


@pytest.mark.parametrize("query", ["qzxv", "senator", "what is it"])
def test_an_unrelated_query_finds_nothing(query):
    assert ToolIndex(TOOLS).find(query) == []


def test_a_whole_name_ranks_before_a_prefixed_one():
    tools = [{"name": "a__it"}, {"name": "it"}]
    assert ToolIndex(tools).find("it") == tools[::-1]


def test_an_outline_says_how_to_call_and_that_it_is_abridged():
    lines = render(TOOLS, "anything").splitlines()
    assert lines[0].startswith('gatepost_change: disk__deleteFile(path:string, mode:"soft"|"hard", why?:string)')
    assert lines[0].endswith("…")
    assert lines[1].startswith("gatepost_read: sky__get_forecast()")
    assert "odd<U+D800>(a:…)" in lines[3]
    assert "whole definition" in lines[4]


def test_a_name_gives_the_whole_definition():
    assert json.loads(render(TOOLS[:1], "disk__deleteFile").split(" ", 1)[1]) == TOOLS[0]


def test_no_match_suggests_what_to_try():
    assert "Try other keywords" in render(ToolIndex([]).find("zebra"), "zebra")
