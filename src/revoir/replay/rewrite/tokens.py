"""HTML's tokens, as patterns. They follow the standard's tokeniser, though only a page's looks rest on that.

`NOT_PLAIN` finds the tokens that need a decision. Between them is plain markup, which is most of a page: text without
`<`, and tags that are spelled simply and have only attributes known to be harmless.
"""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import html5

from revoir.replay.rewrite.elements import Attributes

FOREIGN = ("svg", "math")
HTML_INSIDE = "foreignobject"
_TRACKED = "|".join((*FOREIGN, HTML_INSIDE, "template"))
_NEVER_PLAIN = f"""{_TRACKED}|base|html|iframe|link|meta|noembed|noframes|noscript|param|plaintext|script|style|textarea
    |title|xmp"""
_HARMLESS = r"""class|id|title|role|aria-[a-z]+|data-(?!revoir)[-a-z0-9_]+|rel|lang|dir|alt|type|name|value|for|width
    |height|colspan|rowspan|scope|align|valign|tabindex|hidden|disabled|datetime|itemprop|accesskey|slot|d|points
    |placeholder|label|selected|checked|translate|loading|decoding|transform|fill-rule|clip-rule|stroke-[a-z]+"""
_COMMONEST = "span|div|p|li|ul|code|em|td|tr|strong|b|i|dd|dt|a"

# The patterns for tags begin after the `<`.
_SPACE = r"[\t\n\f\r ]"
_NAME_ENDS = r"(?=[\t\n\f\r />])"
_PLAIN_ATTRIBUTES = rf"""(?:{_SPACE}++
    (?:(?:{_HARMLESS})(?:="[^"<>]*+"|=[-\w]++|)|(?:style|fill|stroke)="[^"<>(&]*+")){{0,20}}"""
_PLAIN_TAG = rf"""/(?!{_TRACKED})[a-z][-a-z0-9]*+>
    |(?!(?:{_NEVER_PLAIN}){_NAME_ENDS})[a-z][-a-z0-9]*+{_PLAIN_ATTRIBUTES}{_SPACE}*+/?>"""
_COMMON_TAG = rf"""/(?:{_COMMONEST})>|(?:{_COMMONEST})(?:\ class="[^"<>]*+">|>)"""  # Plain too, and quicker to tell.
# A link whose other attributes are plain. Links to one page share a `stem`: all but a simple anchor after the `#`.
_PLAIN_LINK = rf"""a(?:\ class="[^"<>]*+"|)(?:(?=\ href=)|{_PLAIN_ATTRIBUTES}){_SPACE}++
    href="(?P<stem>[^"<>\#]*+(?<!&)\#|[^"<>]*+)(?P<anchor>[-\w.]*+)"(?:>|{_PLAIN_ATTRIBUTES}{_SPACE}*+>)"""
_ATTRIBUTE = rf"""([^\t\n\f\r />][^\t\n\f\r />=]*+)
    (?:{_SPACE}*={_SPACE}*+(?:"([^"]*+)"?|'([^']*+)'?|([^\t\n\f\r >]*+)))?"""
_UNCAPTURED_ATTRIBUTE = re.sub(r"\((?!\?)", "(?:", _ATTRIBUTE)
_TAG = rf"""(?P<tag>(?P<slash>/?)(?P<name>[a-zA-Z][^\t\n\f\r />]*+)
    (?P<attributes>(?:[\t\n\f\r /]++|{_UNCAPTURED_ATTRIBUTE})*+)>?)"""
_COMMENT = r"!--(?:-?>|.*?(?:--!?>|\Z))|[!?][^>]*+>?"
_FLAGS = re.VERBOSE | re.ASCII | re.DOTALL

NOT_PLAIN = re.compile(
    rf"""<(?!{_COMMON_TAG})
    (?:{_PLAIN_LINK}|(?!{_PLAIN_TAG})(?:{_TAG}|(?P<cdata>!\[CDATA\[)|{_COMMENT}|/[^>]*+>?|(?P<sign>)))""",
    _FLAGS,
)
# What may come before the first thing in the head, one token at a time.
PROLOGUE = re.compile(
    rf"{_SPACE}*+<(?:(?=(?i:html|head){_NAME_ENDS}){_TAG}|(?P<doctype>!(?i:doctype)[^>]*+>)|{_COMMENT})", _FLAGS
)
ANY_TAG = re.compile(rf"<(?:{_TAG}|{_COMMENT})", _FLAGS)
CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:]]>|\Z)", re.DOTALL)
_ATTRIBUTES = re.compile(rf"{_ATTRIBUTE}|/\Z", re.VERBOSE)
_WRITABLE_NAME = re.compile(r"""[^\s"'<>/=]+""")
_REFERENCE = re.compile(r"&(?:(#[0-9]{1,20};?|#[xX][0-9a-fA-F]{1,20};?)|([a-zA-Z0-9]+[;=]?))")
_TEXT_ENDS = {
    name: re.compile(rf"</{name}{_NAME_ENDS}|\Z", re.IGNORECASE | re.ASCII)
    for name in ("iframe", "noembed", "noframes", "noscript", "style", "textarea", "title", "xmp")
}
_IN_SCRIPT = re.compile(rf"<!(?=--)|-->|</?script{_NAME_ENDS}", re.IGNORECASE | re.ASCII)


def markup_in(html: str, *, scripts_run: bool = False) -> Iterator[tuple[str, int, int]]:
    """Each tag's name, with a slash if it is an end tag, and where it starts and ends. A comment has no name.

    An element that holds no markup comes whole, as its start tag. A <noscript> is one only if `scripts_run`.
    """
    end = 0
    while found := ANY_TAG.search(html, end):
        name, end = (found["slash"] + found["name"]).lower() if found["tag"] else "", found.end()
        if name == "script" or (name in _TEXT_ENDS and (scripts_run or name != "noscript")):
            end = html.find(">", end_of_text(html, end, name)) + 1 or len(html)
        yield name, found.start(), end


def is_writable(name: str) -> bool:
    """Whether a tag's or an attribute's name can be written out with no effect on the tokens around it."""
    return name.isalnum() or bool(_WRITABLE_NAME.fullmatch(name))


def read_attributes(text: str) -> tuple[Attributes, bool]:
    """A tag's attributes, and whether it closes itself."""
    attributes: Attributes = {}
    for name, double, single, bare in _ATTRIBUTES.findall(text):
        if not name:
            return attributes, True
        if is_writable(name):
            attributes.setdefault(name.lower(), attribute_value(double or single or bare))
    return attributes, False


def attribute_value(text: str) -> str:
    """Unlike in text, `?a&copy=1` holds no character reference."""
    if "&" not in text:
        return text
    return _REFERENCE.sub(lambda found: unescape(found[0]) if found[1] else html5.get(found[2], found[0]), text)


def end_of_text(html: str, start: int, tag: str) -> int:
    """Where the content ends of an element that holds no markup."""
    if tag == "script":
        return _end_of_script(html, start)
    found = _TEXT_ENDS[tag].search(html, start) if tag in _TEXT_ENDS else None
    return found.start() if found else len(html)


def _end_of_script(html: str, start: int) -> int:
    """After `<!--`, a script can write a whole script element without ending itself."""
    is_commented = is_nested = False
    for found in _IN_SCRIPT.finditer(html, start):
        match found[0].lower():
            case "<!":
                is_commented = True
            case "-->":
                is_commented = is_nested = False
            case "<script":
                is_nested = is_commented
            case _ if is_nested:
                is_nested = False
            case _:
                return found.start()
    return len(html)
