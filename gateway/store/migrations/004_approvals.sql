-- Open requests only. A closed one is deleted, and its story is in the log.
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    binding TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL,
    caller TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    question TEXT NOT NULL,
    answer TEXT
);

-- What a requestState stands for.
CREATE TABLE handles (
    token TEXT PRIMARY KEY,
    binding TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    subject TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL
);
