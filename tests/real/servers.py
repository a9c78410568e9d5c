"""The real servers, each set up in a folder, and what a client asks of them."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.third_party import npm_program, pypi_program, run, system_program

NOTE = "Grüße, 世界 🌍\n"


@dataclass
class Step:
    request: list
    expect: str = ""  # in the result, so that two equal failures don't pass as equal answers
    confirmed: bool = False


@dataclass
class Server:
    folder: Path
    command: list
    steps: list
    environment: dict = field(default_factory=dict)


def ask(method, *arguments, expect):
    return Step([method, *arguments], expect)


def read(tool, expect, /, **arguments):
    return Step(["call_tool", tool, arguments], expect)


def write(tool, expect, /, **arguments):
    return Step(["call_tool", tool, arguments], expect, confirmed=True)


def watch(uri, tool):
    return Step(["watch", uri, tool], uri, confirmed=True)


def project(folder):
    folder.mkdir()
    (folder / "hello.txt").write_text(NOTE, encoding="utf-8")
    return folder


def filesystem(folder):
    hello, new = str(folder / "hello.txt"), str(folder / "new.txt")
    steps = [
        ask("list_tools", expect="write_file"),
        read("list_allowed_directories", folder.name),
        read("read_text_file", "世界", path=hello),
        read("read_multiple_files", "世界", paths=[hello]),
        read("read_text_file", "ENOENT", path=new),
        read("search_files", "hello.txt", path=str(folder), pattern="*.txt"),
        read("directory_tree", "hello.txt", path=str(folder)),
        write("write_file", "Successfully wrote", path=new, content=NOTE),
        write("edit_file", "+Hallo", path=new, edits=[{"oldText": "Grüße", "newText": "Hallo"}]),
        read("list_directory", "new.txt", path=str(folder)),
    ]
    return Server(folder, [npm_program("servers", "mcp-server-filesystem"), str(folder)], steps)


def everything(folder):
    document = "demo://resource/static/document/architecture.md"
    steps = [
        ask("list_tools", expect="trigger-sampling-request"),
        ask("list_prompts", expect="args-prompt"),
        ask("list_resources", expect=document),
        ask("list_resource_templates", expect="demo://resource/dynamic"),
        ask("read_resource", document, expect="Architecture"),
        ask("get_prompt", "args-prompt", {"city": "Oslo"}, expect="Oslo"),
        ask("complete", "completable-prompt", {"name": "department", "value": "E"}, expect="Engineering"),
        read("echo", "世界", message=NOTE),
        read("get-sum", "3.5", a=1, b=2.5),
        read("get-tiny-image", "image/png"),
        read("get-annotated-message", "priority", messageType="success", includeImage=True),
        read("get-resource-links", "resource_link", count=2),
        read("get-structured-content", "humidity", location="Chicago"),
        read("trigger-long-running-operation", "completed", duration=0.2, steps=2),
        read("get-roots-list", folder.name),
        write("trigger-sampling-request", "A sampled reply.", prompt="Say hello."),
        write("trigger-elicitation-request", "example"),
        watch(document, "toggle-subscriber-updates"),
        write("toggle-subscriber-updates", "Stopped"),
    ]
    return Server(folder, [npm_program("servers", "mcp-server-everything"), "stdio"], steps)


def memory(folder):
    entity = {"name": "Gatepost", "entityType": "project", "observations": [NOTE]}
    steps = [
        ask("list_tools", expect="read_graph"),
        write("create_entities", "Gatepost", entities=[entity]),
        read("search_nodes", "世界", query="Gatepost"),
        read("open_nodes", "世界", names=["Gatepost"]),
        write("delete_entities", "success", entityNames=["Gatepost"]),
        read("read_graph", '"entities": []'),
    ]
    environment = {"MEMORY_FILE_PATH": str(folder / "memory.jsonl")}
    return Server(folder, [npm_program("servers", "mcp-server-memory")], steps, environment)


def git(folder):
    # Fixed names and dates give the same commit id in every folder.
    fixed = {"NAME": "Example", "EMAIL": "example@example.com", "DATE": "1767225600 +0000"}
    environment = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in fixed.items()}
    environment["GIT_CONFIG_GLOBAL"] = os.devnull
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Add a note"]):
        run(system_program("git"), *arguments, cwd=folder, env=os.environ | environment)
    (folder / "hello.txt").write_text("Changed\n", encoding="utf-8")
    repository = {"repo_path": str(folder)}
    steps = [
        ask("list_tools", expect="git_commit"),
        read("git_status", "hello.txt", **repository),
        read("git_log", "Add a note", **repository),
        read("git_show", "世界", revision="HEAD", **repository),
        read("git_branch", "main", branch_type="local", **repository),
        read("git_diff_unstaged", "+Changed", **repository),
        write("git_add", "staged", files=["hello.txt"], **repository),
        read("git_diff_staged", "+Changed", **repository),
    ]
    return Server(folder, [pypi_program("servers", "mcp-server-git"), "--repository", str(folder)], steps, environment)


def time(folder):
    steps = [
        ask("list_tools", expect="get_current_time"),
        read("convert_time", "T21:00:00+09:00", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"),
        read("get_current_time", "Nowhere", timezone="Nowhere/Land"),
    ]
    return Server(folder, [pypi_program("servers", "mcp-server-time"), "--local-timezone", "UTC"], steps)


def notes(folder):
    steps = [
        ask("list_tools", expect="delete_note"),
        ask("list_prompts", expect="proofread"),
        ask("list_resources", expect="notes://index"),
        ask("list_resource_templates", expect="notes://note/"),
        ask("read_resource", "notes://note/hello.txt", expect="世界"),
        ask("get_prompt", "proofread", {"name": "hello.txt"}, expect="Proofread hello.txt"),
        ask("complete", "proofread", {"name": "name", "value": "he"}, expect="hello.txt"),
        read("list_notes", "hello.txt"),
        read("get_summary", "A sampled reply."),
        read("list_roots", folder.name),
        write("delete_note", "Deleted hello.txt for example", name="hello.txt"),
    ]
    return Server(folder, [sys.executable, str(Path(__file__).with_name("notes_server.py")), str(folder)], steps)


def notes_with_listening(folder):
    """On this server only a 2026-07-28 client can subscribe."""
    server = notes(folder)
    server.steps.append(watch("notes://index", "update_index"))
    return server
