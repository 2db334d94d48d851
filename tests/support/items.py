"""Items made from markup, and what matching says of them."""

import html

from revoir.consistency.matching import match_items
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import parse_wrapper


def items(markup, selector="li"):
    document = LoadedPage("page", "http://site.test/", markup.encode(), "text/html; charset=utf-8")
    return parse_wrapper(selector).items(document)


def listed(*texts, selector="li"):
    """` | ` parts an item's lines."""
    return items("<ul>" + "".join(f"<li>{html.escape(text).replace(' | ', '<br>')}" for text in texts), selector)


def states(dependent, referenced, same=()):
    return [match.state.value for match in match_items(dependent, referenced, same)]


def fails(dependent, referenced):
    return all(match.is_fault for match in match_items(dependent, referenced))
