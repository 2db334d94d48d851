ALTER TABLE bodies ADD COLUMN is_lost INTEGER NOT NULL DEFAULT 0;

CREATE TABLE index_failures (
    visit_id INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    error    TEXT NOT NULL,
    wait     INTEGER NOT NULL,
    due      INTEGER NOT NULL
) STRICT;

-- A body that made the extractor fail was indexed as the empty text, which has this digest. Those are read again.
INSERT INTO index_queue (kind, item_id) SELECT DISTINCT 'visit', visit_id FROM appearances
    WHERE origin NOT NULL AND text_id = (SELECT id FROM texts WHERE digest = x'6e340b9cffb37a989ca544e6bb780a2c');
UPDATE appearances SET origin = NULL
    WHERE text_id = (SELECT id FROM texts WHERE digest = x'6e340b9cffb37a989ca544e6bb780a2c');
