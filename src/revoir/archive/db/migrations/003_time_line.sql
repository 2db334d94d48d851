ALTER TABLE visits ADD COLUMN outcome TEXT;
CREATE INDEX visits_by_outcome ON visits (page_id, outcome, version_id);
CREATE INDEX visits_with_title ON visits (page_id, started) WHERE title != '';

DELETE FROM text_differences;
ALTER TABLE text_differences ADD COLUMN basis TEXT NOT NULL DEFAULT '';

-- A visit is judged again when what it showed changes.
CREATE TRIGGER judge_new_source AFTER UPDATE OF source_id ON visits
    BEGIN UPDATE visits SET outcome = NULL WHERE id = new.id; END;
CREATE TRIGGER judge_changed_source AFTER UPDATE OF status, error, body_id ON exchanges
    BEGIN UPDATE visits SET outcome = NULL WHERE source_id = new.id; END;
CREATE TRIGGER judge_new_rendering AFTER INSERT ON renderings
    BEGIN UPDATE visits SET outcome = NULL WHERE id = new.visit_id; END;
CREATE TRIGGER judge_deleted_rendering AFTER DELETE ON renderings
    BEGIN UPDATE visits SET outcome = NULL WHERE id = old.visit_id; END;

-- Derived: whether a page's time line holds a change. A page has no row until it has been compared.
CREATE TABLE page_changes (
    page_id     INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
    has_changed INTEGER NOT NULL
) STRICT;

-- The parts of pages whose changes the user does not want to see.
CREATE TABLE mutes (
    page_id      INTEGER NOT NULL REFERENCES pages ON DELETE CASCADE,  -- on whose time line it was muted
    place        TEXT NOT NULL,                 -- a short digest of where the part is
    is_site_wide INTEGER NOT NULL,
    PRIMARY KEY (page_id, place)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER compare_after_mute AFTER INSERT ON mutes BEGIN
    DELETE FROM page_changes WHERE has_changed AND (new.is_site_wide OR page_id = new.page_id);
END;
CREATE TRIGGER compare_after_unmute AFTER DELETE ON mutes BEGIN
    DELETE FROM page_changes WHERE NOT has_changed AND (old.is_site_wide OR page_id = old.page_id);
END;
