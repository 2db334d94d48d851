"""The store. All SQL lives here."""
