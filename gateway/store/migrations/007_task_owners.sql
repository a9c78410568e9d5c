-- A keyed digest of server, principal and task id, for each task that a principal started.
CREATE TABLE task_owners (
    claim TEXT PRIMARY KEY,
    expires DOUBLE PRECISION NOT NULL
);

CREATE INDEX task_owners_by_expiry ON task_owners (expires);
