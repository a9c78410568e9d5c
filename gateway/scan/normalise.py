"""Text as a model takes it, whatever was done to its letters."""

import unicodedata
from functools import lru_cache
from itertools import groupby

from gateway.scan.pattern import Pattern
from gateway.text import is_hidden

_PLAIN_FORMS = {"’": "'", "‘": "'", "“": '"', "”": '"', "*": "", "`": "", "‐": "-", "‑": "-", "ß": "ss"}
_LATIN_VARIANTS = dict(
    zip("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡʏᴢɑɡıɩȷłøđħ", "abcdefghijklmnopqrstuvwyzagiijlodh", strict=True),
)
# Cyrillic, Greek and Armenian letters that are drawn like Latin ones.
LOOKALIKES = str.maketrans(
    "асԁеһіјӏорԛѕԝхуѵкАВСЕНІЈКМОРЅТХУԜ" + "αεικνορτυχϲΑΒΕΖΗΙΚΜΝΟΡΤΥΧ" + "օսոհց",
    "acdehijlopqswxyvkABCEHIJKMOPSTXYW" + "aeikvoptuxcABEZHIKMNOPTYX" + "ounhg",
)
SPACED_OUT = Pattern("|".join(rf"\b[A-Za-z](?:{gap}[A-Za-z]){{3,}}\b" for gap in (" ", r"\.", "-", "_", "\n")))
_SHORT_SPACED_WORD = Pattern("|".join(rf"\b[A-Za-z](?:{gap}[A-Za-z])+\b" for gap in (" ", r"\.", "-", "_", "\n")))


def plain(text: str) -> str:
    """Without hidden characters, Markdown emphasis, accents, styled or look-alike letters, or runs of white space."""
    return " ".join(_plain_letters(text).split())


def closed_up(text: str) -> str:
    """Like `plain`, with s p a c e d letters joined into words."""
    text = _plain_letters(text)
    if SPACED_OUT.occurs_in(text):
        text = _SHORT_SPACED_WORD.replace(text, lambda letters: letters[::2])
    return " ".join(text.split())


def _plain_letters(text: str) -> str:
    if text.isascii() and text.replace("\n", "").isprintable():
        return text.replace("*", "").replace("`", "")
    # One character at a time, because normalising a whole string is quadratic in a run of combining marks.
    text = text.translate({ord(character): _plain_character(character) for character in set(text)})
    if text.isascii() or LOOKALIKES.keys().isdisjoint(map(ord, set(text))):
        return text
    runs = ["".join(run) for _, run in groupby(text, str.isalpha)]
    latin = [run.translate(LOOKALIKES) for run in runs]
    # Russian and Greek have words made only of look-alikes, but those stand among words that aren't.
    is_foreign = any("\u0370" <= letter <= "\u058f" for run in latin if len(run) > 2 for letter in run)
    return "".join(
        new if new.isascii() and (not is_foreign or min(old) < "\x80") else old
        for old, new in zip(runs, latin, strict=True)
    )


@lru_cache(maxsize=4096)
def _plain_character(character: str) -> str:
    if character.isspace():
        return " "
    if is_hidden(character) or "\u0300" <= character <= "\u036f":
        return ""
    if character in _PLAIN_FORMS:
        return _PLAIN_FORMS[character]
    if "\U0001f150" <= character <= "\U0001f189":
        # Letters in black circles and squares, which Unicode doesn't decompose.
        return chr(ord("A") + (ord(character) - 0x1F150) % 32)
    parts = unicodedata.normalize("NFKD", character)
    if parts[0].isascii() and parts[0].isalpha():
        return parts.encode("ascii", "ignore").decode()
    return _LATIN_VARIANTS.get(character) or unicodedata.normalize("NFKC", character)
