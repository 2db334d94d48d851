import pytest

from benchmarks.faults.nesting import NESTINGS
from revoir.model.errors import LimitError
from revoir.model.markup.html import parse_html
from revoir.model.markup.nesting import refuse_deep_nesting


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [("Shift_JIS", "cp932", "設定①"), ("EUC-JP", "euc_jp", "設定"), ("ISO-8859-1", "cp1252", "“œuvre”")],
)
def test_the_charset_comes_from_the_header_or_a_meta_tag(label, codec, text):
    in_meta = parse_html(f'<meta charset="{label}"><p>{text}'.encode(codec), "text/html")
    in_header = parse_html(f'<meta charset="utf-8"><p>{text}'.encode(codec), f"text/html; charset={label}")
    assert in_meta.css_first("p").text() == in_header.css_first("p").text() == text


def test_deep_nesting_is_refused_and_long_sloppy_pages_are_not():
    for nested in NESTINGS.values():
        with pytest.raises(LimitError, match="nested"):
            parse_html(nested.encode() * 100_000, None)
    assert len(parse_html(b"<table>" + b"<tr><td><font><p>x<br></td>" * 20_000, None).css("tr")) == 20_000


@pytest.mark.parametrize("nested", [*NESTINGS.values(), "<div></x>", "<span><div></span></div>" + " " * 100])
def test_the_check_sees_through_stray_end_tags(nested):
    with pytest.raises(LimitError, match="nested"):
        refuse_deep_nesting(b"<p>text</p>" * 1000 + nested.encode() * 40_000)


@pytest.mark.parametrize(
    "sloppy",
    [
        "<b><p>x</b></p>",
        "<font><p>x</font>",
        "<a href=a><div>x</a></div>",
        "<span><p>x<div></div></span>",
        "<h2>x</h3>",
        "<li><b>x",
        "<dt>a<dd>b",
        "<svg><title/><path d='M0 0'/><g><use href=#a /></svg>",
        "<script>'<div>'</script><!-- <div> --><img alt='<div>'>",
        "<table><tr><td><div>x<td><span>y</table>",
        "<div><select><option>a<option>b</div></select></div>",
    ],
)
def test_what_a_browser_closes_by_itself_is_not_nesting(sloppy):
    refuse_deep_nesting(sloppy.encode() * 11_000)


@pytest.mark.parametrize("unclosed", [20, 31, 300])
@pytest.mark.parametrize("ending", ["", "</b>"])
def test_the_check_sees_unclosed_tags_that_multiply(unclosed, ending):
    start = "<p>" + "".join(f"<b id={number}>" for number in range(unclosed))
    with pytest.raises(LimitError, match="unclosed"):
        refuse_deep_nesting((start + "<p>x</p>" * 60_000 + ending * unclosed).encode())


def test_a_small_page_whose_unclosed_tags_multiply_is_refused():
    def paragraphs(kinds):
        return "".join(f"<p><font color={number % kinds}>x</p>" for number in range(3000)).encode()

    assert len(parse_html(paragraphs(10), None).css("p")) == 3000
    with pytest.raises(LimitError, match="unclosed"):
        parse_html(paragraphs(3000), None)
    with pytest.raises(LimitError, match="unclosed"):
        parse_html(b"<p>" + b"".join(b"<b id=%d>" % number for number in range(300)) + b"<p>x</p>" * 10_000, None)


@pytest.mark.parametrize(
    "nested",
    [
        '<div><a href="a"><code><span>x</span></code></a>',
        "<code><a>x</a>",
        "<code><div></code>",
        "<a><a>x</a><span></a>",  # The second link closes the first, so the last tag closes nothing.
    ],
)
def test_closed_links_and_code_hide_no_nesting(nested):
    with pytest.raises(LimitError, match="nested"):
        refuse_deep_nesting(nested.encode() * 11_000)


@pytest.mark.parametrize("tag", ["code", "CODE"])
def test_only_closed_code_spares_a_small_page_the_check(tag):
    page = "".join(f'<p><{tag} class="c{number}">x</p>' for number in range(3000)).encode()
    for _ in range(2):  # A refused page is not remembered as passed.
        with pytest.raises(LimitError, match="unclosed"):
            parse_html(page, None)
