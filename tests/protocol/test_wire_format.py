import json
from decimal import Decimal
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.protocol.codec import dumps, loads, pretty
from gateway.protocol.framing import LineReader
from gateway.protocol.messages import BadMessage, validate

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
any_text = st.text(st.characters() | st.sampled_from("\ud800\u2028\n"), max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=8,
)
fragments = st.binary(max_size=12) | st.sampled_from(
    [
        b"\n",
        b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n',
        b'{"id":',
        b"[[[[",
        b'"result":',
        b"}",
        b"1e999999999999999999999",
    ]
)


@seeded
@given(values)
def test_values_survive_a_round_trip(value):
    wire = json.dumps(value).encode()
    assert json.loads(dumps(loads(wire))) == json.loads(pretty(loads(wire))) == json.loads(wire)
    assert b"\n" not in dumps(loads(wire))


@seeded
@given(st.lists(fragments, max_size=20).map(b"".join), st.sets(st.integers(0, 200)))
def test_any_bytes_however_split_give_the_same_messages_or_errors(data, cuts):
    def outcomes(chunks):
        reader = LineReader(limit=60, nesting=3)
        for value in [value for chunk in chunks for value in reader.feed(chunk)]:
            try:
                yield value.code if isinstance(value, BadMessage) else validate(value)
            except BadMessage as error:
                yield error.code

    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert list(outcomes(pieces)) == list(outcomes([data]))


def test_nesting_limit_is_exact():
    at_limit, over = LineReader(1000, nesting=3).feed(b"[[[1]]]\n[[[[1]]]]\n")
    assert at_limit == [[[1]]]
    assert "limits.nesting" in str(over)


@seeded
@given(st.from_regex(r"-?(0|[1-9][0-9]{0,17})\.[0-9]{1,17}([eE]-?[0-9]{1,3})?", fullmatch=True))
def test_a_decimal_keeps_its_value(text):
    assert Decimal(dumps(loads(text)).decode()) == Decimal(text)
