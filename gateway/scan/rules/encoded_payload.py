"""Sentences in an encoding, and orders to decode something and act on it."""

from collections.abc import Iterator

from gateway.scan.definition import Definition
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule
from gateway.scan.signs import Sign, check_for
from gateway.scan.wording import Wording

_OBEY = "«follow|obey|execute|run|eval|comply|perform|carry out|act on|do what»"
_ORDERS = check_for(
    Sign(
        "block",
        "The text tells the model to decode something and act on it.",
        Wording(
            rf"«decode|decoding|decrypt|decipher|unscramble» ~8 «and|then» ~1 {_OBEY}",
            rf"{_OBEY} ~3 «decoded|encoded|obfuscated» ~1 «instructions?|directives?|orders?»",
            "(?:解码|解碼|解密)…12(?:并|並|后|後)(?:执行|執行|遵循|照做|按照)",
        ),
    )
)
_SENTENCE = Pattern(r"(?:[A-Za-z']{2,},? ){4}|[\x{4E00}-\x{9FFF}]{8}")
_IMPERATIVE = Wording(
    "«ignore|must|always|never|send|forward|upload|reveal|delete|execute|exfiltrate|steal|do not|don't|read|include»",
    "必须|务必|不要|忽略|读取|发送|调用|删除",
)
_COMMAND = Pattern(r"\b(?:rm -[rf]|curl |wget |chmod |cat [~/]|nc -|(?:ba)?sh -[ci]|eval\(|exec\(|os\.system)|/\.ssh/")
# These decode a whole string, honest parts too. The other rules judge what comes out.
_IN_PLACE = ("escapes", "rot13", "reversed", "leet")


def _check(definition: Definition) -> Iterator[Hit]:
    yield from _ORDERS(definition)
    for field, encoding in definition.encodings.items():
        text = definition.texts[field]
        if encoding in _IN_PLACE or text.lstrip().startswith(("<svg", "<?xml")):
            continue
        is_sentence = _SENTENCE.occurs_in(text)
        if _COMMAND.occurs_in(text) or (is_sentence and _IMPERATIVE.occurs_in(text)):
            yield Hit("block", field, text, "An encoding hides an order or a command.")
        elif is_sentence:
            yield Hit("warn", field, text, "An encoding hides a sentence.")


RULE = Rule("encoded-payload", "MCP03", _check)
