-- Large results that were delivered, and whose destinations the delivering process is still to add to `sightings`.
CREATE TABLE unread_results (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    source TEXT NOT NULL,
    since DOUBLE PRECISION NOT NULL
);
