"""Turning text into index terms: word stems, CJK bigrams, and one shared term for each group of synonyms."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import groupby, pairwise

GROUP_MARK = "§"
_PHRASING_MARK = "~"

_STOP_TEXT = """a an the of to in on at by for from with and or but is are was were be been am it its this that these
those i me my we us our you your he she his her they them their do does did can could would should will please want need
as so if then than there here what which how have has had s t m d ll ve just some any into about tool mcp args use using
let via not no very too also called named up out soon again anything something whether when"""
_STOP_WORDS = frozenset(_STOP_TEXT.split())
# Words that begin alike, such as "scrape" and "scraper", form a group too.
_FAMILY_LENGTH = 5
_LONGEST_CJK_WORD = 4
_CJK_PARTICLES = frozenset("的了我把吗呢吧请这那")


def stem(word: str) -> str:
    if len(word) > 4 and word.endswith(("ies", "ied")):
        word = word[:-3] + "y"
    elif len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "news")):
        word = word[:-1]
    for suffix, shortest in (("ing", 6), ("ed", 5), ("ion", 8), ("ment", 9), ("ly", 7)):
        if len(word) >= shortest and word.endswith(suffix):
            word = word.removesuffix(suffix)
            break
    if len(word) > 3 and word[-1] == "e":
        word = word[:-1]
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


@cache
def _synonym_groups() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    table = files(__package__).joinpath("synonyms.txt").read_text(encoding="utf-8")
    for number, line in enumerate(table.splitlines()):
        if not line.startswith("#"):
            for word in dict.fromkeys(map(stem, line.split())):
                groups.setdefault(word, []).append(f"{GROUP_MARK}{number}")
    return groups


def _script(character: str) -> str:
    if character.isalpha():
        return "cjk" if character >= "\u2e80" else "letter"
    return "digit" if character.isdigit() else ""


def _camel_parts(run: str) -> Iterator[str]:
    start = 0
    for at in range(1, len(run)):
        ends_acronym = run[at + 1 : at + 2].islower() and run[at + 1 :] != "s"
        if run[at].isupper() and (run[at - 1].islower() or ends_acronym):
            yield run[start:at]
            start = at
    if start:
        yield run[start:]


def _word_terms(run: str) -> Iterator[str]:
    # The whole run stays too, so that "github" finds "GitHub".
    for word in (run,) if run.islower() else map(str.casefold, (run, *_camel_parts(run))):
        if word not in _STOP_WORDS:
            root = stem(word)
            yield root
            yield from _synonym_groups().get(root, ())
            if len(root) >= _FAMILY_LENGTH:
                yield GROUP_MARK + root[:_FAMILY_LENGTH]


def _cjk_terms(run: str) -> Iterator[str]:
    groups = _synonym_groups()
    covered = 0
    for at in range(len(run)):
        pair = run[at : at + 2]
        ends = range(min(at + _LONGEST_CJK_WORD, len(run)), max(at, covered), -1)
        word = next((run[at:end] for end in ends if run[at:end] in groups), "")
        if word != pair and (len(pair) == 2 or len(run) == 1) and _CJK_PARTICLES.isdisjoint(pair):
            yield pair
        if word:
            yield word
            yield from groups[word]
            covered = at + len(word)


def phrasing(query: str) -> list[str]:
    """Stop words and pairs of words. They match no tool's text, but "how many" or "get rid" tell what kind is meant."""
    words = ["".join(run) for is_word, run in groupby(query.casefold(), str.isalpha) if is_word]
    turns = [*filter(_STOP_WORDS.__contains__, words), *map(_PHRASING_MARK.join, pairwise(words))]
    return [_PHRASING_MARK + turn for turn in turns]


class Terms(dict[str, str]):
    """Remembers the terms of each piece of text between spaces, since a tool list repeats few words many times."""

    def __missing__(self, piece: str) -> str:
        found: list[str] = []
        if piece.isascii() and piece.isalpha():
            found += _word_terms(piece)
        else:
            for script, characters in groupby(unicodedata.normalize("NFKC", piece), _script):
                if script:
                    found += (_cjk_terms if script == "cjk" else _word_terms)("".join(characters))
        self[piece] = " ".join(found)
        return self[piece]

    def of(self, text: str) -> str:
        """Terms between spaces, each word followed by its groups. They hold no quotes or ASCII punctuation."""
        return " ".join(map(self.__getitem__, text.replace("_", " ").split()))
