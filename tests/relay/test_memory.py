"""What a call held is freed when it ends, without waiting for the cycle collector."""

import psutil
import pytest

from tests.support.wire import text_of

CALLS, MEGABYTES = 30, 4
TEXT = "x" * MEGABYTES * 1_000_000
DONE = {"content": [{"type": "text", "text": "done"}]}


@pytest.mark.sqlite_only
def test_large_arguments_do_not_pile_up(server, wrap):
    client = wrap(server)

    def megabytes_after(calls):
        for _ in range(calls):
            assert text_of(client.call("read_note", {"do": "result", "result": DONE, "text": TEXT})) == "done"
        return psutil.Process(client.process.pid).memory_info().rss / 1e6

    before = megabytes_after(3)
    assert megabytes_after(CALLS) - before < CALLS * MEGABYTES / 2
