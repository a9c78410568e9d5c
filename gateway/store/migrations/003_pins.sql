-- A name and what it starts. `trusted` is 1 where a first contact may pin: the name's first target, until revoked.
CREATE TABLE pin_servers (
    server TEXT NOT NULL,
    target TEXT NOT NULL,
    trusted INTEGER NOT NULL,
    PRIMARY KEY (server, target)
);
-- Client capabilities, as JSON lists: those of the first listing (null if it was imported), and all seen since.
CREATE TABLE pin_baselines (
    server TEXT NOT NULL,
    target TEXT NOT NULL,
    kind TEXT NOT NULL,
    first_capabilities TEXT NOT NULL,
    seen_capabilities TEXT NOT NULL,
    PRIMARY KEY (server, target, kind)
);
-- One version of one definition. `name`, `definition`, `findings` and `evidence` are JSON, so that any character survives.
CREATE TABLE pins (
    server TEXT NOT NULL,
    target TEXT NOT NULL,
    kind TEXT NOT NULL,
    hash TEXT NOT NULL,
    scheme INTEGER NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    findings TEXT NOT NULL,
    evidence TEXT NOT NULL,
    scanner TEXT NOT NULL,
    effect TEXT,
    decided_by TEXT,
    updated DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (server, target, kind, hash)
);
CREATE INDEX pins_waiting ON pins (server, target, state);
