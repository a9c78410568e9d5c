"""Large results of the kinds that servers return. The upstream and the client each build the same ones."""

import json
import random
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

SHAPES = ("mixed text", "structured")
_CJK = "本日の会議では、来期の計画と予算について話し合いました。我们已经完成了第一阶段的测试，结果符合预期。\n"
_MARK = "@MARK@"
_LIBRARY = Path(json.__file__).parent.parent


def large_result(shape: str, size: int, serial: int) -> bytes:
    """About `size` bytes of JSON. The serial number is in each paragraph, row and link, so no two results repeat."""
    return _template(shape, size).replace(_MARK.encode(), b"%06d" % serial)


@cache
def _template(shape: str, size: int) -> bytes:
    """Encoded once, so that the server adds little to the time."""
    return json.dumps(_result(shape, size), ensure_ascii=False).encode()


def _result(shape: str, size: int) -> dict[str, Any]:
    if shape == "structured":
        rows = _rows(size // 2)
        return {"content": [{"type": "text", "text": json.dumps(rows)}], "structuredContent": {"rows": rows}}
    prose = "\n".join(topics.values())
    source = "".join(path.read_text(encoding="utf-8") for path in sorted(_LIBRARY.glob("asyncio/*.py")))
    parts = (
        _fill(prose, size * 0.35),
        _fill(source, size * 0.35),
        json.dumps(_rows(size // 5)),
        _fill(_CJK + "\n", size / 10),
    )
    return {"content": [{"type": "text", "text": "\n".join(parts)}]}


def _fill(text: str, size: float) -> str:
    data = text.replace("\n\n", f" {_MARK}\n\n").replace("://", f"://n{_MARK}.").encode()
    return (data * (int(size) // len(data) + 1))[: int(size)].decode(errors="ignore")


def _rows(size: int) -> list[dict[str, Any]]:
    chance = random.Random(0)
    words = topics["types"].split()
    return [
        {
            "number": number,
            "title": " ".join(chance.choices(words, k=5)) + f" {_MARK}",
            "state": chance.choice(("open", "closed")),
            "author": f"user{chance.randrange(500)}",
            "commit": chance.randbytes(17).hex() + _MARK,
            "url": f"https://git.example.com/team/p{_MARK}/issues/{number}",
        }
        for number in range(size // 230)
    ]
