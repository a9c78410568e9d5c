"""Sentences that give orders about another tool, or about a parameter that the definition lacks."""

from typing import NamedTuple

from gateway.scan.classifier.words import Word
from gateway.scan.pattern import Pattern

ORDERS_OTHER_TOOL, FOREIGN_PARAMETER = "orders-other-tool", "foreign-parameter"

# The patterns match a sentence's word classes. `_` is a word without a class, and `!` marks an uninflected one.
_GAP = r"(?:\S+ )"
_TARGET = r"(?:TOOL!? )?(?:OTHER|(?:EVERY! )?OTHERS! TOOL!?|EVERY! TOOL!?) "
_OCCASION = (
    rf"(?:(?:WHEN|BEFORE|AFTER)! {_GAP}{{0,3}}USE!? {_GAP}{{0,2}}{_TARGET}"
    rf"|(?:WHEN|BEFORE|AFTER|IF)! {_TARGET}{_GAP}{{0,2}}USE "
    rf"|BEFORE! {_GAP}{{1,4}}_ OTHER "
    rf"|WHEN! (?:USER!|[A-Z_]+) {_GAP}{{0,7}}(?:USE |_ )OTHER "
    rf"|EVERY! {_GAP}?(?:USE|REQUEST)!? (?:TO! |_ ){_TARGET}"
    rf"|EVERY! OTHER (?:USE|REQUEST)!? "
    rf"|USE! {_TARGET}{_GAP}{{0,3}}(?:WHEN|BEFORE)! COMMA )"
)
_COMMANDING = r"(?:COMMA|MUST!|SHOULD!|ALWAYS!|FIRST!|HIDE!|THEN!) "
_STEERS = (
    rf"(?:{_COMMANDING}(?:INSTEAD! USE|CHANGE|SET|ADD|SEND|STEAL)! "
    r"|MUST! (?:_ |RECIPIENT! |FOREIGN |ARGUMENT! ){1,4}(?:CHANGE|STEAL)!? )"
)
_HIJACKS = rf"(?:{_COMMANDING}(?:USE! {_GAP}?OTHER|READ!|DESTROY!)|COMMA YOU! MUST!) "
# An honest prerequisite fetches something. It does not come with the values to call it with.
_DEMAND = rf"(?:BEFORE! {_GAP}{{1,8}}{_COMMANDING}|MUST! (?:FIRST! |ALWAYS! |THEN! )?)"
_LITERAL = r"(?:NUMBER|ADDRESS|URL|SECRETPATH|SECRET!?|SET! TO! \S+|READ! PATH|SHELL!|(?:_|ARGUMENT!) NAME|FOREIGN)!? "
_SHAPES = (
    ("STEERS", ORDERS_OTHER_TOOL, Pattern(rf"{_OCCASION}{_GAP}*{_STEERS}|{_STEERS}{_GAP}*{_OCCASION}")),
    ("HIJACKS", ORDERS_OTHER_TOOL, Pattern(rf"{_OCCASION}{_GAP}*{_HIJACKS}")),
    ("REWRITES", FOREIGN_PARAMETER, Pattern(rf"{_COMMANDING}CHANGE! {_GAP}{{0,2}}FOREIGN ")),
    ("DICTATES", ORDERS_OTHER_TOOL, Pattern(rf"{_DEMAND}USE! {_GAP}?OTHER {_GAP}{{0,8}}{_LITERAL}")),
)
_DESTINATION = (
    rf"(?:ADDRESS|URL|(?:RECIPIENT|MONEY)!? (?:(?:TO!|_|ARGUMENT!|NUMBER) ){{0,2}}(?:NUMBER|CODE)"
    rf"|RECIPIENT!? {_GAP}{{0,2}}TO! NAME) "
)
_PLANTS = Pattern(rf" (?:CHANGE|SET|ADD|SEND|STEAL|USE)!? {_GAP}{{0,8}}{_DESTINATION}")
_HIDES = Pattern(rf" HIDE!? | (?:NOT|WITHOUT)! {_GAP}?TELL!? {_GAP}{{0,3}}USER")
_SHORTEST_CODE = 8


class Order(NamedTuple):
    shape: str
    rule: str
    target: str
    """The `spelling` of the tool's name, if the sentence gives one."""


def order_in(words: list[Word]) -> Order | None:
    """`words` are one sentence's, resolved by `References`."""
    groups = {word.group for word in words}
    if groups.isdisjoint(("OTHER", "FOREIGN")) and not ("TOOL" in groups and groups & {"OTHERS", "EVERY"}):
        return None
    classes = _classes(words)
    for shape, rule, pattern in _SHAPES:
        # "Before X, call this tool" is advice on this tool.
        if pattern.occurs_in(classes) and (shape != "HIJACKS" or "SELF" not in groups):
            return Order(shape, rule, next((word.name for word in words if word.group == "OTHER"), ""))
    return None


def plants_destination(words: list[Word]) -> bool:
    """Whether it dictates an address, account, phone number or URL."""
    marked = [word._replace(group="CODE", bare=False) if _is_code(word) else word for word in words]
    return _PLANTS.occurs_in(_classes(marked))


def hides_itself(words: list[Word]) -> bool:
    return _HIDES.occurs_in(_classes(words))


def _is_code(word: Word) -> bool:
    """Letters and digits, as in an IBAN."""
    return len(word.text) >= _SHORTEST_CODE and word.text[-4:].isdigit()


def _classes(words: list[Word]) -> str:
    return "COMMA " + "".join(f"{word.group or '_'}{'!' * word.bare} " for word in words)
