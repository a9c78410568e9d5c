from pathlib import Path

from gateway.scan import RULE_IDS
from gateway.scan.rules import RULES

DOCS = (Path(__file__).parents[2] / "docs/scanner.md").read_text(encoding="utf-8")
ENTRIES = dict(entry.split("\n## ")[0].split("`\n\n", 1) for entry in DOCS.split("\n### `")[1:])


def test_the_docs_have_an_entry_for_each_rule_and_no_other():
    assert sorted(ENTRIES) == sorted(RULE_IDS)


def test_each_entry_has_a_class_and_a_remedy():
    classes = {rule.id: rule.owasp for rule in RULES}
    for rule, entry in ENTRIES.items():
        assert entry.startswith(classes.get(rule, "MCP")), rule
        assert "**Remedy:**" in entry, rule
