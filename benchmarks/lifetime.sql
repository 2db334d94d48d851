-- The seed, for lifetime.py. `own_url`, `own_body` and `own_page` are 0 for what all copies share.
CREATE TEMP TABLE seed_urls AS SELECT * FROM urls WHERE instr(url, :mark);
CREATE TEMP TABLE own_urls AS SELECT id FROM seed_urls;
CREATE TEMP TABLE own_pages AS SELECT id FROM pages WHERE instr(url, :mark);
CREATE TEMP TABLE own_bodies AS SELECT value FROM json_each(:bodies);
CREATE TEMP TABLE seed_exchanges AS
    SELECT *, url_id IN own_urls AS own_url, body_id IN own_bodies AS own_body FROM exchanges;
CREATE TEMP TABLE seed_components AS SELECT *, url_id IN own_urls AS own_url FROM components;
CREATE TEMP TABLE seed_page_bodies AS
    SELECT *, page_id IN own_pages AS own_page, body_id IN own_bodies AS own_body FROM page_bodies;
CREATE TEMP TABLE seed_pages AS SELECT *, id IN own_pages AS own_page FROM pages;
CREATE TEMP TABLE seed_versions AS SELECT *, page_id IN own_pages AS own_page FROM versions;
CREATE TEMP TABLE seed_visits AS SELECT *, page_id IN own_pages AS own_page FROM visits;
CREATE TEMP TABLE seed_renderings AS SELECT * FROM renderings;
CREATE TEMP TABLE seed_appearances AS SELECT *, page_id IN own_pages AS own_page FROM appearances;

-- Each copy.
INSERT INTO urls (id, url, key) SELECT id + :ids, replace(url, :mark, :new), replace(key, :mark, :new) FROM seed_urls;
INSERT INTO exchanges (id, url_id, seen, published, method, kind, status, body_id, headers)
    SELECT id + :ids, url_id + :ids * own_url, seen + :later, published + :later, method, kind, status,
        body_id + :ids * own_body, headers FROM seed_exchanges;
INSERT INTO page_bodies SELECT page_id + :ids * own_page, body_id + :ids * own_body, uses FROM seed_page_bodies WHERE 1
    ON CONFLICT DO UPDATE SET uses = uses + excluded.uses;
INSERT INTO pages (id, url, key, site, title, visits, versions, first_visit, last_visit, dwell_ms, logical_size, status)
    SELECT id + :ids * own_page, replace(url, :mark, :new), replace(key, :mark, :new), replace(site, :mark, :new),
        replace(title, :mark, :new), visits, versions, first_visit + :later, last_visit + :later, dwell_ms,
        logical_size, status FROM seed_pages WHERE 1
    ON CONFLICT DO UPDATE SET title = excluded.title, visits = visits + excluded.visits,
        versions = versions + excluded.versions, last_visit = excluded.last_visit,
        dwell_ms = dwell_ms + excluded.dwell_ms, logical_size = logical_size + excluded.logical_size;
INSERT INTO versions SELECT id + :ids, page_id + :ids * own_page, randomblob(length(digest)) FROM seed_versions;
INSERT INTO visits (id, uid, led_by, page_id, version_id, source_id, started, dwell_ms, title, via, provenance_id)
    SELECT id + :ids, copied_uid(uid, :ids), copied_uid(led_by, :ids), page_id + :ids * own_page, version_id + :ids,
        source_id + :ids, started + :later, dwell_ms, replace(title, :mark, :new), via, provenance_id FROM seed_visits;
INSERT INTO components SELECT visit_id + :ids, url_id + :ids * own_url, exchange_id + :ids, role FROM seed_components;
INSERT INTO renderings (id, visit_id, taken, body_id)
    SELECT id + :ids, visit_id + :ids, taken + :later, body_id + :ids FROM seed_renderings;
INSERT INTO appearances SELECT visit_id + :ids, place, iif(place_id, place_id + :ids, 0), page_id + :ids * own_page,
    seen + :later, published + :later, text_id + :ids, label_id + :ids, randomblob(length(origin)),
    change_id + :ids FROM seed_appearances;

-- At the end.
UPDATE pages SET physical_size = (
    SELECT sum(stored_size) FROM page_bodies CROSS JOIN bodies ON bodies.id = body_id WHERE page_id = pages.id);
DELETE FROM compact_queue;
