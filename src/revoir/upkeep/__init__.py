"""Work on a user's whole folder: forgetting, cleaning up, salvaging and leaving the common archive."""
