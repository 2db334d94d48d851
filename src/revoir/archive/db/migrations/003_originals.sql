CREATE INDEX exchanges_by_instant ON exchanges (seen + 0);
