"""A PDF as pictures of its pages. A browser's own reader would run its scripts and follow its links to the live web."""
