from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from revoir.model.markup.sources import outline

BEFORE = [
    "<!doctype html>",
    "<?xml version='1.0'?>",
    "<html lang=en><head>",
    "</head><body>",
    "a < b",
    "<!-->",
    "<!-- <title>comment</title> -->",
    '<meta content="<title>value</title>">',
    "<a title='>' href=it's>",
    "<SCRIPT>'<title>script</title>'</Script >",
    "<style>/* <title>style</title> */</style>",
    "<svg><title>picture</title></svg>",
    '<svg width="1"/>',
    "<template><title>template</title></template>",
    "<textarea><title>typed</title></textarea>",
    "<title-bar>bar</title-bar>",
    "<scripted>",
]
TITLES = [
    "",
    "<title>Été</title>",
    "<TITLE lang='>'>a &amp; <b>b</TITLE >",
    "<title></title>",
    "<title>&eacute</title>",
]


def title_of(text):
    return outline("https://a.test/", [text.encode()], "text/html; charset=utf-8").title


@given(st.lists(st.sampled_from(BEFORE + TITLES), max_size=8).map("".join))
def test_the_title_is_the_one_that_a_parser_finds(text):
    parsed = LexborHTMLParser(text).css_first("title:not(svg title)")
    assert title_of(text) == (parsed.text() if parsed else "")


def test_markup_that_never_ends_has_no_title():
    for start in ("<!--", "<script>", "<svg ", "<svg </svg ", '<svg a="</svg>" ', "<a b='", "<title>", "<"):
        assert title_of(start * 200_000) == ""


def test_an_empty_picture_after_a_hidden_part():
    assert title_of("<svg></svg><svg/><svg a/><svg/></svg></style><title>x</title>") == "x"
    assert title_of("<svg><svg a/><svg/></svg></style><title>x</title>") == "x"
