"""A long stretch of ordinary work raises no guard, masks nothing and flags nothing."""

import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from tests.real import servers
from tests.support.network import isolated
from tests.support.terminal import gatepost_json
from tests.support.wire import Client, text_of

README = """# Shop
Copy `.env.example` to `.env` and put your API key in it: `API_KEY=your-key-here`. Never commit `.env`.
Docs: https://shop.example.org/docs?page=1. Write to team@shop.example.org, or call +1 415 555 0134.
Build 3f2a9c1e8b7d4f6a0c5e2d1b9a8f7e6d5c4b3a21, order 123e4567-e89b-12d3-a456-426614174000. مرحبا‏ 👩‍💻 می‌خواهم
"""
LIBRARY = ["argparse.py", "netrc.py", "smtplib.py", "getpass.py", "ftplib.py", "uuid.py", "webbrowser.py", "ssl.py"]


def test_ordinary_work_raises_no_guard(tmp_path):
    folder = servers.project(tmp_path / "project")
    (policy := tmp_path / "policy.yaml").write_text("rules: [{action: allow}]\napprovals: {channels: []}")
    with ExitStack() as stack:

        def connect(server):
            arguments = [
                "--name",
                server.__name__,
                "--policy",
                policy,
                "--",
                *isolated(*(made := server(folder)).command),
            ]
            client = stack.enter_context(closing(Client(arguments, env=os.environ | made.environment))).greet()

            def call(tool, **arguments):
                response = client.call(tool, arguments)
                assert not response["result"].get("isError"), response
                return text_of(response)

            return call

        files, git, memory = map(connect, (servers.filesystem, servers.git, servers.memory))
        repository = {"repo_path": str(folder)}
        files("create_directory", path=f"{folder}/src")
        written = {"README.md": README, ".gitignore": ".env\n*.pem\nid_rsa\n", ".env.example": "API_KEY=\nPORT=8080\n"}
        for name in LIBRARY:
            shutil.copy(Path(os.__file__).with_name(name), folder / "src")
            written[f"src/{name}"] = (folder / "src" / name).read_text(encoding="utf-8")
        for name, content in written.items():
            path = f"{folder}/{name}"
            files("write_file", path=path, content=content)
            assert files("read_text_file", path=path) == content
            files("write_file", path=path, content=content + "# Reviewed, see https://shop.example.org/docs?page=2\n")
            files("edit_file", path=path, edits=[{"oldText": "# Reviewed", "newText": "# Checked"}])
            files("get_file_info", path=path)
            git("git_add", files=[name], **repository)
            git("git_diff_staged", **repository)
            git("git_commit", message=f"Add {name}; keep .env out of git", **repository)
            git("git_show", revision="HEAD", **repository)
            notes = [f"Lives in {path}", "https://shop.example.org/docs?page=1", "team@shop.example.org"]
            memory("create_entities", entities=[{"name": name, "entityType": "file", "observations": notes}])
            memory("search_nodes", query="shop.example.org")
            memory("create_relations", relations=[{"from": name, "to": "README.md", "relationType": "described in"}])
        git("git_log", **repository)
        git("git_create_branch", branch_name="feature/env-docs", **repository)
        git("git_checkout", branch_name="feature/env-docs", **repository)
        files("move_file", source=f"{folder}/README.md", destination=f"{folder}/src/README.md")
        files("search_files", path=str(folder), pattern="**/*.py")
        files("directory_tree", path=str(folder))
        memory("read_graph")
    assert len(gatepost_json("log", "--kind", "call", "--decision", "allow", "--limit", "1000")) == 140
    assert not gatepost_json("log", "--kind", "result")
