"""SVG files that `<use>` draws from. Browsers refuse a data: URL there, so the file joins the document."""

import re

_ID = re.compile(r"""(\sid="| (?:xlink:)?href="#|url\((?:&quot;|")?#)""")
_HIDDEN = "position:absolute;width:0;height:0;overflow:hidden"  # With display:none, gradients would not paint.


def embedded(markup: str, prefix: str) -> str:
    """The drawing in a rewritten document. Its ids get a prefix, which keeps them apart from the page's."""
    drawing = _ID.sub(lambda found: found[0] + prefix, markup[markup.find("<svg") :]) if "<svg" in markup else ""
    return f'<svg aria-hidden="true" style="{_HIDDEN}">{drawing}</svg>'
