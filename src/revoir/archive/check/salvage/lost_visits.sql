-- Gives a visit back to each document that has lost its own, or it could be neither listed nor found.
-- Nothing refers to an id from :visit or :page on. references.sql then finds or makes the page by its address.

-- A route shares the source of an earlier visit, and its own address is not known.
INSERT OR IGNORE INTO visits (id, uid, page_id, source_id, started, dwell_ms, title, via, provenance_id)
    SELECT min(visit_id), randomblob(16), :page + exchanges.url_id, exchange_id, seen, 0, '', 'import', 0
    FROM components JOIN exchanges ON exchanges.id = exchange_id WHERE role = 'source' GROUP BY exchange_id;

INSERT INTO visits (id, uid, page_id, source_id, started, dwell_ms, title, via, provenance_id)
    SELECT :visit + id, randomblob(16), :page + url_id, id, seen, 0, '', 'import', 0 FROM exchanges
    WHERE :lacks_components AND kind = 'document' AND status = 200 AND method = 'GET' AND body_id NOT NULL
    AND id NOT IN (SELECT exchange_id FROM components UNION SELECT source_id FROM visits WHERE source_id NOT NULL);
