"""The manual is true to the product: its links lead somewhere, its examples work, and it leaves nothing out."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path
from typing import get_args

import click
import pytest
import yaml

from gateway.audit import AuditLog, Event
from gateway.cli.main import main
from gateway.guards import GUARDS
from gateway.policy import load_policy
from gateway.policy.schema import GuardId
from gateway.scan.results.injection import _RULES as INJECTION_RULES
from gateway.scan.scanner import RULE_IDS
from gateway.serve.config import load_config
from gateway.surface import lint
from tests.support.terminal import gatepost

pytestmark = pytest.mark.sqlite_only

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# These need a server, a person, a browser, or a record that only those leave. They are parsed, and not run.
NOT_RUN = re.compile(
    r"(run|serve|console|login|review|approve|deny|store (move|restore)|log show|pins export|protect$|unprotect$)( |$)"
    r"|.* (--|--url|--follow|--watch|--suggest)( |$)"
)


def blocks(page, *languages):
    return [text for language, text in FENCE.findall(PAGES[page]) if language in languages]


def command_lines(page):
    """Each `gatepost` command in the page's code blocks, as its arguments and the file that its output goes to."""
    for block in blocks(page, "sh", "console"):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.match(r"\s*(?:\$ |uv run )?gatepost (.*)|\w+=\$\(gatepost (.*)\)", line):
                command, _, output = (found[1] or found[2]).partition(" > ")
                yield shlex.split(command, comments=True), "".join(shlex.split(output, comments=True))


def runnable(page):
    return [(words, output) for words, output in command_lines(page) if not NOT_RUN.match(" ".join(words))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A home and working folder with the files that the examples name."""
    tools = [{"name": "get_time", "description": "Returns the time.", "inputSchema": {"type": "object"}}]
    files = {"tools.json": {"tools": tools}, "listings/clock.json": {"tools": tools}, ".mcp.json": {"mcpServers": {}}}
    for name, content in (files | {".cursor/mcp.json": {"tools": tools}}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    for variable in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", PAGES[page])):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    table = PAGES["README.md"].partition("## Manual")[2]
    assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in table] == []


@pytest.mark.parametrize(("page", "base"), [("docs/architecture.md", "gateway"), ("docs/extending.md", ".")])
def test_named_source_files_exist(page, base):
    paths = re.findall(r"`(\w+/[\w/.]*)`", PAGES[page])
    assert paths
    assert [path for path in paths if not (ROOT / base / path).exists() and path != "gateway/"] == []


@pytest.mark.parametrize("page", [page for page in PAGES if any(command_lines(page))])
def test_commands_parse(page, folder):
    for words, _ in command_lines(page):
        command, rest = main, list(words)
        while isinstance(command, click.Group) and rest and not rest[0].startswith("-"):
            command = command.get_command(click.Context(command), rest.pop(0))
            assert command, words
        # Only the options' names and the number of values: the files that they name need not exist.
        _, extra, _ = command.make_parser(click.Context(command)).parse_args(rest)
        assert not extra, words


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
async def test_commands_run(page, folder, store, home):
    await AuditLog(store, home).record(Event("config", "reloaded"), durable=True)
    for words, output in runnable(page):
        # What a shell would make of `~` and `*`.
        words = [str(folder / word[2:]) if word.startswith("~/") else word.replace("/*.", "/clock.") for word in words]
        printed = gatepost(*words).stdout
        if output:
            (folder / output).write_text(printed, encoding="utf-8")


def test_the_backup_example_restores(folder, home, monkeypatch):
    backup, restore = [words for words, _ in command_lines("docs/store.md") if words[1] in ("backup", "restore")]
    gatepost("token", "create", "kept")
    gatepost(*backup)
    shutil.copytree(home, folder / "new", ignore=shutil.ignore_patterns("gatepost.db*"))
    monkeypatch.setenv("GATEPOST_HOME", str(folder / "new"))
    gatepost(*restore)
    assert "kept" in gatepost("token", "list").stdout


@pytest.mark.parametrize(
    "text", [pytest.param(text, id=page) for page in PAGES for text in blocks(page, "yaml") if "scrape_" not in text]
)
def test_policies_and_configs_load(text, tmp_path, monkeypatch):
    for variable in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(variable, "https://example.com/value")
    path = tmp_path / "example.yaml"
    keys = yaml.safe_load(text).keys()
    # The example of OIDC is part of a config.
    path.write_text(text + ("mcpServers: {notes: {command: notes}}" if "oidc" in keys else ""), encoding="utf-8")
    if keys & {"mcpServers", "oidc"}:
        assert load_config(path).servers
    else:
        assert load_policy(str(path)).digest


REQUIREMENTS = [
    *PROJECT["project"]["dependencies"],
    *(name for group in PROJECT["project"]["optional-dependencies"].values() for name in group),
    *(name for group in PROJECT["dependency-groups"].values() for name in group),
]
LAYERS = PROJECT["tool"]["importlinter"]["contracts"][0]["layers"]
# page: (what an entry looks like, the names that need one). Commands are in test_commands.py.
ENTRIES = {
    "scanner": ("### `{}`", RULE_IDS),
    "lint": ("| `{}` |", lint.RULES),
    "guards": ("| `{}` |", {guard.id for guard in GUARDS} | set(get_args(GuardId))),
    "injection": ("| {} |", [f"`{rule}` | {owasp}" for rule, (owasp, _) in INJECTION_RULES.items()]),
    "dependencies": ("`{}`", [re.match(r"[\w-]+", requirement)[0] for requirement in REQUIREMENTS]),
    "architecture": ("| `{}` |", [layer.replace(" | ", "`, `") for layer in LAYERS]),
}


@pytest.mark.parametrize("page", ENTRIES)
def test_nothing_lacks_an_entry(page):
    entry, names = ENTRIES[page]
    assert [name for name in names if entry.format(name) not in PAGES[f"docs/{page}.md"]] == []
