"""Numbers, sizes and durations as people type them."""
