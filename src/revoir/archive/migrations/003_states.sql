ALTER TABLE renderings ADD COLUMN until INTEGER;

-- Format 2 overwrote the states between those that it kept, so nothing is known of how long each was on the screen.
UPDATE renderings SET until = taken + 1 WHERE EXISTS (
    SELECT 1 FROM renderings AS later WHERE later.visit_id = renderings.visit_id AND later.taken > renderings.taken);
