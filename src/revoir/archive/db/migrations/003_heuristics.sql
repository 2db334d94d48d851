CREATE TABLE heuristics (name TEXT PRIMARY KEY, version INTEGER NOT NULL, redone_to INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO heuristics (name, version) VALUES ('url_keys', 1), ('page_keys', 1), ('version_digests', 1);
