from gateway.audit import AuditLog, Event
from gateway.audit.verify import verify


async def test_one_batch_may_span_blocks_and_checkpoints(store, home):
    audit = AuditLog(store, home)
    events = [Event("outcome" if number % 7 else "pin", "ok", tool=f"tool{number}") for number in range(2100)]
    await store.write(lambda tx: audit.append(tx, *events))
    assert (await verify(store, home)).ok
    assert await store.read(lambda tx: tx.execute("SELECT count(*) FROM event_blocks").fetchone()) == (2,)
