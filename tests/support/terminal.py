"""Running `gatepost` as a person would: plainly, or at a terminal."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

GATEPOST = str(Path(sys.executable).parent / ("gatepost.exe" if sys.platform == "win32" else "gatepost"))


def gatepost(*args, status=0, **options):
    done = subprocess.run([GATEPOST, *map(str, args)], capture_output=True, encoding="utf-8", timeout=60, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def gatepost_json(*args, **options):
    return json.loads(gatepost(*args, "--json", **options).stdout)


def at_terminal(*args):
    """A pexpect child; `expect` its prompts and `sendline` the answers."""
    if sys.platform == "win32":
        pytest.skip("pexpect needs a POSIX terminal")
    environment = {**os.environ, "NO_COLOR": "1", "TERM": "dumb", "COLUMNS": "160"}
    child = pexpect.spawn(GATEPOST, [*map(str, args)], env=environment, encoding="utf-8", timeout=30)
    child.delaybeforesend = None
    return child


def answer_at_terminal(*args, answers="y"):
    """Answer each y/N prompt with the next letter; return all that was shown."""
    child, shown = at_terminal(*args), ""
    for answer in answers:
        child.expect(r"\[y/[^\]]*\]")
        shown += child.before
        child.sendline(answer)
    child.expect(pexpect.EOF)
    child.close()
    return shown + child.before
