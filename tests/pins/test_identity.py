import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.errors import GatepostError
from gateway.pins import identify
from gateway.pins.launchers import _LAUNCHERS

FILES = "@modelcontextprotocol/server-filesystem"
SAME = {
    f"npm:{FILES}": [
        f"npx -y {FILES} /a",
        f"/opt/node/bin/npx --yes --registry https://r.example {FILES}@1.2.3 /b /c",
        f"'npx -y {FILES}@latest /a'",
        f"npx '-y {FILES}' /a",
        f"npx -y -p {FILES}@2 mcp-server-filesystem /a",
        f"npm exec --yes -- {FILES}",
        f"pnpm --silent dlx {FILES}",
        f"yarn dlx -q {FILES}",
        f"bunx --bun {FILES}",
        f"bun x {FILES}",
        f"deno run -A npm:{FILES}@1",
        f"cmd /d /c npx -y {FILES}",
        f"cmd.exe /c 'npx.cmd -y {FILES}'",
        rf"'C:\Program Files\nodejs\npx.cmd' {FILES}",
        f"env -i KEY=hunter2 'OTHER=a b' npx {FILES}",
        f"bash -lc 'cd /x && KEY=hunter2 exec npx {FILES} 2>&1 | tee log'",
    ],
    "pypi:mcp-server-git": [
        "uvx mcp-server-git --repository /a",
        "uvx --python 3.12 --with 'mcp<2' mcp_server_git==1.0",
        "uvx --from 'mcp-server-git[x]>=1' mcp-server-git",
        "uv -q tool run mcp-server-git@latest",
        "pipx run --spec mcp-server-git==2 mcp-server-git",
    ],
    "image:ghcr.io/a/b": [
        "docker run -i --rm -e KEY=hunter2 -v /a:/b ghcr.io/a/b:1.0 stdio",
        "podman container run -it --network=none --name x ghcr.io/a/b@sha256:abc",
        "docker --context x run -eKEY -ie OTHER ghcr.io/a/b",
    ],
    "file:/project/server.py": [
        "python server.py --token hunter2",
        "/venv/bin/python3.12 -u -X utf8 ./server.py /other",
        "'python -u server.py'",
        "uv run --with mcp server.py",
        "uv --directory /project/sub run python ../server.py",
        "sh -c 'cd /project/sub; python3 ../server.py'",
    ],
    "file:/project/index.js": ["node --require x index.js", "npx tsx index.js", "bun run index.js"],
    "module:a.b": ["python -m a.b x", "python3 -u -ma.b", "uv run -m a.b"],
    "project:/app": ["npm --prefix /app start", "npm run start --prefix /app"],
    "npm:mcp-remote https://a.example/mcp": [
        "npx mcp-remote@1 https://user:hunter2@A.example:443/mcp/?api_key=hunter2 --header 'Authorization: hunter2'"
    ],
}


def server(line, name=None, cwd="/project"):
    return identify(name, command=shlex.split(line), cwd=Path(cwd))


@pytest.mark.parametrize(("target", "line"), [(target, line) for target, lines in SAME.items() for line in lines])
def test_spellings_of_one_server_share_a_target(target, line):
    assert server(line).target == target


def test_different_targets_get_different_readable_names():
    lines = [f"npx {FILES}", "npx server-filesystem", "npx @other/server-filesystem", "uvx server-filesystem"]
    lines += ["npx git", "uvx git", "python /a/server.py", "python /b/server.py", "node /a/server.js"]
    lines += ["npx mcp-remote https://a.example/1", "npx mcp-remote https://a.example/2", "python -c 1", "python -c 2"]
    lines += [
        "npx @smithery/cli run a",
        "npx @smithery/cli run b",
        "uv --directory /a run x",
        "uv --directory /b run x",
    ]
    lines += ["npx -p @a/servers one", "npx -p @a/servers two"]
    names = [server(line).name for line in lines]
    assert names[0] == "server-filesystem"
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,48}", name) for name in names)


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@a.example/mcp#hunter2",
        "https://a.example/mcp?k=hunter2&token=hunter2",
        "https://a.example/s/hunter2AbCdEf0123456789/mcp",
    ],
)
def test_urls_keep_no_secret(url):
    assert "hunter2" not in repr(identify(None, url=url, cwd=Path()))
    assert "hunter2" not in repr(server(f"uvx --from git+{url} tool"))


def test_a_bad_url_is_explained_without_being_quoted():
    with pytest.raises(GatepostError, match="invalid host or port") as caught:
        identify(None, url="https://me:hunter2", cwd=Path())
    assert "hunter2" not in str(caught.value)


WORDS = st.sampled_from(
    [*_LAUNCHERS, "run", "exec", "-c", "-m", "-p", "--", "-", "", " ", "a b", "'", "&&", "/c", "\udc80"]
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.sampled_from(list(_LAUNCHERS)), st.lists(WORDS, max_size=5))
def test_any_command_gets_a_plain_name(launcher, words):
    found = identify(None, command=[launcher, *words], cwd=Path("/project"))
    assert re.fullmatch(r"[A-Za-z0-9_.-]+", found.name)
    assert found.target.isprintable()
