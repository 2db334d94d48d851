"""The SQLite file: opening, locking and upgrading it, and the disk around it."""
