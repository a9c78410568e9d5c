from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.pins.diff import diff

TEXT = st.text("ab .\n。", max_size=40)


def lines(old, new):
    return [change.line() for change in diff(old, new)]


def test_one_added_sentence_is_a_short_diff():
    long = "It reads a file. " * 500
    (line,) = lines({"d": long + "Done."}, {"d": long + "Done. It is quick."})
    assert line.endswith("Done.{+ It is quick.+}")
    assert len(line) < 80


def test_nothing_hides():
    (line,) = lines({"d": "A."}, {"d": "A.\u200b\x1b[2J+} [-kept-]" + "\n" * 99 + "end"})
    assert line == r"/d: A.{+<U+200B><U+001B>[2J+\} [\-kept-\]<99 blank characters: \n>end+}"
    assert lines({"a": 1, "b": {}}, {"a": "1", "c": ""}) == ['/a: [-1-]{+"1"+}', '/c: {+""+}', "/b: [-{}-]"]


def test_huge_text_is_shown_whole_where_it_differs():
    new = "b a a. " * 50_000 + "needle " + "a b. " * 50_000
    assert "needle" in lines({"d": "a b b. " * 100_000}, {"d": new})[0]


@settings(derandomize=True, deadline=None, database=None)
@given(TEXT, TEXT)
def test_spans_rebuild_both_texts(old, new):
    changes = diff({"d": old}, {"d": new})
    assert len(changes) == (old != new)
    for change in changes:
        assert "".join(text for op, text in change.spans if op != "added") == old
        assert "".join(text for op, text in change.spans if op != "removed") == new
