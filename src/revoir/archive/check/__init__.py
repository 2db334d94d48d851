"""Finding damage, rebuilding what is derived, and salvaging a damaged file."""
