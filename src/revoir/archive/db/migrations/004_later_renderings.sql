CREATE TABLE later_renderings (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    visit_id     INTEGER NOT NULL UNIQUE REFERENCES visits,
    made         INTEGER NOT NULL,
    body_id      INTEGER REFERENCES bodies,
    thumbnail_id INTEGER REFERENCES bodies,
    shortfall    TEXT,
    unanswered   INTEGER NOT NULL,
    components   INTEGER NOT NULL,
    is_stale     INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX later_renderings_by_body ON later_renderings (body_id);
CREATE INDEX later_renderings_by_thumbnail ON later_renderings (thumbnail_id);
CREATE INDEX later_renderings_stale ON later_renderings (visit_id) WHERE is_stale;

CREATE TABLE later_loans (
    visit_id    INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    exchange_id INTEGER NOT NULL,
    PRIMARY KEY (visit_id, exchange_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX later_loans_by_exchange ON later_loans (exchange_id);

CREATE TABLE render_queue (visit_id INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE) STRICT;

CREATE TRIGGER render_new_copy AFTER UPDATE OF version_id ON visits
    WHEN old.version_id IS NULL AND new.version_id NOT NULL AND new.via != 'crawl' AND NOT new.is_imported
    AND NOT EXISTS (SELECT 1 FROM renderings WHERE visit_id = new.id)
    BEGIN INSERT OR IGNORE INTO render_queue VALUES (new.id); END;
CREATE TRIGGER outdate_by_rendering AFTER INSERT ON renderings BEGIN
    DELETE FROM render_queue WHERE visit_id = new.visit_id;
    UPDATE later_renderings SET is_stale = 1 WHERE visit_id = new.visit_id;
END;
CREATE TRIGGER outdate_by_deleted_component AFTER DELETE ON components
    BEGIN UPDATE later_renderings SET is_stale = 1 WHERE visit_id = old.visit_id; END;
CREATE TRIGGER outdate_by_replaced_component AFTER UPDATE OF exchange_id ON components
    BEGIN UPDATE later_renderings SET is_stale = 1 WHERE visit_id = old.visit_id; END;
CREATE TRIGGER outdate_by_deleted_exchange AFTER DELETE ON exchanges BEGIN
    UPDATE later_renderings SET is_stale = 1
        WHERE visit_id IN (SELECT visit_id FROM later_loans WHERE exchange_id = old.id);
END;
CREATE TRIGGER outdate_by_changed_exchange AFTER UPDATE OF body_id, url_id ON exchanges
    WHEN (old.body_id, old.url_id) IS NOT (new.body_id, new.url_id) BEGIN
    UPDATE later_renderings SET is_stale = 1 WHERE visit_id IN (
        SELECT visit_id FROM components WHERE exchange_id = old.id
        UNION ALL SELECT visit_id FROM later_loans WHERE exchange_id = old.id);
END;
CREATE TRIGGER new_later_rendering AFTER INSERT ON later_renderings BEGIN
    INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id IN (new.body_id, new.thumbnail_id);
    INSERT INTO index_queue (kind, item_id) VALUES ('visit', new.visit_id);
END;
CREATE TRIGGER deleted_later_rendering AFTER DELETE ON later_renderings BEGIN
    INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id IN (old.body_id, old.thumbnail_id);
    DELETE FROM appearances WHERE (visit_id, place) = (old.visit_id, 3);
END;

DROP VIEW visit_bodies;
CREATE VIEW visit_bodies (visit_id, body_id) AS
    SELECT visit_id, body_id FROM components JOIN exchanges ON exchanges.id = exchange_id WHERE body_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM renderings
    UNION ALL SELECT visit_id, thumbnail_id FROM renderings WHERE thumbnail_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM later_renderings WHERE body_id IS NOT NULL
    UNION ALL SELECT visit_id, thumbnail_id FROM later_renderings WHERE thumbnail_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM dropped_text;

INSERT INTO render_queue SELECT id FROM visits WHERE version_id NOT NULL AND via != 'crawl' AND NOT is_imported
    AND NOT EXISTS (SELECT 1 FROM renderings WHERE visit_id = visits.id);
