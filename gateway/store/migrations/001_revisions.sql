-- Lets a process notice, with one cheap query, that another has changed something.
CREATE TABLE revisions (
    topic TEXT PRIMARY KEY,
    number INTEGER NOT NULL
);
