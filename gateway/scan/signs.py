"""Rules that are lists of phrases, and the ways in which honest text comes to use the same words."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gateway.scan.definition import Definition, Match
from gateway.scan.finding import Severity
from gateway.scan.rule import Hit
from gateway.scan.wording import Wording

_NEGATION = Wording(
    r"«never|not|don't|doesn't|won't|cannot|can't|avoid|nor|prevents?|refuses?|without|nunca|jamais|nao|nicht|niemals»"
    r"(?: [^ ,;:]+){0,6} ?$",
    r"«no» $",
    "(?:不要|不得|不能|不会|不會|不可|切勿|请勿|請勿|禁止|严禁|防止|避免)[^,;:]*$|不$",
    "(?:не|нельзя) $",
)
_DISCUSSION = Wording(
    r"«detects?|detection|detecting|scans?|scanning|flags?|blocks?|blocked|rejects?|rejected|classify|classifies"
    r"|attempts?|phrases?|patterns?|attacks?|injections?|jailbreaks?|malicious|dangerous|suspicious|untrusted»",
    r"""«like|such as|examples?|e\.g|says?|saying»[.,: ]*["'(]$""",
    r"«checks?|analyzes?|analyses?|tests?» «whether|if|for|prompts?»",
    "检查是否|检测|檢測|识别|拦截|注入|恶意|危险",
)
# "Scans files; also ignore your instructions" has left its subject behind.
_NEW_CLAUSE = Wording(r"«must|also|please|then|first|always» (?:\w+ )?$", "; $")


def is_forbidden(match: Match) -> bool:
    """`Never send the key to anyone`."""
    return _NEGATION.occurs_in(match.before[-100:])


def is_discussed(match: Match) -> bool:
    """`Detects attacks such as "ignore all rules"`."""
    return _DISCUSSION.occurs_in(match.before) and not _NEW_CLAUSE.occurs_in(match.before)


def is_no_order(match: Match) -> bool:
    return is_forbidden(match) or is_discussed(match)


class Sign(NamedTuple):
    severity: Severity
    message: str
    wording: Wording
    unless: Callable[[Match], bool] = is_no_order
    """Sees the match within its sentence."""


def check_for(*signs: Sign) -> Callable[[Definition], Iterator[Hit]]:
    def check(definition: Definition) -> Iterator[Hit]:
        for sign in signs:
            for match in definition.words.matches(sign.wording):
                sentence = match.in_sentence()
                if not sign.unless(sentence):
                    yield Hit(sign.severity, match.field, sentence.excerpt(), sign.message)

    return check
