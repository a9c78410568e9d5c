"""The `gatepost` command. A subcommand's module is imported only when it runs, to keep the wrapper's start short."""

# ruff: noqa: E402

import sys

# Ctrl-C can come during the imports below, before click is there to catch it.
sys.excepthook = lambda kind, *rest: None if kind is KeyboardInterrupt else sys.__excepthook__(kind, *rest)

import gc
import importlib
import io
import os
from typing import Any

import click
from click.shell_completion import CompletionItem

from gateway.errors import GatepostError
from gateway.text import visible

# name: (module in this package, which has a command of that name; summary for --help)
COMMANDS = {
    "demo": ("demo", "Watch Gatepost stop three attacks, in a throwaway folder."),
    "run": ("run", "Protect one server: put this before its command."),
    "protect": ("protect", "Put every server in your clients' configs behind Gatepost."),
    "unprotect": ("protect", "Undo `protect`."),
    "doctor": ("doctor", "Check each configured server, the store and the sandbox."),
    "console": ("console", "Open the web console for this machine's wrappers."),
    "serve": ("serve", "Run the HTTP gateway in front of one or more servers."),
    "scan": ("scan", "Look for poisoned tools in listings, configs and live servers."),
    "review": ("review", "Accept or reject new, changed and flagged definitions."),
    "pins": ("pins", "List, export, import and revoke accepted definitions."),
    "approvals": ("approvals", "List the calls that wait for a person."),
    "approve": ("approvals", "Look at a waiting call and let it run."),
    "deny": ("approvals", "Refuse a waiting call."),
    "grants": ("grants", "List and revoke timed grants."),
    "policy": ("policy", "Check a policy, replay the log against it, explain a decision."),
    "log": ("log", "Read, export and verify the audit log."),
    "lint": ("lint", "Show what a server's tools cost, and how to make them easier to use."),
    "stats": ("stats", "Show which tools are used, which fail, and which only cost tokens."),
    "store": ("store", "Back up, restore, or move the store to PostgreSQL."),
    "keys": ("keys", "Create, show and rotate the keys."),
    "token": ("token", "Create, list and revoke tokens for the HTTP gateway."),
    "login": ("login", "Sign in to a remote server that uses OAuth."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        gc.disable()  # importing makes many objects and no garbage
        try:
            module = importlib.import_module(f"gateway.cli.{COMMANDS[cmd_name][0]}")
        finally:
            gc.freeze()
            gc.enable()
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """From the table, since importing every command would make each Tab take a second."""
        names = [
            CompletionItem(name, help=summary) for name, (_, summary) in COMMANDS.items() if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # a pipe or file gets a code page that lacks most letters
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        try:
            return super().invoke(ctx)
        except GatepostError as error:
            click.echo("gatepost: " + visible(str(error), keep="\n"), err=True)
            sys.exit(2)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gatepost")
def main() -> None:
    """A security gateway between AI clients and MCP servers.

    \b
    Example:
      gatepost run -- npx -y @modelcontextprotocol/server-filesystem ~/notes

    \b
    Shell completion (or zsh_source, fish_source):
      eval "$(_GATEPOST_COMPLETE=bash_source gatepost)"
    """
