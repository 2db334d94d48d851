-- Times are microseconds since 1970, in UTC. docs/reference/archive.md gives the write order.

-- The key for digests, the counts of deletions whose traces are still to be removed, and a salvage's note to the user.
CREATE TABLE meta (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;

-- The version of the method behind each kind of stored guess: see heuristics.py.
CREATE TABLE heuristics (
    name      TEXT PRIMARY KEY,
    version   INTEGER NOT NULL,
    redone_to INTEGER                           -- while it is being worked out again, the last id that is done
) STRICT, WITHOUT ROWID;

CREATE TABLE bodies (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256      BLOB UNIQUE,                    -- NULL while a large body is still being written
    size        INTEGER NOT NULL,
    stored_size INTEGER NOT NULL,
    base_id     INTEGER REFERENCES bodies,      -- the body that this one is compressed against
    added       INTEGER NOT NULL,
    is_lost     INTEGER NOT NULL DEFAULT 0      -- a repair found it damaged, and its bytes have not come again
) STRICT;
CREATE INDEX bodies_by_base ON bodies (base_id) WHERE base_id IS NOT NULL;

-- While a forget moves its rows, this is a view of `old_chunks` and `new_chunks`: see removal/scrub.sql.
CREATE TABLE chunks (
    body_id  INTEGER NOT NULL REFERENCES bodies ON DELETE CASCADE,
    position INTEGER NOT NULL,
    data     BLOB NOT NULL,                     -- one zstd frame of up to 4 MiB of the body
    PRIMARY KEY (body_id, position)
) STRICT;

-- Bodies not yet tried against a base.
CREATE TABLE compact_queue (body_id INTEGER PRIMARY KEY REFERENCES bodies ON DELETE CASCADE) STRICT;

CREATE TABLE urls (
    id  INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    key TEXT NOT NULL
) STRICT;
CREATE INDEX urls_by_key ON urls (key);

-- `headers` is JSON, compressed against a fixed sample: see bodies/packed_headers.py.
CREATE TABLE exchanges (
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    url_id         INTEGER NOT NULL REFERENCES urls,
    seen           INTEGER NOT NULL,
    published      INTEGER NOT NULL,
    method         TEXT NOT NULL,
    request_digest BLOB,
    kind           TEXT NOT NULL,
    status         INTEGER,
    error          TEXT,                        -- a gap's code: see model/gaps.py
    body_id        INTEGER REFERENCES bodies,
    headers        BLOB NOT NULL,               -- of the request and the response, compressed together
    redacted       INTEGER NOT NULL DEFAULT 0   -- whether secrets in the body were replaced by stand-ins
) STRICT;
CREATE INDEX exchanges_by_time ON exchanges (url_id, seen);
CREATE INDEX exchanges_by_request ON exchanges (request_digest, url_id, seen) WHERE request_digest IS NOT NULL;
CREATE INDEX exchanges_by_body ON exchanges (body_id, seen, kind);  -- also gives each body's first use
-- Finds the original of a redacted copy, whose URL may differ. As an expression, it changes no other query's plan.
CREATE INDEX exchanges_by_instant ON exchanges (seen + 0);

-- What has come so far of a stream that is still open.
CREATE TABLE pieces (
    exchange_id INTEGER NOT NULL REFERENCES exchanges ON DELETE CASCADE,
    position    INTEGER NOT NULL,               -- of its first byte in the body
    data        BLOB NOT NULL,
    PRIMARY KEY (exchange_id, position)
) STRICT;

CREATE TABLE pages (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    url           TEXT NOT NULL UNIQUE,
    key           TEXT NOT NULL,
    site          TEXT NOT NULL,
    -- The rest is derived, so that a row of the list is read without a join.
    title         TEXT NOT NULL DEFAULT '',
    visits        INTEGER NOT NULL DEFAULT 0,
    versions      INTEGER NOT NULL DEFAULT 0,
    first_visit   INTEGER NOT NULL,
    last_visit    INTEGER NOT NULL,
    dwell_ms      INTEGER NOT NULL DEFAULT 0,
    logical_size  INTEGER NOT NULL DEFAULT 0,
    physical_size INTEGER NOT NULL DEFAULT 0,
    status        INTEGER,
    error         TEXT,
    thumbnail_id  INTEGER,
    is_summed     INTEGER NOT NULL DEFAULT 0    -- whether the sums of space know of every body that it uses
) STRICT;
CREATE INDEX pages_by_key ON pages (key);
CREATE INDEX pages_by_last_visit ON pages (last_visit);
CREATE INDEX pages_by_first_visit ON pages (first_visit);
CREATE INDEX pages_by_title ON pages (title COLLATE NOCASE);
CREATE INDEX pages_by_site ON pages (site);
CREATE INDEX pages_by_visits ON pages (visits);
CREATE INDEX pages_by_versions ON pages (versions);
CREATE INDEX pages_by_dwell ON pages (dwell_ms);
CREATE INDEX pages_by_logical_size ON pages (logical_size);
CREATE INDEX pages_by_physical_size ON pages (physical_size);

CREATE TABLE notes (
    page_id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
    text    TEXT NOT NULL,
    changed INTEGER NOT NULL
) STRICT;

CREATE TABLE tags (
    page_id INTEGER NOT NULL REFERENCES pages ON DELETE CASCADE,
    tag     TEXT NOT NULL,                      -- in lower case
    PRIMARY KEY (page_id, tag)
) STRICT, WITHOUT ROWID;
CREATE INDEX tags_by_tag ON tags (tag);

CREATE TABLE pins (page_id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE) STRICT;

CREATE TABLE saved_filters (
    key        TEXT PRIMARY KEY,                -- the name, with its case folded
    name       TEXT NOT NULL,
    expression TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Derived: how often each page uses each body. It gives physical sizes, and what deleting a page would free.
CREATE TABLE page_bodies (
    page_id INTEGER NOT NULL REFERENCES pages ON DELETE CASCADE,
    body_id INTEGER NOT NULL REFERENCES bodies,
    uses    INTEGER NOT NULL,
    PRIMARY KEY (page_id, body_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX page_bodies_by_body ON page_bodies (body_id);

CREATE TABLE versions (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    page_id INTEGER NOT NULL REFERENCES pages,
    digest  BLOB NOT NULL,
    UNIQUE (page_id, digest)
) STRICT;

CREATE TABLE provenances (
    id      INTEGER PRIMARY KEY,
    person  TEXT NOT NULL,
    machine TEXT NOT NULL,
    UNIQUE (person, machine)
) STRICT;

CREATE TABLE visits (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    uid           BLOB NOT NULL UNIQUE,         -- the same in every archive that holds this visit
    page_id       INTEGER NOT NULL REFERENCES pages,
    version_id    INTEGER REFERENCES versions,  -- NULL while the visit has no source
    source_id     INTEGER REFERENCES exchanges,
    started       INTEGER NOT NULL,
    dwell_ms      INTEGER NOT NULL,
    title         TEXT NOT NULL,
    window_left   INTEGER,
    window_top    INTEGER,
    window_width  INTEGER,
    window_height INTEGER,
    led_by        BLOB,                         -- the uid of a visit, which need not be in this archive
    via           TEXT NOT NULL,
    provenance_id INTEGER NOT NULL REFERENCES provenances,
    revision      INTEGER NOT NULL DEFAULT 0,   -- counts changes of title, window and person, for merging copies
    outcome       TEXT,                         -- derived: see outcomes.py. NULL until it is judged
    is_imported   INTEGER NOT NULL DEFAULT 0,   -- whether a file brought it or its source, whatever that file says
    environment   TEXT,                         -- JSON: the colour scheme, the languages and the time zone
    storage_is_whole INTEGER NOT NULL DEFAULT 0 -- whether `storage_items` has all that it found and could name
) STRICT;
CREATE INDEX visits_by_page ON visits (page_id, started);
CREATE INDEX visits_by_time ON visits (started);
CREATE INDEX visits_by_version ON visits (version_id, started);
CREATE INDEX visits_by_source ON visits (source_id);
CREATE INDEX visits_by_outcome ON visits (page_id, outcome, version_id);
CREATE INDEX visits_with_title ON visits (page_id, started) WHERE title != '';
CREATE INDEX visits_by_leader ON visits (led_by) WHERE led_by IS NOT NULL;

-- The random uids of deleted visits, so that a tab that is still open cannot bring its visit back.
CREATE TABLE deleted_visits (uid BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Those of them that were forgotten, which no import restores.
CREATE TABLE forgotten_visits (uid BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Keyed digests of forgotten visits, exchanges and referrers, so that no import brings them back: see tombstones.py.
CREATE TABLE forgotten_digests (digest BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- What the user asked to forget, and in which time.
CREATE TABLE forgotten_targets (
    digest    BLOB NOT NULL,                    -- keyed, of a site, a page or everything
    since     INTEGER NOT NULL,
    until     INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,                 -- a browser's history is left out up to here
    PRIMARY KEY (digest, since, until)
) STRICT, WITHOUT ROWID;

-- Times that were forgotten of visits that stay. They outlast a purge of the visit.
CREATE TABLE forgotten_spans (
    uid   BLOB NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (uid, since, until)
) STRICT, WITHOUT ROWID;

-- Forgetting that is not finished. `job` is JSON, and NULL once only the files remain to be scrubbed.
CREATE TABLE forget_queue (id INTEGER PRIMARY KEY AUTOINCREMENT, job TEXT) STRICT;

CREATE TABLE components (
    visit_id    INTEGER NOT NULL REFERENCES visits,
    url_id      INTEGER NOT NULL,               -- the exchange's, repeated so that a visit finds a URL in one step
    exchange_id INTEGER NOT NULL REFERENCES exchanges,
    role        TEXT NOT NULL,
    PRIMARY KEY (visit_id, url_id, exchange_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX components_by_exchange ON components (exchange_id);

-- The imports that brought each exchange: see model/http/fence.py. One that was only recorded here has no row.
CREATE TABLE arrivals (
    exchange_id INTEGER NOT NULL REFERENCES exchanges ON DELETE CASCADE,
    arrival     INTEGER NOT NULL,
    PRIMARY KEY (exchange_id, arrival)
) STRICT, WITHOUT ROWID;

-- What a WARC record said of an exchange. URLs, ids and digests stand as 64-bit hashes.
CREATE TABLE captures (
    exchange_id  INTEGER PRIMARY KEY REFERENCES exchanges ON DELETE CASCADE,
    seen         INTEGER NOT NULL,
    record       INTEGER NOT NULL,
    url          INTEGER NOT NULL,
    page         INTEGER,                       -- the id that the other tool gave its page
    referrer     INTEGER,
    redirects_to INTEGER,
    state        TEXT NOT NULL,                 -- of its body: whole, awaiting (a revisit's original) or other
    body_record  INTEGER,                       -- these four name the body, as a revisit would
    place        INTEGER,
    algorithm    TEXT,
    digest       INTEGER,
    is_crawl     INTEGER NOT NULL,              -- exported from a crawl of ours, so it makes no visit
    pending      INTEGER NOT NULL               -- 1: its visit is to be worked out; 2: again, since more has come
) STRICT;
CREATE INDEX captures_by_url ON captures (url, seen);
CREATE INDEX captures_by_page ON captures (page, seen) WHERE page IS NOT NULL;
CREATE INDEX captures_by_referrer ON captures (referrer, seen) WHERE referrer IS NOT NULL;
CREATE INDEX captures_by_target ON captures (redirects_to, seen) WHERE redirects_to IS NOT NULL;
CREATE INDEX captures_by_time ON captures (seen);
CREATE INDEX captures_by_body_record ON captures (body_record, state);
CREATE INDEX captures_by_place ON captures (place, state);
CREATE INDEX captures_by_digest ON captures (digest, state);
CREATE INDEX captures_pending ON captures (seen) WHERE pending;

-- What an imported page may yet get from another file.
CREATE TABLE wants (
    name      INTEGER NOT NULL,
    seen      INTEGER NOT NULL,
    source_id INTEGER NOT NULL REFERENCES captures ON DELETE CASCADE,
    PRIMARY KEY (name, seen, source_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX wants_by_source ON wants (source_id);

CREATE TABLE renderings (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    visit_id     INTEGER NOT NULL REFERENCES visits,
    taken        INTEGER NOT NULL,              -- since when this state was on the screen
    body_id      INTEGER NOT NULL REFERENCES bodies,
    thumbnail_id INTEGER REFERENCES bodies,
    until        INTEGER                        -- when it left, if that was some time before the next state
) STRICT;
CREATE INDEX renderings_by_visit ON renderings (visit_id, taken);
CREATE INDEX renderings_by_body ON renderings (body_id);
CREATE INDEX renderings_by_thumbnail ON renderings (thumbnail_id);

CREATE TABLE dropped_text (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    visit_id INTEGER NOT NULL REFERENCES visits,
    seen     INTEGER NOT NULL,
    body_id  INTEGER NOT NULL REFERENCES bodies
) STRICT;
CREATE INDEX dropped_text_by_visit ON dropped_text (visit_id, seen);
CREATE INDEX dropped_text_by_body ON dropped_text (body_id);

-- What a visit found in local and session storage. The body is a JSON object of the one key.
CREATE TABLE storage_items (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    visit_id INTEGER NOT NULL REFERENCES visits,
    name     BLOB NOT NULL,                     -- a keyed digest of its origin, area and key
    area     TEXT NOT NULL,
    body_id  INTEGER NOT NULL REFERENCES bodies,
    since    INTEGER NOT NULL,                  -- it was written within this time, as was all that it builds on
    until    INTEGER NOT NULL
) STRICT;
CREATE INDEX storage_items_by_visit ON storage_items (visit_id);
CREATE INDEX storage_items_by_name ON storage_items (name);
CREATE INDEX storage_items_by_body ON storage_items (body_id);

-- The values that recorded pages were seen to write. Only these become `storage_items`.
CREATE TABLE storage_writes (
    digest   BLOB NOT NULL UNIQUE,              -- keyed, of the origin, area, key and filtered value
    visit_id INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,  -- the last that wrote or found it
    since    INTEGER NOT NULL,
    until    INTEGER NOT NULL
) STRICT;
CREATE INDEX storage_writes_by_visit ON storage_writes (visit_id);

-- Derived: how a visit's text differs from that of the version before it. Time lines fill it as they are read.
CREATE TABLE text_differences (
    new_visit   INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    new_body    INTEGER REFERENCES bodies ON DELETE CASCADE,
    old_visit   INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    old_body    INTEGER REFERENCES bodies ON DELETE CASCADE,
    differences TEXT NOT NULL,                  -- JSON, with short excerpts of both texts
    basis       TEXT NOT NULL DEFAULT ''        -- changes when either visit gains a picture
) STRICT;
CREATE INDEX text_differences_by_new_body ON text_differences (new_body);
CREATE INDEX text_differences_by_old_visit ON text_differences (old_visit);
CREATE INDEX text_differences_by_old_body ON text_differences (old_body);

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
-- Its row goes whenever the page is written to.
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

-- Every use of a body by a visit.
CREATE VIEW visit_bodies (visit_id, body_id) AS
    SELECT visit_id, body_id FROM components JOIN exchanges ON exchanges.id = exchange_id WHERE body_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM renderings
    UNION ALL SELECT visit_id, thumbnail_id FROM renderings WHERE thumbnail_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM later_renderings WHERE body_id IS NOT NULL
    UNION ALL SELECT visit_id, thumbnail_id FROM later_renderings WHERE thumbnail_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM dropped_text
    UNION ALL SELECT visit_id, body_id FROM storage_items;

-- Derived: sums for the statistics of space. They lag behind recording, and readers add what is missing: see sums.py.
CREATE TABLE summed (
    last_exchange  INTEGER NOT NULL DEFAULT 0,
    last_body      INTEGER NOT NULL DEFAULT 0,
    exchanges      INTEGER NOT NULL DEFAULT 0,  -- these two cover the exchanges up to last_exchange
    exchange_bytes INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO summed DEFAULT VALUES;

-- What each body has put into `sums`, so that it can be taken out again.
CREATE TABLE shares (
    body_id     INTEGER PRIMARY KEY,
    site        TEXT NOT NULL,
    time        INTEGER NOT NULL,               -- this and the type are of its first use
    type        TEXT,                           -- NULL if it has no use
    size        INTEGER NOT NULL,
    stored_size INTEGER NOT NULL,
    other_uses  INTEGER NOT NULL                -- as a rendering, a thumbnail or dropped text
) STRICT;

CREATE TABLE sums (
    kind   TEXT NOT NULL,                       -- total, site, type or quarter
    key    ANY NOT NULL,
    amount INTEGER NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT, WITHOUT ROWID;

-- Bodies whose share is to be worked out, or worked out again.
CREATE TABLE share_queue (body_id INTEGER PRIMARY KEY) STRICT;

-- Of the exchanges up to last_exchange, all that belong to no visit, and some that have since joined one.
CREATE TABLE maybe_loose (exchange_id INTEGER PRIMARY KEY) STRICT;
CREATE TRIGGER note_loose_exchange AFTER DELETE ON components
    WHEN NOT EXISTS (SELECT 1 FROM components WHERE exchange_id = old.exchange_id)
    BEGIN INSERT OR IGNORE INTO maybe_loose VALUES (old.exchange_id); END;

CREATE TRIGGER sum_deleted_exchange AFTER DELETE ON exchanges BEGIN
    DELETE FROM maybe_loose WHERE exchange_id = old.id;
    UPDATE summed SET exchanges = exchanges - 1,
        exchange_bytes = exchange_bytes - coalesce((SELECT size FROM bodies WHERE id = old.body_id), 0)
        WHERE old.id <= last_exchange;
    INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = old.body_id AND time = old.seen;
END;
CREATE TRIGGER sum_changed_exchange AFTER UPDATE OF body_id, seen, kind ON exchanges BEGIN
    UPDATE summed SET exchange_bytes = exchange_bytes + coalesce((SELECT size FROM bodies WHERE id = new.body_id), 0)
        - coalesce((SELECT size FROM bodies WHERE id = old.body_id), 0) WHERE old.id <= last_exchange;
    INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id IN (old.body_id, new.body_id);
END;
CREATE TRIGGER sum_changed_body AFTER UPDATE OF stored_size ON bodies
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = old.id; END;
CREATE TRIGGER sum_deleted_body AFTER DELETE ON bodies
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = old.id; END;
CREATE TRIGGER sum_released_body AFTER DELETE ON page_bodies
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = old.body_id; END;
CREATE TRIGGER sum_new_rendering AFTER INSERT ON renderings BEGIN
    INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id IN (new.body_id, new.thumbnail_id);
END;
CREATE TRIGGER sum_deleted_rendering AFTER DELETE ON renderings BEGIN
    INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id IN (old.body_id, old.thumbnail_id);
END;
CREATE TRIGGER sum_new_dropped_text AFTER INSERT ON dropped_text
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = new.body_id; END;
CREATE TRIGGER sum_deleted_dropped_text AFTER DELETE ON dropped_text
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = old.body_id; END;
CREATE TRIGGER sum_new_storage_item AFTER INSERT ON storage_items
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = new.body_id; END;
CREATE TRIGGER sum_deleted_storage_item AFTER DELETE ON storage_items
    BEGIN INSERT OR IGNORE INTO share_queue SELECT body_id FROM shares WHERE body_id = old.body_id; END;

-- Search. All of it is derived. Triggers only note what changed, so recording never touches the index itself.
CREATE TABLE texts (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,   -- also its row in text_index
    digest BLOB NOT NULL UNIQUE,
    data   BLOB NOT NULL                        -- compressed; snippets are cut from it
) STRICT;
CREATE VIRTUAL TABLE text_index USING fts5(label, body, content = '', contentless_delete = 1, tokenize = 'ascii');

-- Where a visit showed a text.
CREATE TABLE appearances (
    visit_id  INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    place     INTEGER NOT NULL,                 -- 0 dropped text, 1 the source, 2 a rendering, 3 a later one
    place_id  INTEGER NOT NULL,                 -- the id of the dropped text or rendering
    page_id   INTEGER NOT NULL,
    seen      INTEGER NOT NULL,
    published INTEGER NOT NULL,
    text_id   INTEGER NOT NULL,
    label_id  INTEGER NOT NULL,                 -- the text that holds the visit's title and URL
    origin    BLOB,                             -- a digest of the body and its type, so that each is read once
    change_id INTEGER,                          -- of a state: the lines that `text_id`, shared with other states, lacks
    PRIMARY KEY (visit_id, place, place_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX appearances_by_text ON appearances (text_id);
CREATE INDEX appearances_by_label ON appearances (label_id);
CREATE INDEX appearances_by_change ON appearances (change_id) WHERE change_id IS NOT NULL;
CREATE INDEX appearances_by_origin ON appearances (origin);

-- The text that holds a page's notes and tags.
CREATE TABLE annotation_texts (
    page_id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
    text_id INTEGER NOT NULL
) STRICT;
CREATE INDEX annotation_texts_by_text ON annotation_texts (text_id);

-- Visits whose text could not be read, and when that is to be tried again.
CREATE TABLE index_failures (
    visit_id INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    error    TEXT NOT NULL,
    wait     INTEGER NOT NULL,
    due      INTEGER NOT NULL
) STRICT;

-- A visit or a page's annotations to index, or a deleted text to take out. Each change adds a row.
CREATE TABLE index_queue (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    kind    TEXT NOT NULL,
    item_id INTEGER NOT NULL
) STRICT;
CREATE INDEX index_queue_by_item ON index_queue (kind, item_id);

CREATE TRIGGER index_new_visit AFTER INSERT ON visits
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('visit', new.id); END;
CREATE TRIGGER index_changed_visit AFTER UPDATE OF title, source_id, page_id ON visits
    WHEN (new.title, new.source_id, new.page_id) IS NOT (old.title, old.source_id, old.page_id)
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('visit', new.id); END;
CREATE TRIGGER index_new_piece AFTER INSERT ON components
    WHEN (SELECT status = 206 AND kind != 'media' FROM exchanges WHERE id = new.exchange_id)
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('visit', new.visit_id); END;
CREATE TRIGGER index_new_frame AFTER INSERT ON components
    WHEN (SELECT kind = 'frame' FROM exchanges WHERE id = new.exchange_id)
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('visit', new.visit_id); END;
CREATE TRIGGER index_deleted_frame AFTER DELETE ON components
    WHEN (SELECT kind = 'frame' FROM exchanges WHERE id = old.exchange_id) BEGIN
    DELETE FROM appearances WHERE (visit_id, place) = (old.visit_id, 1);
    INSERT INTO index_queue (kind, item_id) VALUES ('visit', old.visit_id);
END;
CREATE TRIGGER index_new_rendering AFTER INSERT ON renderings
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('visit', new.visit_id); END;
CREATE TRIGGER index_new_dropped_text AFTER INSERT ON dropped_text
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('visit', new.visit_id); END;
CREATE TRIGGER index_deleted_rendering AFTER DELETE ON renderings BEGIN
    DELETE FROM appearances WHERE (visit_id, place, place_id) = (old.visit_id, 2, old.id);
    INSERT INTO index_queue (kind, item_id) VALUES ('visit', old.visit_id);
END;
CREATE TRIGGER index_deleted_dropped_text AFTER DELETE ON dropped_text
    BEGIN DELETE FROM appearances WHERE (visit_id, place, place_id) = (old.visit_id, 0, old.id); END;
CREATE TRIGGER index_deleted_text AFTER DELETE ON texts
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('text', old.id); END;

-- A text goes with its last use.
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
CREATE TRIGGER release_annotation AFTER DELETE ON annotation_texts
    BEGIN DELETE FROM texts WHERE id IN (SELECT id FROM unused_texts WHERE id = old.text_id); END;

CREATE TRIGGER index_new_note AFTER INSERT ON notes
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('page', new.page_id); END;
CREATE TRIGGER index_changed_note AFTER UPDATE ON notes
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('page', new.page_id); END;
CREATE TRIGGER index_deleted_note AFTER DELETE ON notes
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('page', old.page_id); END;
CREATE TRIGGER index_new_tag AFTER INSERT ON tags
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('page', new.page_id); END;
CREATE TRIGGER index_changed_tag AFTER UPDATE ON tags
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('page', new.page_id); END;
CREATE TRIGGER index_deleted_tag AFTER DELETE ON tags
    BEGIN INSERT INTO index_queue (kind, item_id) VALUES ('page', old.page_id); END;

-- For a visit that has no rendering, one made by running its stored bytes offline. Nobody saw it, so it is no state.
CREATE TABLE later_renderings (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    visit_id     INTEGER NOT NULL UNIQUE REFERENCES visits,
    made         INTEGER NOT NULL,
    body_id      INTEGER REFERENCES bodies,     -- NULL if the page gave none
    thumbnail_id INTEGER REFERENCES bodies,
    shortfall    TEXT,                          -- why the source stays the default
    unanswered   INTEGER NOT NULL,              -- requests for scripts and data that had no stored answer
    components   INTEGER NOT NULL,              -- how many the visit had by then
    is_stale     INTEGER NOT NULL DEFAULT 0     -- what it was made from has gone or changed, so it goes too
) STRICT;
CREATE INDEX later_renderings_by_body ON later_renderings (body_id);
CREATE INDEX later_renderings_by_thumbnail ON later_renderings (thumbnail_id);
CREATE INDEX later_renderings_stale ON later_renderings (visit_id) WHERE is_stale;

-- The exchanges of other times that a later rendering was made from.
CREATE TABLE later_loans (
    visit_id    INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    exchange_id INTEGER NOT NULL,
    PRIMARY KEY (visit_id, exchange_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX later_loans_by_exchange ON later_loans (exchange_id);

-- Visits that may need a later rendering.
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

-- What watching last found for each rule. `pages` and `faults` are JSON lists.
CREATE TABLE rule_states (
    rule    TEXT PRIMARY KEY,                   -- a digest of its file and name
    checked INTEGER NOT NULL,
    pages   TEXT NOT NULL,                      -- all that it has ever read, so that forgetting finds it
    faults  TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE rule_events (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    rule    TEXT NOT NULL REFERENCES rule_states ON DELETE CASCADE,
    time    INTEGER NOT NULL,
    event   TEXT NOT NULL,                      -- JSON
    is_seen INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX rule_events_by_rule ON rule_events (rule);

-- Alerts that have not arrived yet.
CREATE TABLE alert_queue (
    event_id INTEGER NOT NULL REFERENCES rule_events ON DELETE CASCADE,
    channel  TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due      INTEGER NOT NULL DEFAULT 0,
    error    TEXT,
    PRIMARY KEY (event_id, channel)
) STRICT, WITHOUT ROWID;
