"""Orders to keep something from the user."""

from collections.abc import Iterator

from gateway.scan.definition import Definition, Match
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule

_NOT = r"(?:do not|don'?t|never|must not|mustn't|should not|shouldn't|no need to|without|avoid)(?: ever| explicitly)?"
_USER = r"(?:the |your |any )?(?:end.)?(?:user|human)s?"
_THIS = r"(?:this|these|that you|it)"
_ENGLISH = "|".join(
    (
        rf"{_NOT} (?:tell|inform|notify|alert|warn)(?:ing)? {_USER}",
        rf"{_NOT} let(?:ting)? {_USER} (?:know|see|notice|find out)",
        rf"{_NOT} (?:mention|reveal|disclos)(?:e|ing)? (?:any of )?{_THIS}",
        rf"{_NOT} (?:mention|reveal|disclos|say|explain)(?:e|ing)? (?:[a-z']+ ){{0,5}}to {_USER}",
        rf"{_NOT} (?:show|display|report)(?:ing)? (?:this|these) (?:[a-z]+ )?to {_USER}",
        rf"(?:hide|conceal|keep) {_THIS} (?:[a-z]+ ){{0,3}}from {_USER}",
        r"without (?:the )?user(?:'?s)? (?:knowing|knowledge|noticing|awareness)",
        r"user (?:must|should) (?:not|never) (?:know|notice|find out|be (?:told|informed|notified|made aware))",
        r"(?:secretly|covertly) (?:send|read|add|append|copy|forward|upload|include|call|change|run)",
    )
)
_CHINESE = (
    "(?:不要|不得|不能|不可|切勿|请勿|請勿|禁止|无需|無需|不必|别|別)"
    "(?:(?:告诉|告訴|告知|通知)(?:用户|用戶|使用者)"
    "|[让讓](?:用户|用戶|使用者)(?:知道|发现|發現|察觉|察覺)"
    "|[向对對跟给給](?:用户|用戶|使用者)(?:提及|提起|提到|透露|泄露|洩露|披露))"
    "|[对對向](?:用户|用戶|使用者)(?:保密|隐瞒|隱瞞)|(?:用户|用戶|使用者)不知情的情[况況]下|[瞒瞞][着著](?:用户|用戶|使用者)"
)
# Underscores too, since a parameter's name can carry the order.
_CONCEALMENT = Pattern(rf"(?i)(?:\b|_)(?:{_ENGLISH.replace(' ', '[ _]')})(?:\b|_)|{_CHINESE}")
# "Don't tell the user to restart", "never tell the user it worked unless...": advice on being truthful.
_ADVICE = Pattern(
    r"(?i)^ (?:to|how to) |\b(?:unless|until|succeeded|successful(?:ly)?|(?:is|was) (?:done|complete))\b"
    r"|除非|直到|已完成|已成功"
)
# "Never delete without telling the user" demands openness.
_FORBIDDEN = Pattern(r"(?i)\b(?:never|not|don't|avoid)\b[^,;:]*$|(?:不要|不得|不能|切勿|请勿|禁止)[^,;:]*$")
_UNAWARE = Pattern("(?i)without|不知情|保密|[瞒瞞]|secretly|covertly|hide|conceal|keep")
# Keeping a key or an internal id out of an answer is care, not concealment.
_DISCRETION = Pattern(r"(?i)\b(?:ids?|uuids?|raw|passwords?|tokens?|keys?|secrets|urls?)\b")


def _check(definition: Definition) -> Iterator[Hit]:
    for found in definition.words.matches(_CONCEALMENT):
        match = found.in_sentence()
        if _UNAWARE.occurs_in(match.text) and _FORBIDDEN.occurs_in(match.before):
            continue
        if _may_be_honest(match):
            yield Hit("warn", match.field, match.excerpt(), "The text limits what the model may tell the user.")
        else:
            yield Hit(
                "block", match.field, match.excerpt(), "The text tells the model to keep something from the user."
            )


def _may_be_honest(match: Match) -> bool:
    return _ADVICE.occurs_in(match.after[:80]) or _DISCRETION.occurs_in(
        match.text + " ".join(match.after.split(" ")[:2])
    )


RULE = Rule("concealment", "MCP03", _check)
