ALTER TABLE renderings ADD COLUMN until INTEGER;

-- Format 2 overwrote the states between those that it kept, so nothing is known of how long each was on the screen.
UPDATE renderings SET until = taken + 1 WHERE EXISTS (
    SELECT 1 FROM renderings AS later WHERE later.visit_id = renderings.visit_id AND later.taken > renderings.taken);

ALTER TABLE appearances ADD COLUMN change_id INTEGER;
CREATE INDEX appearances_by_change ON appearances (change_id) WHERE change_id IS NOT NULL;
DROP TRIGGER release_appearance;
DROP TRIGGER release_changed_appearance;
DROP VIEW unused_texts;
CREATE VIEW unused_texts AS SELECT id FROM texts
    WHERE NOT EXISTS (SELECT 1 FROM appearances WHERE text_id = texts.id)
    AND NOT EXISTS (SELECT 1 FROM appearances WHERE label_id = texts.id)
    AND NOT EXISTS (SELECT 1 FROM appearances WHERE change_id = texts.id)
    AND NOT EXISTS (SELECT 1 FROM annotation_texts WHERE text_id = texts.id);
CREATE TRIGGER release_appearance AFTER DELETE ON appearances BEGIN
    DELETE FROM texts WHERE id IN (SELECT id FROM unused_texts WHERE id IN (old.text_id, old.label_id, old.change_id));
END;
CREATE TRIGGER release_changed_appearance AFTER UPDATE ON appearances BEGIN
    DELETE FROM texts WHERE id IN (SELECT id FROM unused_texts WHERE id IN (old.text_id, old.label_id, old.change_id));
END;
