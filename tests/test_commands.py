"""What every command has in common."""

import os
from pathlib import Path

import click
import pytest

from gateway.cli.main import main
from tests.support.terminal import answer_at_terminal, gatepost

ROOT = Path(__file__).parents[1]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))


def commands(group=main, path=()):
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        yield " ".join((*path, name)), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


@pytest.mark.parametrize(("name", "command"), [pytest.param(*pair, id=pair[0]) for pair in commands()])
def test_help_has_an_example_and_the_manual_an_entry(name, command):
    assert f"gatepost {name}" in command.help.partition("Example")[2]
    assert f"gatepost {name}" in MANUAL or f"`{name}" in MANUAL


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("gatepost appr", "approvals"), ("gatepost log ve", "verify"), ("gatepost run --pol", "--policy")],
)
def test_shell_completion(typed, offered):
    asking = {"_GATEPOST_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert f"plain,{offered}" in gatepost(env=os.environ | asking).stdout.split()


def test_no_colour_at_a_terminal_that_asks_for_none(tmp_path):
    (tmp_path / "tools.json").write_text('[{"name": "get_time", "description": "Get the time."}]')
    shown = answer_at_terminal("scan", tmp_path / "tools.json", answers="")
    assert "1 tool" in shown
    assert "\x1b[1m" not in shown


def test_no_colour_without_a_terminal():
    assert "\x1b" not in gatepost("demo", env=os.environ | {"TERM": "xterm-256color"}).stdout
