"""The HTML rewriter against lexbor, which builds trees as a browser does."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from revoir.replay.rewrite.html import rewrite_html
from tests.support.rewriting import context

FOREIGN = ["svg", "math", "mtext", "mglyph", "desc", "foreignObject"]
HOLDING_TEXT = ["style", "script", "noscript", "title", "textarea", "xmp", "iframe", "noembed", "noframes"]
TAGS = [*FOREIGN, *HOLDING_TEXT, "table", "form", "select", "template", "frameset", "head", "p"]
LIVE = [
    "<link rel=preconnect href=//b.test>",
    '<LINK\nrel="dns-prefetch"/href="//b.test">',
    "<a href=//b.test>",
    '<a class="c" href="//b.test#a" ping="//b.test">',
    '<a href="#a" href="//b.test">',
    '<a href="javascript:go()">',
    '<meta http-equiv="refresh">',
    "<iframe src=//b.test>",
    '<image src="//b.test">',
    '<p class="c" onclick="go()">',
    '<base href="//b.test">',
]
SCRAPS = ["<!--", "-->", "--!>", '<i id="', "<i id='", '<a href="', '">', "'>", "<![CDATA[", "]]>", "<!doctype ", "<?"]
PIECES = [
    *(spelling.format(tag) for tag in TAGS for spelling in ("<{}>", "</{}>", "<{}/>")),
    *LIVE,
    *(tag[1:] for tag in LIVE),
    *SCRAPS,
    *("<", "</", ">", "&lt;", "\\", "\0", "\v", " ", "=", "go()", "<plaintext>", "<template shadowrootmode=open>"),
]
SOUP = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
ARMED = """link[rel], [http-equiv], [ping], [onclick], base[href], script[src], [href^='//'], [href^=javascript],
    :is(img, iframe, frame)[src^='//']"""
WHOLE_TAG = re.compile(r"""</?[a-z][^\s"'<>/=]*(?:\s+[^\s"'<>/=]+(?:="[^"<>]*"|=[-\w]+)?)*\s*/?>""")


def rewritten(html, **fields):
    return rewrite_html(html, context(**fields)).text()


@settings(max_examples=2000, derandomize=True)
@given(SOUP, st.booleans())
def test_parsing_the_output_again_finds_nothing_armed(html, scripts_ran):
    output = rewritten(html, scripts_ran=scripts_ran)
    # As a browser with scripts on reads a `<noscript>`, and with shadow roots in reach of the selector.
    for reading in (output, output.replace("noscript", "noembed"), output.replace("template", "div")):
        tree = LexborHTMLParser(reading)
        assert not tree.css(ARMED)
        assert not any(script.text() for script in tree.css("script"))


@settings(max_examples=1000, derandomize=True)
@given(SOUP)
def test_every_tag_in_the_output_is_whole_and_alone(html):
    output = re.sub(r"<!doctype[^<>]*>|<!---->", "", rewritten(html))
    assert not re.search(r"<[a-zA-Z/!?]", WHOLE_TAG.sub(" ", output))


@settings(max_examples=500, derandomize=True)
@given(
    st.lists(st.sampled_from([*"a/.?=#! %é", "&amp;", "&#64", ";", "//b.test", "page", "mailto:"]), max_size=6).map(
        "".join
    )
)
def test_a_plain_link_is_rewritten_like_any_other(reference):
    plain, other = (rewritten(f"<a id=i href={quote}{reference}{quote}>") for quote in "\"'")
    plain, other = (LexborHTMLParser(html).css_first("a").attributes for html in (plain, other))
    assert plain == other or (other["href"] == "#revoir-inert" and plain["href"].startswith("#revoir-inert"))


def outline(html):
    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style"])
    return [(node.tag, node.parent.tag, node.attributes.get("class")) for node in tree.css("body *")], tree.body.text()


@pytest.mark.parametrize(
    "html",
    [
        "<script><!-- write('<script></script><b>') --></script><p>a",
        "<script><!--><script></script><p>a",
        "<script>'</scripts><b>'</SCRIPT\n><p>a",
        "<p>a < b <3 </ c> <?d> <!e> <!--> f <!-- -- > --!> g &notit; <i class='h>' CLASS=j>k</i l='>'>m<b class=\"",
        "<pre><!-- a -->\nb</pre>&<!-- -->amp;",
        "<textarea><b>&amp;</textarea><title><i></title><p>a",
        "<svg><title/><style/><script/><text><![CDATA[<a>&]]></text><foreignObject><![CDATA[b]]></foreignObject></svg>c",
        "<table>a<b><tr><td><form>b</table>c</b><select><option>d<hr></select>",
        (Path(__file__).parents[2] / "end_to_end/site/www/index.html").read_text(),
    ],
    ids=lambda html: html[:30],
)
def test_the_browser_builds_the_same_tree(html):
    assert outline(rewritten(html)) == outline(html)
