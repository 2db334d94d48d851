"""Makes a rendering for a visit that has none, by running its stored bytes in an offline browser."""
