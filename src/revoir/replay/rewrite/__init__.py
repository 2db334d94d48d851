"""Pure functions that point every URL of a stored document at the archive, and take out all that could act."""
