"""Who may ask, and what an answer may do in a browser."""
