-- Mends what refers to lost rows, as far as the rows that are left allow. It runs on every released format.

DELETE FROM visits WHERE uid IN deleted_visits;
UPDATE visits SET via = 'import' WHERE NOT is_known('visits.via', via);
UPDATE exchanges SET kind = 'other' WHERE NOT is_known('exchanges.kind', kind);
UPDATE exchanges SET published = seen WHERE published = 0;
UPDATE components SET role = 'extra' WHERE NOT is_known('components.role', role);
INSERT OR IGNORE INTO provenances (person, machine) SELECT '', '' FROM visits
    WHERE provenance_id NOT IN (SELECT id FROM provenances) LIMIT 1;
UPDATE visits SET provenance_id = (SELECT id FROM provenances WHERE (person, machine) = ('', ''))
    WHERE provenance_id NOT IN (SELECT id FROM provenances);

-- An exchange that is gone becomes a gap, since empty headers read as damaged.
INSERT OR IGNORE INTO exchanges (id, url_id, seen, published, method, kind, status, headers)
    SELECT exchange_id, url_id, started, started, 'GET', iif(role = 'source', 'document', 'other'), 200, x''
    FROM components JOIN visits ON visits.id = visit_id WHERE exchange_id NOT IN (SELECT id FROM exchanges);

-- A page and its source have one address, so either gives the other back.
UPDATE pages SET key = lookup_key(url), site = site_of(url);
UPDATE urls SET url = coalesce((SELECT url FROM pages WHERE key = urls.key), url_with_key(key)) WHERE url = '';
INSERT OR IGNORE INTO urls SELECT url_id, url, key
    FROM visits JOIN exchanges ON exchanges.id = source_id JOIN pages ON pages.id = page_id;
CREATE TEMP TABLE homeless AS SELECT visits.id, page_id, url, key
    FROM visits JOIN exchanges ON exchanges.id = source_id JOIN urls ON urls.id = url_id
    WHERE page_id NOT IN (SELECT id FROM pages);
INSERT OR IGNORE INTO pages (id, url, key, site, first_visit, last_visit)
    SELECT nullif(page_id, 0), url, key, site_of(url), 0, 0 FROM homeless ORDER BY page_id = 0, page_id;
UPDATE visits SET page_id = pages.id, version_id = NULL FROM homeless JOIN pages USING (url)
    WHERE visits.id = homeless.id;
DROP TABLE homeless;

-- A visit names its source twice.
DELETE FROM components WHERE url_id != (SELECT url_id FROM exchanges WHERE id = exchange_id);
UPDATE visits SET source_id = (SELECT exchange_id FROM components WHERE visit_id = visits.id AND role = 'source')
    WHERE source_id NOT IN (SELECT id FROM exchanges);
INSERT OR REPLACE INTO components SELECT visits.id, url_id, source_id, 'source'
    FROM visits JOIN exchanges ON exchanges.id = source_id;

-- A body that is gone keeps a row, so that what used it is known to lack something.
INSERT INTO bodies (id, sha256, size, stored_size, added) SELECT body_id, NULL, 0, 0, 0
    FROM (SELECT body_id FROM exchanges UNION SELECT body_id FROM visit_bodies)
    WHERE body_id NOT NULL AND body_id NOT IN (SELECT id FROM bodies);
-- Zeros begin a name that is made up. Only a body that is still being written has none.
UPDATE bodies SET sha256 = unhex(hex(zeroblob(16)) || hex(randomblob(16))) WHERE sha256 IS NULL
    AND (added = 0 OR id IN (SELECT body_id FROM exchanges UNION SELECT body_id FROM visit_bodies));
UPDATE bodies SET size = (SELECT coalesce(sum(size_in_frame(data)), 0) FROM chunks WHERE body_id = bodies.id)
    WHERE added = 0;

DELETE FROM meta WHERE name = 'digest_key' AND typeof(value) != 'blob';
DELETE FROM sqlite_sequence WHERE typeof(seq) != 'integer' OR name NOT IN (SELECT name FROM sqlite_schema);
DELETE FROM sqlite_sequence WHERE rowid NOT IN (SELECT rowid FROM (SELECT rowid, max(seq) FROM sqlite_sequence GROUP BY name));
