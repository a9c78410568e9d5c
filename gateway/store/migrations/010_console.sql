-- `digest` is the SHA-256 of a cookie or of a link's code. `console` names the one console that honours it.
CREATE TABLE console_sessions (
    digest TEXT PRIMARY KEY,
    console TEXT NOT NULL,
    principal TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL
);
CREATE TABLE console_links (
    digest TEXT PRIMARY KEY,
    console TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL
);
