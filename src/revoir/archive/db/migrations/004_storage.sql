ALTER TABLE visits ADD COLUMN environment TEXT;
ALTER TABLE visits ADD COLUMN storage_is_whole INTEGER NOT NULL DEFAULT 0;

CREATE TABLE storage_items (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    visit_id INTEGER NOT NULL REFERENCES visits,
    name     BLOB NOT NULL,
    area     TEXT NOT NULL,
    body_id  INTEGER NOT NULL REFERENCES bodies,
    since    INTEGER NOT NULL,
    until    INTEGER NOT NULL
) STRICT;
CREATE INDEX storage_items_by_visit ON storage_items (visit_id);
CREATE INDEX storage_items_by_name ON storage_items (name);
CREATE INDEX storage_items_by_body ON storage_items (body_id);

CREATE TABLE storage_writes (
    digest   BLOB NOT NULL UNIQUE,
    visit_id INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    since    INTEGER NOT NULL,
    until    INTEGER NOT NULL
) STRICT;
CREATE INDEX storage_writes_by_visit ON storage_writes (visit_id);

CREATE TRIGGER sum_new_storage_item AFTER INSERT ON storage_items
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = new.body_id; END;
CREATE TRIGGER sum_deleted_storage_item AFTER DELETE ON storage_items
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = old.body_id; END;

DROP VIEW visit_bodies;
CREATE VIEW visit_bodies (visit_id, body_id) AS
    SELECT visit_id, body_id FROM components JOIN exchanges ON exchanges.id = exchange_id WHERE body_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM renderings
    UNION ALL SELECT visit_id, thumbnail_id FROM renderings WHERE thumbnail_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM later_renderings WHERE body_id IS NOT NULL
    UNION ALL SELECT visit_id, thumbnail_id FROM later_renderings WHERE thumbnail_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM dropped_text
    UNION ALL SELECT visit_id, body_id FROM storage_items;
