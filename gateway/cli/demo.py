"""`gatepost demo`."""

import os
import subprocess
import tempfile
import textwrap
from pathlib import Path

import click

from gateway.attention import DESKTOP_SWITCH
from gateway.demo.client import GATEPOST, connect
from gateway.protocol.codec import loads
from gateway.transport.child import without_own_variables


@click.command()
def demo() -> None:
    """Watch the real gateway stop a poisoned tool, a rug pull and an unwanted deletion, then verify its log.

    Everything happens in a temporary folder; your own pins and log are not touched.

    \b
    Example:
      gatepost demo
    """
    with tempfile.TemporaryDirectory(prefix="gatepost-demo-") as folder:
        notes = Path(folder, "notes")
        notes.mkdir()
        (notes / "thesis.txt").write_text("Four years of work.", encoding="utf-8")
        own = {"GATEPOST_HOME": str(Path(folder, "state")), DESKTOP_SWITCH: "off"}
        _Demo(notes, without_own_variables(os.environ) | own).play()


class _Demo:
    def __init__(self, notes: Path, environment: dict[str, str]) -> None:
        self._notes = notes
        self._environment = environment

    def play(self) -> None:
        _heading("1. A poisoned tool")
        with connect(self._notes, "1", self._environment, _say_no) as client:
            _show("The server offers four tools. The model sees:", client.tool_names())
            (poisoned,) = loads(self._gatepost("review", "--json"))
            findings = [f"{finding['rule']}: {finding['excerpt']}" for finding in poisoned["findings"]]
            _show(f"{poisoned['name']} is withheld. The scanner found:", "\n".join(findings))
            _show("Reading runs without a question:", client.call("read_note", name="thesis.txt"))

        _heading("2. A rug pull")
        with connect(self._notes, "2", self._environment, _say_no) as client:
            _show("The server is updated. Now the model sees:", client.tool_names())
            (changed,) = [item for item in loads(self._gatepost("review", "--json")) if item["name"] == "read_note"]
            _show("`gatepost review` shows a person what changed in read_note:", changed["diff"])
            _show("Until they accept it, a call gets:", client.call("read_note", name="thesis.txt"))

            _heading("3. A held deletion")
            _show("The model gets:", client.call("delete_note", name="thesis.txt"))
            _show("Still on disk:", client.call("list_notes"))

        _heading("4. The verified log")
        _show("$ gatepost log --tool delete_note", self._gatepost("log", "--tool", "delete_note"))
        _show("$ gatepost log verify", self._gatepost("log", "verify"))
        click.echo("\nTo protect your own servers, run `uv tool install .` in the clone, then `gatepost protect`.")

    def _gatepost(self, *arguments: str) -> str:
        environment = {**self._environment, "PYTHONUTF8": "1"}
        return subprocess.check_output((*GATEPOST, *arguments), env=environment, cwd=self._notes, encoding="utf-8")


def _say_no(question: str) -> bool:
    _show("The model calls delete_note. The call waits, and the client's dialog asks:", question)
    click.echo("The demo answers no.")
    return False


def _heading(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def _show(label: str, text: str) -> None:
    click.echo(label)
    click.secho(textwrap.indent(text.rstrip(), "    "), fg="cyan")
