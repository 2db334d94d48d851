"""Finding, reading and annotating the stored pages."""
