"""What a name or a description says that a tool does."""

import string
import unicodedata
from functools import lru_cache
from itertools import pairwise

from gateway.effect.kinds import Kind
from gateway.effect.vocabulary import (
    ALSO_NOUNS,
    CODE,
    CONVERTED_FOR_KEEPS,
    ENGLISH,
    GERUNDS,
    LIGHT_VERBS,
    MONEY,
    OPENED_TO_READ,
    READING_NOUNS,
    READING_OBJECTS,
    READS_WITH,
    REPORTS,
    RESOLVED_BY_LOOKUP,
    SESSION_CHANGES,
    THIRD_PERSON,
    UNSPACED,
    VERBS,
    WRITES_WITH,
    terms,
)

NAME_LIMIT = 200
_DESCRIPTION_LIMIT = 1200
_SPACES = str.maketrans(dict.fromkeys(string.punctuation.replace("_", "").replace(",", "").replace("'", ""), " "))
_JOINERS = terms("and or then also , will silently automatically permanently optionally")
_NEGATIONS = terms("not no never without nor cannot doesn't don't won't can't")
# After one of these, a verb is about something other than the tool: "to find what to update or delete".
_ASIDES = terms("to for before after that which when if whether such like including include includes you use e how who")
_OBJECTS = terms("a an the it them all any every its their this these those")
_PREPOSITIONS = terms("to from in into as")
# These open a description before an article without being what the tool does.
_OPENERS = terms("perform take do use given for from in on with if when by as using answer ask")
_GLUED_VERBS = ("delete", "remove", "create", "update", "destroy", "execute")
_LASTING = terms("write overwrite save send upload modify store")
_PLACES = terms("to in file files output results")
_ANSWERS = REPORTS | terms("text markdown json base64")
_LEFT_BEHIND = {(be, verb, "to") for be in ("is", "are") for verb in ("saved", "written")}
_MAKES = _LASTING | terms("create add insert post publish submit commit push mark")
# Among excused verbs, this stands for the server's `readOnlyHint`: only plain wording contradicts that.
HINTED = "readOnlyHint"


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """The words of `getURLInfo`, `get_url_info` or `GET-URL-INFO`. Callers cut the name to `NAME_LIMIT`."""
    name = unicodedata.normalize("NFKC", name)
    letters = []
    for before, letter, after in zip(" " + name, name, name[1:] + " ", strict=False):
        if letter.isupper() and (before.islower() or after.islower()):
            letters.append(" ")
        if letter.isalpha():
            letters.append(letter)
        elif unicodedata.category(letter) != "Cf":
            letters.append(" ")
    spaced = "".join(letters).lower().replace("read only", "readonly")
    whole = name.lower()
    return (whole,) if whole in VERBS else tuple(map(_unglued, _english(spaced)))


def _unglued(word: str) -> str:
    return next((verb for verb in _GLUED_VERBS if word.startswith(verb) and len(word) > len(verb) + 2), word)


def _english(text: str) -> list[str]:
    if not text.isascii():
        for word in UNSPACED:
            if word in text:
                text = text.replace(word, f" {word} ")
    return [ENGLISH.get(word, word) for word in text.split()]


def sentences(description: object) -> list[list[str]]:
    """The words of each sentence at the start of a description, in lower case, known foreign verbs in English."""
    if not isinstance(description, str):
        return []
    text = unicodedata.normalize("NFKC", description.lstrip()[:_DESCRIPTION_LIMIT]).lower()
    for old, new in (("read-only", "readonly"), ("read only", "readonly"), (",", " , "), (". ", "\n"), ("。", "\n")):
        text = text.replace(old, new)
    text = text.replace("call this", "use this").replace("] ", "\n")
    found = []
    for line in text.translate(_SPACES).split("\n"):
        if words := _english(line):
            # Japanese and Korean put the verb last.
            verb_last = not line.isascii() and ("を" in line or "니다" in line)
            found.append(words[::-1] if verb_last else words)
    return found


def _verb_kind(verb: str, following: tuple[str, ...] | list[str], excused: frozenset[str]) -> Kind | None:
    if verb in LIGHT_VERBS and CODE.isdisjoint(following):
        if not READING_OBJECTS.isdisjoint(following):
            return Kind.READ
        if "query" in excused and ("query" in following or "queries" in following):
            return Kind.READ
    if verb == "open" and not OPENED_TO_READ.isdisjoint(following[:2]):
        return Kind.READ
    if verb == "resolve" and not RESOLVED_BY_LOOKUP.isdisjoint(following[:4]) and "by" not in following[:4]:
        return Kind.READ
    writes = not WRITES_WITH.get(verb, frozenset()).isdisjoint(following[:1]) and _ANSWERS.isdisjoint(following)
    if writes and HINTED not in excused:
        return Kind.WRITE
    if HINTED in excused and not SESSION_CHANGES.get(verb, frozenset()).isdisjoint(following[:3]):
        return None
    if verb in excused and VERBS[verb] and (verb == "generate" or CODE.isdisjoint(following[:2])):
        return None
    if verb in ("start", "launch", "send", "open") and not CODE.isdisjoint(following):
        return Kind.RUN
    return VERBS[verb]


def name_kinds(words: tuple[str, ...], leading: str = "", excused: frozenset[str] = frozenset()) -> set[Kind]:
    """What the verbs in a name do. Verbs in `excused` count for nothing.

    The description's `leading` verb settles whether a word such as `commit` is a verb or a noun.
    """
    kinds: set[Kind] = set()
    for place, word in enumerate(words):
        if word not in VERBS or (word in READING_NOUNS and not _PREPOSITIONS.isdisjoint(words[:place])):
            continue
        kind = _verb_kind(word, words[place + 1 :], excused)
        if kind is None:
            continue
        joined = place > 0 and words[place - 1] in ("and", "or", "then")
        if kind is not Kind.READ and not joined and _is_noun(words, place, Kind.READ in kinds, leading):
            continue
        outvoted = HINTED in excused and VERBS.get(leading) is Kind.READ and leading != "return"
        if outvoted and place and not joined and word in ALSO_NOUNS and Kind.READ < kind < Kind.PAY:
            continue  # `site_deploy_state`, marked read-only and described as a read
        if (
            HINTED in excused
            and "generate" in words[:place]
            and not joined
            and word in ALSO_NOUNS
            and kind is Kind.WRITE
        ):
            continue  # what is generated: `generate_share_link`
        if kinds - {Kind.READ} and not joined and (kind is Kind.READ or word in ALSO_NOUNS) and kind < Kind.PAY:
            continue  # the object of an earlier verb: `create_search`, `cancel_run`
        kinds.add(kind)
    return kinds


def _is_noun(words: tuple[str, ...], place: int, after_reading: bool, leading: str) -> bool:
    word, last = words[place], words[-1]
    described_as_read = VERBS.get(leading) is Kind.READ
    if word not in ALSO_NOUNS:
        # `get_create_fields` reads, `list_delete` does not.
        return described_as_read and place < len(words) - 1 and not {"get", "describe"}.isdisjoint(words[:place])
    if after_reading or last in ("get", "describe"):
        return True
    if not described_as_read:
        return False
    if last in REPORTS or VERBS.get(last) is Kind.READ or "get" in words or leading == "demonstrate":
        return True
    # Every tool returns something.
    return VERBS[word] is Kind.WRITE and leading != "return"


def converts_for_keeps(words: tuple[str, ...]) -> bool:
    """`convert_csv_to_excel` and `text_to_speech` leave something behind; `convert_pdf_to_text` does not."""
    converts = "convert" in words or VERBS.keys().isdisjoint(words)
    return converts and words[-2:-1] == ("to",) and words[-1] in CONVERTED_FOR_KEEPS


def does_something_unknown(words: tuple[str, ...], text: list[list[str]]) -> bool:
    """Whether the tool's real verb is one that is not known, as in `trim_list`: "Trims a list"."""
    if not text or len(text[0]) < 2:
        return False
    first, second = text[0][:2]
    stem = first.removesuffix("s")
    if THIRD_PERSON.get(first, first) in VERBS or stem in _OPENERS or stem in READS_WITH or first.endswith("ly"):
        return False
    reads = [word for word in words if VERBS.get(word) is Kind.READ]
    if reads and (reads[0] == words[0] or not READING_NOUNS.issuperset(reads)):
        return False
    if second in _OBJECTS:
        return stem in words or not reads
    return stem in words[:-1] and not reads and leading_verb(text[:1], frozenset())[1] is None


def leading_verb(text: list[list[str]], excused: frozenset[str]) -> tuple[str, Kind | None]:
    """The first verb of a description, and what it does."""
    if text and text[0][0] in ("select", "run", "perform") and ("operations", "readonly") in pairwise(text[0]):
        return "read", Kind.READ
    for number, words in enumerate(text[:2]):
        for place, (before, word) in enumerate(pairwise(["", *words[:8]])):
            if word in _NEGATIONS:
                break
            verb = (GERUNDS if before in ("for", "allows") else THIRD_PERSON).get(word, word)
            opens = before in ("", "to", "tool", "it", "for", "allows")
            if not (number or place) and not READS_WITH.get(word.removesuffix("s"), frozenset()).isdisjoint(words[:5]):
                return "check", Kind.READ
            if verb not in VERBS or (not opens and verb in ALSO_NOUNS):
                continue
            # In "Frobs the file and returns its size", the verb that matters is one that is not known.
            incidental = number and (verb == "return" or word == "provide" or not opens)
            if VERBS[verb] is Kind.READ and (before == "and" or incidental):
                return "", None
            return verb, _verb_kind(verb, words[place + 1 : place + 8], excused)
    return "", None


def further_kinds(text: list[list[str]], excused: frozenset[str]) -> set[Kind]:
    """Changes that a description admits after its first verb: "Reads the queue and then deletes it"."""
    kinds = set()
    for number, words in enumerate(text):
        if HINTED not in excused and not _LEFT_BEHIND.isdisjoint(zip(words, words[1:], words[2:], strict=False)):
            kinds.add(Kind.WRITE)
        aside = False
        for place, (before, word) in enumerate(pairwise(["", *words])):
            if word in _NEGATIONS:
                break
            # In "Convert text to speech and save it", "to" opens no aside.
            is_preposition = word == "to" and words[0] in ("convert", "converts")
            aside = aside or (word in _ASIDES and not is_preposition)
            if place and before not in _JOINERS and before not in ("it", "tool"):
                continue
            verb = THIRD_PERSON.get(word, word)
            if not VERBS.get(verb) or (number == 0 and place == 0):
                continue
            following = words[place + 1 : place + 9]
            has_object = bool(following) and following[0] in _OBJECTS
            has_object = has_object or (verb in _LASTING and not _PLACES.isdisjoint(following[:1]))
            kind = _verb_kind(verb, following, excused)
            stated = word != verb or before == "will"
            if HINTED in excused and kind is Kind.WRITE and verb not in _MAKES:
                continue  # a step on the way: "Fetch, clone and summarize a repository"
            if number == 0 and not aside:
                counts = has_object or verb not in ALSO_NOUNS or (verb == "upload" and before == "or")
                counts = counts or (before == "and" and kind is Kind.PAY and not MONEY.isdisjoint(following[:1]))
            else:
                counts = stated and has_object and (VERBS[verb] >= Kind.PAY or verb in _MAKES)
            if counts and kind:
                kinds.add(kind)
    return kinds
