"""Writing WARC 1.1 and WACZ 1.1.1."""
