"""Files that hold one page with its components."""
