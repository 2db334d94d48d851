import pytest

from revoir.model.errors import LimitError
from revoir.model.html import parse_html


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [("Shift_JIS", "cp932", "設定①"), ("EUC-JP", "euc_jp", "設定"), ("ISO-8859-1", "cp1252", "“œuvre”")],
)
def test_the_charset_comes_from_the_header_or_a_meta_tag(label, codec, text):
    in_meta = parse_html(f'<meta charset="{label}"><p>{text}'.encode(codec), "text/html")
    in_header = parse_html(f'<meta charset="utf-8"><p>{text}'.encode(codec), f"text/html; charset={label}")
    assert in_meta.css_first("p").text() == in_header.css_first("p").text() == text


def test_deep_nesting_is_refused_and_long_sloppy_pages_are_not():
    for nested in (b"<div>", b"<ul><li>", b"<table><tr><td>"):
        with pytest.raises(LimitError, match="nested"):
            parse_html(nested * 100_000, None)
    assert len(parse_html(b"<table>" + b"<tr><td><font><p>x<br></td>" * 20_000, None).css("tr")) == 20_000
