ALTER TABLE visits ADD COLUMN is_imported INTEGER NOT NULL DEFAULT 0;

CREATE TABLE arrivals (
    exchange_id INTEGER NOT NULL REFERENCES exchanges ON DELETE CASCADE,
    arrival     INTEGER NOT NULL,
    PRIMARY KEY (exchange_id, arrival)
) STRICT, WITHOUT ROWID;

-- Until now only its names told a merged visit. The owner's are those under which this machine recorded most.
UPDATE visits SET is_imported = 1 WHERE via = 'import' OR provenance_id NOT IN (
    SELECT provenance_id FROM visits JOIN provenances ON provenances.id = provenance_id WHERE via != 'import'
    GROUP BY provenance_id ORDER BY machine = this_machine() DESC, count(*) DESC LIMIT 1);

-- The files of other tools count as one import, and so does all that came from one person's machine.
INSERT OR IGNORE INTO arrivals SELECT exchange_id, 1 FROM captures;
INSERT OR IGNORE INTO arrivals SELECT exchange_id, iif(via = 'import', 1, 1 + provenance_id)
    FROM visits JOIN components ON visit_id = visits.id WHERE is_imported;
INSERT OR IGNORE INTO arrivals SELECT exchange_id, 0 FROM components JOIN visits ON visits.id = visit_id
    WHERE NOT is_imported AND exchange_id IN (SELECT exchange_id FROM arrivals);
