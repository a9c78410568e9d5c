"""A full-text index of tool definitions, in memory."""

import sqlite3
import weakref

from gateway.surface.search.definition import Definition, name_in, properties_of, spellings, text_of
from gateway.surface.search.ranking import Ranking
from gateway.surface.search.terms import Terms, phrasing

_SUMMARY_LENGTH = 160
_TEXT_LENGTH = 600
_QUERY_LENGTH = 1000
_QUERY_TERMS = 100
_CANDIDATES = 50
_SEARCH = "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 5, 2, 0.5), rowid LIMIT ?"


def searched_fields(definition: Definition) -> tuple[str, str, str]:
    """The name, the opening of the description, and the details."""
    description = text_of(definition, "description").strip()[:_TEXT_LENGTH]
    title = text_of(definition, "title") or text_of(definition.get("annotations"), "title")
    cut = description.find(" ", _SUMMARY_LENGTH)
    summary, rest = (description, "") if cut < 0 else (description[:cut], description[cut:])
    details = [rest]
    for name, schema in properties_of(definition.get("inputSchema")).items():
        details.append(name)
        if isinstance(schema, dict) and isinstance(schema.get("enum"), list):
            details += (choice for choice in schema["enum"] if isinstance(choice, str))
    return (
        text_of(definition, "name")[:_TEXT_LENGTH],
        f"{title[:_SUMMARY_LENGTH]} {summary}",
        " ".join(details)[: 2 * _TEXT_LENGTH],
    )


class ToolIndex:
    def __init__(self, definitions: list[Definition]) -> None:
        self._definitions = list(definitions)
        self._named: dict[str, list[int]] = {}
        # Whole names go in first, so that they rank above names that match only without their prefix.
        for both in zip(*map(spellings, definitions), strict=True):
            for position, name in enumerate(both):
                self._named.setdefault(name, []).append(position)
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        terms = Terms()
        indexed = [list(map(terms.of, searched_fields(tool))) for tool in definitions]
        self._ranking = Ranking(indexed)
        with self._database:
            self._database.execute(
                "CREATE VIRTUAL TABLE tools USING fts5(name, summary, details, content='', tokenize='ascii')"
            )
            self._database.executemany(
                "INSERT INTO tools (rowid, name, summary, details) VALUES (?, ?, ?, ?)",
                ((position, *fields) for position, fields in enumerate(indexed)),
            )

    def find(self, query: str, limit: int = 5) -> list[Definition]:
        """The best matches, best first. A tool whose name is the query comes before all others."""
        positions = list(self._named.get(name_in(query), ()))
        terms = Terms().of(query[:_QUERY_LENGTH]).split()[:_QUERY_TERMS]
        if terms:
            expression = " OR ".join(f'"{term}"' for term in dict.fromkeys(terms))
            rows = self._database.execute(_SEARCH, (expression, max(limit, _CANDIDATES)))
            positions += self._ranking.order([position for (position,) in rows], terms, phrasing(query[:_QUERY_LENGTH]))
        return [self._definitions[position] for position in dict.fromkeys(positions)][:limit]
