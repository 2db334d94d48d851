import pytest
import tinycss2
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.replay.rewrite.css import decode_css, rewrite_css
from tests.support.rewriting import context

IMAGE, STYLE = '"/image/https://a.test/d/x"', '"/style/https://a.test/d/x"'


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("a{b:url(x)}", f"a{{b:url({IMAGE})}}"),
        ("b:URL(  x\r\n)", f"b:url({IMAGE})"),
        ("b:url( 'x' )", f"b:url( {IMAGE} )"),
        (r"b:\75 r\l(\78)", f"b:url({IMAGE})"),
        ("b:url(x", f"b:url({IMAGE})"),
        ("@import'x';", f"@import{STYLE};"),
        (r'@\69mport /**/ "x" screen;', rf"@\69mport /**/ {STYLE} screen;"),
        ("@IMPORT url(x) layer(a);", f"@IMPORT url({STYLE}) layer(a);"),
        ('@import url("x");', f"@import url({STYLE});"),
        (
            'b:image-set("x" 1x type("image/png"),url(x) 2x) "x"',
            f'b:image-set({IMAGE} 1x type("image/png"),url({IMAGE}) 2x) "x"',
        ),
        ("b:url(page#clip)", 'b:url("#clip")'),
        ("b:url(file:///x)", 'b:url("data:,")'),
        ("x-y:not(:defined){}", "x-y:not(:not([data-revoir-undefined])){}"),
        (
            "dt:target,a:focus-within{}",
            "dt:is(:target,[data-revoir-target]),a:is(:focus-within,[data-revoir-focus-within]){}",
        ),
        ('a[href^="http"]{content:attr(href)}', 'a[data-revoir-href-was^="http"]{content:attr(data-revoir-href-was)}'),
        ("@media (hover:hover){a:hover{}}", "@media (hover:hover){a:is(:hover,[data-revoir-hovered]){}}"),
        ("x-y:state(on){}", 'x-y:is(:state(on),[data-revoir-states~="on"]){}'),
        ("@media (scripting:none){}@media (scripting){}", "@media (max-width:0px){}@media (min-width:0px){}"),
    ],
)
def test_rewrites(css, expected):
    assert rewrite_css(css, context(scripts_ran=True)) == expected


@pytest.mark.parametrize(
    "css",
    [
        '/* url(x) */ a{content:"url(x) :defined"}',
        "a{grid-template-columns:[src] 1fr [target] 2fr}",
        "@namespace svg url(http://www.w3.org/2000/svg);",
        "b:url(data:image/png;base64,AA==) myurl(x)",
        r".md\:focus\:url\(x\),.a\:target,p::target-text,[hreflang=x],[srcset]{}",
    ],
)
def test_leaves_the_rest_alone(css):
    assert rewrite_css(css, context()) == css


def test_an_image_set_offers_only_what_was_loaded():
    css = 'b:-webkit-image-set(url(y) 1x, url("x") 2x, "z" 3x),red'
    assert rewrite_css(css, context(loaded={"https://a.test/d/x"})) == f"b:-webkit-image-set( url({IMAGE}) 2x),red"


@pytest.mark.parametrize(
    ("data", "content_type", "page_codec"),
    [
        ('@charset "shift_jis";日本'.encode("shift_jis"), "text/css", "utf-8"),
        ("日本".encode("euc-jp"), "text/css; charset=EUC-JP", "shift_jis"),
        ("日本".encode("utf-16"), "text/css; charset=latin1", "utf-8"),
        ("日本".encode("shift_jis"), "text/css", "shift_jis"),
        ("日本".encode(), "text/css; charset=nonsense", "utf-8"),
    ],
)
def test_charsets(data, content_type, page_codec):
    assert decode_css(data, content_type, page_codec).endswith("日本")


def urls_in(tokens, is_url=False):
    for token in tokens:
        if token.type == "url" or (token.type == "string" and is_url):
            yield token.value
        elif token.type == "function":
            yield from urls_in(
                token.arguments[:2] if token.lower_name == "url" else token.arguments, token.lower_name == "url"
            )
        elif token.type.endswith("block"):
            yield from urls_in(token.content)
        is_url = is_url and token.type == "whitespace"


PIECES = [
    "url(",
    "URL(",
    r"u\72l(",
    "//b.test/",
    "x",
    ")",
    "(",
    '"',
    "'",
    "\\",
    "/*",
    "*/",
    " ",
    "\n",
    ";",
    "{",
    "}",
    ",",
    ":",
    "é",
    "image-set(",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_full_parser_finds_no_url_that_was_passed_over(css):
    for url in urls_in(tinycss2.parse_component_value_list(rewrite_css(css, context()))):
        assert url in ("", "data:,") or url.startswith("/image/")
