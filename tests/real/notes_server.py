"""A 2026-07-28 server on the official SDK, with one of each feature. Its notes are the files in the given folder.

Usage: notes_server.py FOLDER [TRANSPORT PORT]. With a transport it refuses the handshake, so it speaks one era only.
"""

import sys
from pathlib import Path
from typing import Annotated

from mcp import MCPError, types
from mcp.server.mcpserver import Context, Elicit, ListRoots, MCPServer, Resolve, Sample
from pydantic import BaseModel

FOLDER = Path(sys.argv[1])
READS = types.ToolAnnotations(read_only_hint=True)
server = MCPServer("notes", version="1.0", instructions="Keeps short notes.")


class Author(BaseModel):
    name: str


def note_names(start=""):
    return sorted(path.name for path in FOLDER.glob(f"{start}*.txt"))


def ask_author():
    return Elicit("Whose notes?", Author)


def ask_summary(author: Annotated[Author, Resolve(ask_author)]):
    """Depends on the first answer, so the call takes a further round."""
    text = types.TextContent(type="text", text=f"Summarise the notes of {author.name}.")
    return Sample([types.SamplingMessage(role="user", content=text)], max_tokens=50)


def ask_roots():
    return ListRoots()


@server.tool(annotations=READS)
async def list_notes(ctx: Context) -> list[str]:
    """List the names of the notes."""
    names = note_names()
    for count, name in enumerate(names, 1):
        await ctx.report_progress(count, len(names), name)
    return names


@server.tool(annotations=READS)
def get_summary(summary: Annotated[types.CreateMessageResult, Resolve(ask_summary)]) -> str:
    """Get a summary of one author's notes."""
    return summary.content.text


@server.tool(annotations=READS)
def list_roots(roots: Annotated[types.ListRootsResult, Resolve(ask_roots)]) -> list[str]:
    """List the client's folders."""
    return [str(root.uri) for root in roots.roots]


@server.tool()
async def update_index(ctx: Context) -> str:
    """Rebuild the index of notes."""
    await ctx.notify_resource_updated("notes://index")
    return "Rebuilt."


@server.tool()
def delete_note(name: str, author: Annotated[Author, Resolve(ask_author)]) -> str:
    """Delete a note."""
    with (FOLDER / "deletions.log").open("a", encoding="utf-8") as journal:
        print(name, file=journal)
    (FOLDER / name).unlink()
    return f"Deleted {name} for {author.name}."


@server.resource("notes://index")
def index() -> str:
    return "One note: hello.txt"


@server.resource("notes://note/{name}")
def note(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


@server.prompt()
def proofread(name: str) -> str:
    """Proofread a note."""
    return f"Proofread {name}."


@server.completion()
async def complete_name(ref, argument, context):
    return types.Completion(values=note_names(argument.value))


async def refuse_handshake(ctx, call_next):
    if ctx.method == "initialize":
        versions = {"supported": ["2026-07-28"], "requested": ctx.params["protocolVersion"]}
        raise MCPError(-32022, "Unsupported protocol version", versions)
    return await call_next(ctx)


if sys.argv[2:]:
    server.middleware.append(refuse_handshake)
    server.run(sys.argv[2], port=int(sys.argv[3]))
else:
    server.run()
