-- Which keys a shared store is used with, by file name. A fingerprint gives no key away.
CREATE TABLE key_fingerprints (
    name TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL
);
