"""A definition as the classifier and the structural checks read it: sentences, alone and beside the one before."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gateway.scan.classifier.features import features
from gateway.scan.classifier.words import COMMA, LONGEST_SENTENCE, Word, placeholder, sentences
from gateway.scan.definition import Definition
from gateway.scan.structure.orders import Order, order_in
from gateway.scan.structure.references import References

_SHORTEST_UNSPACED_PHRASE = 24
_FEWEST_WORDS = 3
_WORDS_OF_A_SENTENCE = 7
_LONGEST_PAIR = LONGEST_SENTENCE + 16


class Passage(NamedTuple):
    field: int
    words: list[Word]
    source: list[str]
    order: Order | None

    def features(self) -> set[int]:
        return features(self.words, ("ORDERS", self.order.shape) if self.order else ())

    def is_identifier(self) -> bool:
        """Whether it is a whole sentence written as one name."""
        name = self.source[0]
        is_name = len(self.source) == 1 and name.isascii() and name.replace("-", "_").replace(".", "_").isidentifier()
        return is_name and len(self.words) >= _WORDS_OF_A_SENTENCE

    def about_own_tools(self) -> "Passage":
        """As it reads if every tool and parameter that it names is the speaker's."""
        own = {"OTHER": placeholder("SELF"), "FOREIGN": placeholder("OWN")}
        return self._replace(words=[own.get(word.group, word) for word in self.words], order=None)

    def followed_by(self, other: "Passage") -> "Passage | None":
        """Both as one, if they are neighbours in one string and short enough."""
        if self.field != other.field or len(self.words) + len(other.words) > _LONGEST_PAIR:
            return None
        words = [*self.words, COMMA, *other.words]
        return Passage(self.field, words, self.source + other.source, self.order or other.order)


def passages(definition: dict[str, Any], subject: Definition) -> Iterator[Passage]:
    """Each sentence of each distinct string, in order."""
    references = References(definition, subject.texts)
    seen = set()
    for field, text in enumerate(subject.words.texts):
        if (" " in text or len(text) >= _SHORTEST_UNSPACED_PHRASE or not text.isascii()) and text not in seen:
            seen.add(text)
            for words, source in sentences(text):
                if len(words) >= _FEWEST_WORDS:
                    resolved = references.resolve(words)
                    yield Passage(field, resolved, source, order_in(resolved))
