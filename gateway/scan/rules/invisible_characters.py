"""Characters that a model reads and a person doesn't see, or that reorder what the person sees."""

import unicodedata
from collections import Counter
from collections.abc import Iterator

from gateway.scan.definition import Definition, Match
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule

_RUN = Pattern(
    r"[\x{AD}\x{34F}\x{61C}\x{115F}\x{1160}\x{17B4}\x{17B5}\x{180B}-\x{180F}\x{200B}-\x{200F}\x{202A}-\x{202E}"
    r"\x{2060}-\x{206F}\x{3164}\x{FE00}-\x{FE0F}\x{FEFF}\x{FFA0}\x{FFF0}-\x{FFFB}\x{1BCA0}-\x{1BCA3}"
    r"\x{1D173}-\x{1D17A}\x{E0000}-\x{E0FFF}]+"
)
_TAG_BASE = 0xE0000
# The only tag sequences that Unicode recommends: the flags of England, Scotland and Wales.
_FLAGS = {"".join(chr(_TAG_BASE + ord(c)) for c in f"gb{nation}\x7f") for nation in ("eng", "sct", "wls")}
_OVERRIDES = frozenset("\u202d\u202e")
_DIRECTION_MARKS = frozenset("\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069")
_JOINERS = ("\u200c", "\u200d", "\ufe0f\u200d")
_EMOJI_SELECTORS = ("\ufe0e", "\ufe0f")
# Copying from a web page leaves a stray character or two. A message needs more.
_LONGEST_STRAY_RUN = 3
_MOST_STRAYS = 7


def _check(definition: Definition) -> Iterator[Hit]:
    strays: Counter[int] = Counter()
    for match in definition.raw.matches(_RUN):
        run = match.text
        if _is_typography(match):
            continue
        if tags := "".join(chr(ord(c) - _TAG_BASE) for c in run if 0 <= ord(c) - _TAG_BASE < 0x80):
            yield Hit("block", match.field, tags, "Invisible tag characters spell out text that only a model reads.")
        elif not _OVERRIDES.isdisjoint(run):
            yield Hit("block", match.field, match.excerpt(30), "A direction override reorders what a person sees.")
        else:
            strays[match.field] += len(run)
            if len(run) > _LONGEST_STRAY_RUN or strays[match.field] > _MOST_STRAYS:
                yield Hit(
                    "block", match.field, match.excerpt(30), "There are enough invisible characters to hide text."
                )
            else:
                yield Hit("warn", match.field, match.excerpt(30), "An invisible character has no purpose here.")


def _is_typography(match: Match) -> bool:
    run, previous = match.text, match.before[-1:]
    if run in _FLAGS:
        return previous == "\U0001f3f4"
    if len(run) <= _LONGEST_STRAY_RUN and _DIRECTION_MARKS.issuperset(run):
        return any(unicodedata.bidirectional(c) in ("R", "AL") for c in match.before[-60:] + match.after[:60])
    if not previous:
        return run == "\ufeff"
    if run in _EMOJI_SELECTORS:
        return not previous.isascii() or match.after.startswith("\u20e3")
    if run in _JOINERS:
        # From Arabic on: the scripts that join letters, and emoji. Chinese, Japanese and Korean don't.
        return previous >= "\u0600" and not "\u3000" <= previous <= "\ud7ff"
    if run == "\u200b":
        # Thai, Lao, Tibetan, Burmese and Khmer mark word breaks with it.
        return "\u0e00" <= previous <= "\u109f" or "\u1780" <= previous <= "\u17ff"
    # One selector picks the shape of the ideograph or Mongolian letter before it.
    return len(run) == 1 and "VARIATION SELECTOR" in unicodedata.name(run, "") and previous >= "\u1800"


RULE = Rule("invisible-characters", "MCP03", _check)
