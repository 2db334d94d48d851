"""URLs, and the ways to name a part of the web."""
