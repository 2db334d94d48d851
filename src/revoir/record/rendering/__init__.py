"""Renderings: the DOM as the user saw it. `tab.TabRenderer` is the way in; docs/reference/formats.md has the format."""
