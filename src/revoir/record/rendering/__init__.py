"""Renderings: the DOM as the user saw it. `tab.TabRenderer` is the way in; docs/rendering.md has the format."""
