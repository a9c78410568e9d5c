-- The hash chain. It has no index but its key, since each would cost every call two more page writes.
-- `details` is last, so that reading the other columns never walks through a long value.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    writer TEXT NOT NULL,
    key_id TEXT NOT NULL,
    call_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    decision TEXT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    caller TEXT NOT NULL,
    previous TEXT NOT NULL,
    hash TEXT NOT NULL,
    details TEXT NOT NULL
);
-- What each full block of events holds, so that a search can skip the blocks that cannot match.
CREATE TABLE event_blocks (
    last_seq INTEGER PRIMARY KEY,
    earliest DOUBLE PRECISION NOT NULL,
    latest DOUBLE PRECISION NOT NULL,
    terms TEXT NOT NULL
);
