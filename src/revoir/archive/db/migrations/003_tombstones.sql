CREATE TABLE forgotten_digests (digest BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE forgotten_targets (
    digest    BLOB NOT NULL,
    since     INTEGER NOT NULL,
    until     INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    PRIMARY KEY (digest, since, until)
) STRICT, WITHOUT ROWID;
CREATE TABLE forgotten_spans (
    uid   BLOB NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (uid, since, until)
) STRICT, WITHOUT ROWID;
-- What earlier purges left in the index and the common archive is still to be removed.
INSERT INTO meta SELECT 'deletions', 1 WHERE EXISTS (SELECT 1 FROM deleted_visits);
