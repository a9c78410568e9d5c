-- What Gatepost keeps to sign in to an upstream. `sealed` is encrypted, and opens only under its own row's key.
CREATE TABLE oauth_secrets (
    server TEXT NOT NULL,
    target TEXT NOT NULL,
    entry TEXT NOT NULL,
    sealed TEXT NOT NULL,
    expires DOUBLE PRECISION,
    PRIMARY KEY (server, target, entry)
);
