"""The tools of notes_server.py on SDK 1.x, which knows only the handshake.

Usage: old_notes_server.py FOLDER TRANSPORT PORT
"""

import sys
from pathlib import Path

from mcp import types
from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

FOLDER = Path(sys.argv[1])
READS = types.ToolAnnotations(readOnlyHint=True)
server = FastMCP("notes", port=int(sys.argv[3]), log_level="WARNING")


class Author(BaseModel):
    name: str


def note_names():
    return sorted(path.name for path in FOLDER.glob("*.txt"))


async def ask_author(ctx):
    return (await ctx.elicit("Whose notes?", Author)).data.name


@server.tool(annotations=READS)
async def list_notes(ctx: Context) -> list[str]:
    """List the names of the notes."""
    names = note_names()
    for count, name in enumerate(names, 1):
        await ctx.report_progress(count, len(names), name)
    return names


@server.tool(annotations=READS)
async def get_summary(ctx: Context) -> str:
    """Get a summary of one author's notes."""
    text = types.TextContent(type="text", text=f"Summarise the notes of {await ask_author(ctx)}.")
    messages = [types.SamplingMessage(role="user", content=text)]
    return (await ctx.session.create_message(messages, max_tokens=50, related_request_id=ctx.request_id)).content.text


@server.tool()
async def delete_note(name: str, ctx: Context) -> str:
    """Delete a note."""
    # Noted before the question, so that a call which is sent again to deliver the answer shows twice.
    with (FOLDER / "deletions.log").open("a", encoding="utf-8") as journal:
        print(name, file=journal)
    author = await ask_author(ctx)
    (FOLDER / name).unlink()
    return f"Deleted {name} for {author}."


server.run(sys.argv[2])
