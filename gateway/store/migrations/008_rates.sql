CREATE TABLE rate_uses (
    counter TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (counter, expires)
);
CREATE INDEX rate_uses_expires ON rate_uses (expires);
