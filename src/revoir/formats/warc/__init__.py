"""Reading WARC, ARC and WACZ."""
