"""Chromium on a real `gatepost console`. Use it through `call_isolated`, so that the browser has loopback only."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.terminal import at_terminal
from tests.support.wire import PATIENCE, Client

CHROMIUM = shutil.which("chromium")


@contextmanager
def console_page():
    """A signed-in page. A script's error or a breach of the content security policy fails the test."""
    faults = []
    expect.set_options(timeout=PATIENCE * 1000)
    with at_terminal("console", "--no-browser") as console, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 1180, "height": 760})
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        console.expect(r"(http://[\d.:]+/\w+)\S+code=\S+(?=\s)")
        page.console = console.match[1] + "/console"
        page.goto(console.match[0])
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/inbox")
        yield page
    assert not faults, faults


def wrapped(server):
    return closing(Client(["--name", server.name, "--", *server.command], cwd=server.path.parent).greet())
