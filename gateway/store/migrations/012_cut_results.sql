-- The text of results that were over the budget, in pieces, as JSON strings. `owner` is a keyed digest of the caller.
CREATE TABLE cut_results (
    id TEXT NOT NULL,
    piece INTEGER NOT NULL,
    owner TEXT NOT NULL,
    total INTEGER NOT NULL,
    warning TEXT NOT NULL,
    expires DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (id, piece)
);

CREATE INDEX cut_results_by_owner ON cut_results (owner, expires);
