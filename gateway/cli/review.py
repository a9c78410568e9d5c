"""`gatepost review`."""

import click
from rich.text import Text

from gateway.cli.output import ask, console, json_option, print_json, require_terminal
from gateway.cli.state import State, os_user, with_state
from gateway.effect import EFFECTS
from gateway.pins.review import Item, Reviewer, decide, grouped, waiting
from gateway.text import visible

_STYLES = {"same": "", "removed": "red", "added": "green", "block": "bold red", "warn": "yellow", "note": "dim"}


@click.command()
@click.argument("server", required=False)
@click.option("--all", "everything", is_flag=True, help="Also what was pinned without review, rejected or revoked.")
@json_option
@with_state
async def review(state: State, server: str | None, everything: bool, as_json: bool) -> None:
    """Accept or reject new, changed and flagged definitions.

    Answer y to accept, n to reject, s to decide later, or e to correct a tool's effect first.
    With --json, list what waits and ask nothing.

    \b
    Example:
      gatepost review server-filesystem
    """
    if not as_json:
        require_terminal("review", "List what waits with --json, or accept a lock file with `gatepost pins import`.")
    items = await waiting(state.store, [server] if server else [], everything=everything)
    if as_json:
        print_json([item.to_json() for item in items])
        return
    if not items:
        click.echo("Nothing waits for review.")
    groups = grouped(items)
    for number, group in enumerate(groups, 1):
        _print(Text(f"\n{number} of {len(groups)}: {group[0].reason}", "bold"))
        _show(group)
        while (answer := _ask(group)) == "e":
            group = [_correct(item) for item in group]
        if answer != "s":
            await decide(state.store, state.audit, group, Reviewer(os_user(), "terminal"), accept=answer == "y")
        click.echo({"y": "Accepted.", "n": "Rejected. `gatepost review --all` asks again.", "s": "Skipped."}[answer])


def _print(text: Text) -> None:
    console().print(text, soft_wrap=True)


def _title(item: Item) -> str:
    pin = item.pin
    what = "instructions" if pin.kind == "instructions" else f"{pin.kind} {pin.name}"
    return visible(f"{pin.server.name}: {what}")


def _show(group: list[Item]) -> None:
    """The same edit can sit among different words, so each distinct view is shown, under the names that it covers."""
    views: dict[str, tuple[Text, list[Item]]] = {}
    for item in group:
        view = _view(item)
        views.setdefault(view.plain, (view, []))[1].append(item)
    for target in dict.fromkeys(item.pin.server.target for item in group):
        _print(Text(f"From {visible(target)}", "dim"))
    for view, items in views.values():
        for item in items:
            effect = f" (effect: {item.effect})" if item.effect else ""
            _print(Text.assemble((_title(item), "bold"), effect))
        _print(view)


def _view(item: Item) -> Text:
    """The diff, each finding under the value that it is about."""
    findings: dict[str, list[Text]] = {}
    for finding in item.pin.findings:
        line = f"    ! {finding['severity']} {finding['rule']} at {finding['pointer']}: {finding['message']}"
        line += f' "{finding["excerpt"]}"' if finding["excerpt"] else ""
        findings.setdefault(finding["pointer"], []).append(Text(visible(line), _STYLES[finding["severity"]]))
    lines = []
    for change in item.changes:
        spans = [(text, _STYLES[op]) for op, text in change.marked()]
        lines.append(Text.assemble((f"  {visible(change.pointer)}: ", "cyan"), *spans))
        lines += findings.pop(change.pointer, [])
    return Text("\n").join(lines + [line for elsewhere in findings.values() for line in elsewhere])


def _ask(group: list[Item]) -> str:
    question = "Accept?" if len(group) == 1 else f"Accept all {len(group)}?"
    if group[0].effect:
        return ask(f"{question} (s: skip, e: correct the effect)", "ynse")
    return ask(f"{question} (s: skip)", "yns")


def _correct(item: Item) -> Item:
    answer = ask(f"{_title(item)} is (r)ead, (w)rite or (d)estructive? n keeps {item.effect}.", "rwdn")
    return next((item.corrected(effect) for effect in EFFECTS if effect[0] == answer), item)
