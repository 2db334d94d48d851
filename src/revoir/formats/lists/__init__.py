"""Lists of links with no content: bookmarks, reading lists and history."""
