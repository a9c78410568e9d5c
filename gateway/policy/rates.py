"""Rate limits: a sliding window for each caller and tool, shared by all processes on the store."""

import hashlib
import math
import time
from collections.abc import Sequence

from gateway.policy.facts import CallFacts, Decision, Rate
from gateway.store import Store, Transaction

# Calls that leave the window within the same step share a row, so a counter has about this many rows at most.
_STEPS = 100


async def take(store: Store, rates: Sequence[Rate], facts: CallFacts, caller_key: str) -> Decision | None:
    """Count the call against every rate, or refuse it and count nothing."""
    if not rates:
        return None
    counters = {_counter(rate, facts, caller_key): rate for rate in rates}

    def count(tx: Transaction) -> Decision | None:
        now = time.time()
        tx.execute("DELETE FROM rate_uses WHERE expires <= ?", (now,))
        full = [(free, rate) for counter, rate in counters.items() if (free := _full_until(tx, counter, rate))]
        if full:
            free, rate = max(full, key=lambda pair: pair[0])
            limit = f"{rate.calls} {'call' if rate.calls == 1 else 'calls'} of this tool in {rate.per:.10g} s"
            return Decision(
                "deny", rate.rule, f"the rate limit of {limit} is used up. Try again in {math.ceil(free - now)} s"
            )
        for counter, rate in counters.items():
            step = rate.per / _STEPS
            tx.execute(
                "INSERT INTO rate_uses (counter, expires, calls) VALUES (?, ?, 1)"
                " ON CONFLICT (counter, expires) DO UPDATE SET calls = rate_uses.calls + 1",
                (counter, math.ceil((now + rate.per) / step) * step),
            )
        return None

    return await store.write(count)


def _counter(rate: Rate, facts: CallFacts, caller_key: str) -> str:
    # Without the rule's line, so that editing the file above it doesn't reset the count.
    identity = (caller_key, facts.server, facts.tool, rate.scope, rate.calls, rate.per)
    return hashlib.sha256(ascii(identity).encode()).hexdigest()


def _full_until(tx: Transaction, counter: str, rate: Rate) -> float | None:
    used, oldest = tx.execute("SELECT SUM(calls), MIN(expires) FROM rate_uses WHERE counter = ?", (counter,)).fetchone()
    return float(oldest) if used and used >= rate.calls else None
