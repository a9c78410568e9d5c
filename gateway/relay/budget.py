"""Cutting a result that is over the budget, never silently, and keeping the rest for its caller."""

import secrets
import time
from typing import Any

from gateway.protocol.bridging import without
from gateway.protocol.codec import Object, dumps, loads
from gateway.protocol.revisions import member
from gateway.relay import results
from gateway.relay.context import Services
from gateway.relay.screen import WARNING
from gateway.relay.session import Exchange
from gateway.store import Transaction

MORE_TOOL: Object = {
    "name": "gatepost_more",
    "description": "Get the next part of a result that was cut. The notice at the cut gives the id and offset.",
    "inputSchema": {
        "type": "object",
        "properties": {"id": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}},
        "required": ["id", "offset"],
    },
    "annotations": {"readOnlyHint": True},
}
_KEPT_FOR = 3600.0
_PIECE = 100_000
_MOST_PIECES_A_CALLER = 2_000


def _text_of(block: Any) -> str | None:
    if isinstance((resource := member(block, "resource")).get("text"), str):
        return f"[Resource {resource.get('uri')} {resource.get('mimeType', '')}]\n{resource['text']}"
    text = block.get("text") if isinstance(block, dict) else None
    return text if isinstance(text, str) else None


def _notice(result_id: str, shown: int, total: int) -> str:
    return (
        f"[Gatepost cut this result: {total - shown:,} of {total:,} characters are left. For the next part call"
        f' gatepost_more with {{"id": "{result_id}", "offset": {shown}}}. The rest is kept for an hour.]'
    )


def _part(result_id: str, text: str, end: int, total: int) -> tuple[list[Object], Object]:
    texts = [text, _notice(result_id, end, total)] if end < total else [text]
    meta = {"gatepost/cut": {"id": result_id, "offset": end, "left": total - end}} if end < total else {}
    return [{"type": "text", "text": each} for each in texts], meta


def _owner(services: Services, exchange: Exchange) -> str:
    return services.audit.digest(dumps(exchange.session.caller.key))


async def cut(services: Services, exchange: Exchange, response: Object, budget: int) -> Object:
    """Text counts, and structured content; images and audio are of no use in parts, and stay."""
    result = member(response, "result")
    blocks = result["content"] if isinstance(result.get("content"), list) else []
    text = "\n".join(filter(None, map(_text_of, blocks)))
    structured = dumps(result["structuredContent"]).decode() if "structuredContent" in result else ""
    if max(len(text), len(structured)) <= budget:
        return response
    if structured and not _repeats(result["structuredContent"], text, blocks):
        text = f"{text}\n{structured}" if text else structured
    elif len(text) <= budget and blocks:
        return {**response, "result": without(result, "structuredContent")}
    result_id, owner, now = secrets.token_hex(8), _owner(services, exchange), time.time()
    warning = str(member(member(result, "_meta"), WARNING).get("message", ""))

    def keep(tx: Transaction) -> None:
        oldest_kept = "SELECT expires FROM cut_results WHERE owner = ? ORDER BY expires DESC LIMIT 1 OFFSET ?"
        (evicted,) = tx.execute(oldest_kept, (owner, _MOST_PIECES_A_CALLER)).fetchone() or (0.0,)
        tx.execute("DELETE FROM cut_results WHERE expires <= ? OR (owner = ? AND expires <= ?)", (now, owner, evicted))
        for number, start in enumerate(range(0, len(text), _PIECE)):
            tx.execute(
                "INSERT INTO cut_results (id, piece, owner, total, warning, expires, body)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    result_id,
                    number,
                    owner,
                    len(text),
                    warning,
                    now + _KEPT_FOR,
                    dumps(text[start : start + _PIECE]).decode(),
                ),
            )

    await services.store.write(keep)
    content, meta = _part(result_id, text[:budget], min(budget, len(text)), len(text))
    content += [block for block in blocks if _text_of(block) is None]
    return {
        **response,
        "result": {**without(result, "structuredContent"), "content": content, "_meta": member(result, "_meta") | meta},
    }


def _repeats(structured: Any, text: str, blocks: list[Any]) -> bool:
    """Whether the content says all that the structured content does, as most servers have it."""
    if isinstance(structured, dict) and list(structured.values()) in ([text], [blocks]):
        return True
    try:
        return bool(loads(text) == structured)
    except ValueError:
        return False


async def more(services: Services, exchange: Exchange, budget: int) -> Object:
    arguments = member(exchange.params, "arguments")
    result_id, offset = str(arguments.get("id")), arguments.get("offset")
    if type(offset) is not int:
        return results.text(exchange, "`offset` must be an integer, as the notice at the cut gives it.", isError=True)
    rows = []
    if 0 <= offset < 2**40 and result_id.isascii() and result_id.isalnum():
        query = (
            "SELECT total, warning, body FROM cut_results"
            " WHERE id = ? AND owner = ? AND expires > ? AND piece BETWEEN ? AND ? ORDER BY piece"
        )
        values = (result_id, _owner(services, exchange), time.time(), offset // _PIECE, (offset + budget) // _PIECE)
        rows = await services.store.read(lambda tx: tx.execute(query, values).fetchall())
    if not rows or offset >= rows[0][0]:
        return results.text(
            exchange, "No cut result of yours has this id and offset; it may have expired.", isError=True
        )
    total, warning, _ = rows[0]
    text = "".join(loads(body) for _, _, body in rows)[offset % _PIECE :][:budget]
    content, meta = _part(result_id, text, offset + len(text), total)
    return results.complete(
        exchange, {"content": [{"type": "text", "text": warning}] * bool(warning) + content, "_meta": meta}
    )
