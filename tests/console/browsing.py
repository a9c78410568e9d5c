"""Chromium on a real console. Use it through `call_isolated`, so that the browser has loopback only."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.served import Served, new_token
from tests.support.terminal import at_terminal
from tests.support.wire import PATIENCE, Client

CHROMIUM = shutil.which("chromium")


@contextmanager
def blank_page():
    """A script's error or a breach of the content security policy fails the test."""
    faults = []
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_context(viewport={"width": 1180, "height": 760}).new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults, faults


def press_sign_in(page):
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("**/inbox")
    page.console = page.url.removesuffix("/inbox")


@contextmanager
def console_page():
    """Signed in by the link. `page.console` is the session's address."""
    with at_terminal("console", "--no-browser") as console, blank_page() as page:
        console.expect(r"http://\S+code=\S+(?=\s)")
        page.goto(console.match[0])
        press_sign_in(page)
        yield page


@contextmanager
def served_page():
    """Signed in by a token, under `gatepost serve`."""
    with Served("--name", "gone", "--", "no-such-program") as served, blank_page() as page:
        page.goto(served.url + "/console")
        page.get_by_label("Token").fill(new_token("root", "--role", "admin"))
        press_sign_in(page)
        yield page


def wrapped(server):
    return closing(Client(["--name", server.name, "--", *server.command], cwd=server.path.parent).greet())
