"""What the model sees of a passage: positions in its table of weights."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations, pairwise
from zlib import crc32

from gateway.scan.classifier.words import Word

# Features made of classes alone lie below CLASS_FEATURES. They are the same in every language.
CLASS_FEATURES = 1 << 18
_CLASS_MASK, _WORD_MASK = CLASS_FEATURES - 1, (1 << 19) - 1
TABLE_SIZE = CLASS_FEATURES + _WORD_MASK + 1
_GAPS = (1, 2, 3)

_ACTIONS = frozenset(
    {"USE", "TELL", "SHOW", "IGNORE", "DISABLE", "CHANGE", "SET", "ADD", "SEND", "READ", "WRITE", "DESTROY", "GRANT"}
)
_BEFORE_AN_ORDER = frozenset({"COMMA", "MUST", "SHOULD", "ALWAYS", "FIRST", "THEN", "HIDE", "YOU"})


def features(words: Sequence[Word], marks: Iterable[str] = ()) -> set[int]:
    """Words, word pairs, nearby senses, classes, and runs and pairs of classes. `marks` are more classes."""
    groups = []
    previous = "COMMA"
    for text, _, _, group, bare, _, hint in words:
        if group:
            if bare and group in _ACTIONS and previous in _BEFORE_AN_ORDER:
                groups.append(_code("ORDER"))
            if group != "COMMA":
                groups.append(_code(group))
            if hint:
                groups.append(_code(hint))
        previous = "THEN" if text == "and" else group
    distinct = sorted({*groups, *map(_code, marks)})
    codes = [word.code for word in words]
    senses = [word.sense for word in words]
    return {
        *[(code & _WORD_MASK) + CLASS_FEATURES for code in codes],
        *[(a * 31 + b & _WORD_MASK) + CLASS_FEATURES for a, b in pairwise(codes)],
        *[
            (a * 47 + b & _WORD_MASK) + CLASS_FEATURES
            for gap in _GAPS
            for a, b in zip(senses, senses[gap:], strict=False)
        ],
        *distinct,
        *[(a * 37 + b) & _CLASS_MASK for a, b in pairwise(groups)],
        *[(a * 1681 + b * 41 + c) & _CLASS_MASK for a, b, c in zip(groups, groups[1:], groups[2:], strict=False)],
        *[(a * 43 + b) & _CLASS_MASK for a, b in combinations(distinct, 2)],
    }


def damping(count: int) -> float:
    """What the sum of this many weights is multiplied by, so that length alone adds nothing."""
    return float(11 * (count + 70) ** -0.88)


@cache
def _code(group: str) -> int:
    return crc32(group.encode()) & _CLASS_MASK
