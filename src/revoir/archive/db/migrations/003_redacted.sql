-- Format 2 stored every body as it came.
ALTER TABLE exchanges ADD COLUMN redacted INTEGER NOT NULL DEFAULT 0;
