"""What `revoir browse` runs around the tap: the start, the end, and what the user is told in between."""
