-- What has been announced, so that no process announces it again. The rows of one message share channel and time.
CREATE TABLE notices (
    digest TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    sent DOUBLE PRECISION NOT NULL
);

CREATE INDEX notices_by_age ON notices (sent);

-- Webhook messages still to be delivered. `target` is a keyed digest of the URL, which is a secret.
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    target TEXT NOT NULL,
    body TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    due DOUBLE PRECISION NOT NULL
);
