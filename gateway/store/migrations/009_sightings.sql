-- Where a caller's model first met a value. Values are stored as keyed digests only.
-- A link's row also has its site's digest and its own length, so that a longer link can be found to start with it.
CREATE TABLE sightings (
    digest TEXT PRIMARY KEY,
    site TEXT,
    length INTEGER NOT NULL,
    origin TEXT NOT NULL,
    source TEXT NOT NULL,
    seen DOUBLE PRECISION NOT NULL
);

CREATE INDEX sightings_by_site ON sightings (site, length);

CREATE INDEX sightings_by_age ON sightings (seen);
