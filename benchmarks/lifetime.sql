-- The seed, for lifetime.py. `is_own` is 0 for what all copies share.
CREATE TEMP TABLE seed_urls AS SELECT * FROM urls WHERE instr(url, :mark);
CREATE TEMP TABLE seed_exchanges AS SELECT *, url_id IN (SELECT id FROM seed_urls) AS is_own FROM exchanges;
CREATE TEMP TABLE seed_components AS SELECT *, url_id IN (SELECT id FROM seed_urls) AS is_own FROM components;
CREATE TEMP TABLE seed_page_bodies AS
    SELECT *, body_id NOT IN (SELECT body_id FROM seed_exchanges WHERE NOT is_own) AS is_own FROM page_bodies;
CREATE TEMP TABLE seed_pages AS SELECT * FROM pages;
CREATE TEMP TABLE seed_versions AS SELECT * FROM versions;
CREATE TEMP TABLE seed_visits AS SELECT * FROM visits;
CREATE TEMP TABLE seed_renderings AS SELECT * FROM renderings;
CREATE TEMP TABLE seed_appearances AS SELECT * FROM appearances;

-- Each copy.
INSERT INTO urls SELECT id + :ids, replace(url, :mark, :new), replace(key, :mark, :new) FROM seed_urls;
INSERT INTO exchanges (id, url_id, seen, published, method, kind, status, body_id, headers)
    SELECT id + :ids, url_id + :ids * is_own, seen + :later, published + :later, method, kind, status,
        body_id + :ids * is_own, headers FROM seed_exchanges;
INSERT INTO page_bodies SELECT page_id + :ids, body_id + :ids * is_own, uses FROM seed_page_bodies;
INSERT INTO pages (id, url, key, site, title, visits, versions, first_visit, last_visit, dwell_ms, logical_size,
        physical_size, status)
    SELECT id + :ids, replace(url, :mark, :new), replace(key, :mark, :new), replace(site, :mark, :new), title, visits,
        versions, first_visit + :later, last_visit + :later, dwell_ms, logical_size,
        (SELECT sum(stored_size) FROM page_bodies JOIN bodies ON bodies.id = body_id
            WHERE page_id = seed_pages.id + :ids), status FROM seed_pages;
INSERT INTO versions SELECT id + :ids, page_id + :ids, digest FROM seed_versions;
INSERT INTO visits (id, uid, page_id, version_id, source_id, started, dwell_ms, title, via, provenance_id)
    SELECT id + :ids, randomblob(length(uid)), page_id + :ids, version_id + :ids, source_id + :ids, started + :later,
        dwell_ms, title, via, provenance_id FROM seed_visits;
INSERT INTO components SELECT visit_id + :ids, url_id + :ids * is_own, exchange_id + :ids, role FROM seed_components;
INSERT INTO renderings (id, visit_id, taken, body_id)
    SELECT id + :ids, visit_id + :ids, taken + :later, body_id + :ids FROM seed_renderings;
INSERT INTO appearances SELECT visit_id + :ids, place, iif(place_id, place_id + :ids, 0), page_id + :ids,
    seen + :later, published + :later, text_id + :ids, label_id + :ids, randomblob(length(origin)) FROM seed_appearances;
DELETE FROM index_queue;
