-- Times are microseconds since 1970, in UTC. docs/archive.md explains the tables and the write order.

CREATE TABLE meta (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE bodies (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256      BLOB UNIQUE,                    -- NULL while a large body is still being written
    size        INTEGER NOT NULL,
    stored_size INTEGER NOT NULL,
    base_id     INTEGER REFERENCES bodies,      -- the body that this one is compressed against
    added       INTEGER NOT NULL
) STRICT;
CREATE INDEX bodies_by_base ON bodies (base_id) WHERE base_id IS NOT NULL;

CREATE TABLE chunks (
    body_id  INTEGER NOT NULL REFERENCES bodies ON DELETE CASCADE,
    position INTEGER NOT NULL,
    data     BLOB NOT NULL,                     -- one zstd frame of up to 4 MiB of the body
    PRIMARY KEY (body_id, position)
) STRICT;

CREATE TABLE urls (
    id  INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    key TEXT NOT NULL
) STRICT;
CREATE INDEX urls_by_key ON urls (key);

CREATE TABLE exchanges (
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    url_id         INTEGER NOT NULL REFERENCES urls,
    seen           INTEGER NOT NULL,
    published      INTEGER NOT NULL,
    method         TEXT NOT NULL,
    request_digest BLOB,
    kind           TEXT NOT NULL,
    status         INTEGER,
    error          TEXT,
    body_id        INTEGER REFERENCES bodies,
    headers        BLOB NOT NULL                -- of the request and the response, compressed together
) STRICT;
CREATE INDEX exchanges_by_time ON exchanges (url_id, seen);
CREATE INDEX exchanges_by_request ON exchanges (request_digest, url_id, seen) WHERE request_digest IS NOT NULL;
CREATE INDEX exchanges_by_body ON exchanges (body_id);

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
    thumbnail_id  INTEGER
) STRICT;
CREATE INDEX pages_by_key ON pages (key);
CREATE INDEX pages_by_last_visit ON pages (last_visit);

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
    provenance_id INTEGER NOT NULL REFERENCES provenances
) STRICT;
CREATE INDEX visits_by_page ON visits (page_id, started);
CREATE INDEX visits_by_time ON visits (started);
CREATE INDEX visits_by_version ON visits (version_id, started);
CREATE INDEX visits_by_source ON visits (source_id);
CREATE INDEX visits_by_leader ON visits (led_by) WHERE led_by IS NOT NULL;

CREATE TABLE components (
    visit_id    INTEGER NOT NULL REFERENCES visits,
    url_id      INTEGER NOT NULL,               -- the exchange's, repeated so that a visit finds a URL in one step
    exchange_id INTEGER NOT NULL REFERENCES exchanges,
    role        TEXT NOT NULL,
    PRIMARY KEY (visit_id, url_id, exchange_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX components_by_exchange ON components (exchange_id);

CREATE TABLE renderings (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    visit_id     INTEGER NOT NULL REFERENCES visits,
    taken        INTEGER NOT NULL,
    body_id      INTEGER NOT NULL REFERENCES bodies,
    thumbnail_id INTEGER REFERENCES bodies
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

-- Every use of a body by a visit.
CREATE VIEW visit_bodies (visit_id, body_id) AS
    SELECT visit_id, body_id FROM components JOIN exchanges ON exchanges.id = exchange_id WHERE body_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM renderings
    UNION ALL SELECT visit_id, thumbnail_id FROM renderings WHERE thumbnail_id IS NOT NULL
    UNION ALL SELECT visit_id, body_id FROM dropped_text;
