import re
from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser

from revoir.model.errors import BadInputError, LimitError
from revoir.replay.rewrite.html import rewrite_html
from revoir.replay.rewrite.xml import rewrite_xml
from tests.support.rewriting import context


def all_stored(urls):
    return dict.fromkeys(urls, "stored")


def rewritten(html, **fields):
    text = rewrite_html(html, context(**fields)).text(all_stored)
    return re.sub(r' data-revoir-\w+-was="[^"]*"', "", text)


def attributes(html, selector, **fields):
    return LexborHTMLParser(rewritten(html, **fields)).css_first(selector).attributes


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            '<base href="//b.test/e/" target=x><img src=" i.png ">',
            '<base><img src="/image/https://b.test/e/i.png">',
        ),
        (
            "<a href=next ping=//b.test download target=_blank>",
            '<a href="/link/https://a.test/d/next" target="_top" data-revoir-link="stored">',
        ),
        ('<base href=page><a href="#part">', '<a href="#part">'),
        ('<a href="https://a.test/d/page#part" target=_blank>', '<a href="#part">'),
        ('<a href="#/route">', '<a href="/link/https://a.test/d/page#/route"'),
        ('<a href=" java\nscript:go()" onclick=go()>', '<a href="#revoir-inert">'),
        (
            "<link rel='stylesheet preconnect' href=s integrity=sha256-x crossorigin>",
            '<link href="/style/https://a.test/d/s" rel="stylesheet">',
        ),
        ("<link rel=dns-prefetch href=//b.test>", '<link href="">'),
        ("<meta http-equiv=refresh content='0;URL=//b.test'>", "<meta>"),
        ("<meta http-equiv=Content-Security-Policy content=x>", '<meta content="x">'),
        ("<form action=//b.test><button formaction=//b.test>", "<form><button>"),
        ("<script src=x>go()</script>", "<script></script>"),
        (
            "<table background=t style='b:url(u)'>",
            '<table background="/image/https://a.test/d/t" style="b:url(&quot;/image/https://a.test/d/u&quot;)">',
        ),
        ("<iframe src=f sandbox>", '<iframe src="/frame/https://a.test/d/f">'),
        ("<iframe src=javascript:go()>", '<iframe src="about:blank">'),
        ("<iframe src=f data-revoir-url=https://a.test/g.pdf>", '<iframe src="/frame/https://a.test/g.pdf"'),
        ("<frameset><frame src=f srcdoc=x>", '<frameset><frame src="/nested/0">'),
        ("<object data=f srcdoc=x>", '<object data="/nested/0" type="text/html">'),
        (
            "<p><template shadowrootmode=open><i><template shadowrootmode=open><img src=i>",
            '"open"><img src="/image/https://a.test/d/i">',
        ),
        (
            "<svg viewBox='0 0 1 1'><use href=#i /><use xlink:href=s.svg#i />",
            '<svg viewbox="0 0 1 1"><use href="#i"/><use xlink:href="/image/https://a.test/d/s.svg#i"/>',
        ),
        (
            "<svg><a xlink:href=n><set attributeName=href to=//b.test>",
            'xlink:href="/link/https://a.test/d/n" target="_top" data-revoir-link="stored"><set to=',
        ),
        ("<svg><style>a{b:'&lt;i>'}</style>", r"<style>a{b:'<\69 >'}</style>"),
        ("<svg><style><!-- c -->a{b:'&amp;c'}<![CDATA[d{e:'<!--'}]]>", r"<style>a{b:'&amp;c'}d{e:'\3c !--'}</style>"),
        ("<div><svg></div><style>a{&:active{}}", "<style>a{&:active{}}</style>"),
        ("<style><!-- a{} --> <!-- b{c:url(<!--)} -->", "<style>  a{} -->   b{c:url("),
        ("<style>a{b:attr(c type(<color>))}", r"type(<\63 olor>)"),
        ("<style>\n<!--\n@media (1px<width){.\\<a{}}", "<style>\n \n@media (1px<\\77 idth){.\\<\\61 {}}</style>"),
        ("<svg><p><script/>go()</script>", "<script></script>go()"),
        ("<a data-revoir-link=stored href=#a>", '<a href="#a">'),
        ('<a href="?a&copy=1&amp;b&#38;c#d">', '<a href="/link/https://a.test/d/page?a&amp;copy=1&amp;b&amp;c#d"'),
        ("<template><template></template><img src=i></template><p>", "<template></template><p>"),
        ("<style>a>b{c:'&<'}</style>", "<style>a>b{c:'&<'}</style>"),
        ("<pre>\n\nx</pre>", "<pre>\n\nx</pre>"),
        ("<xmp><b>&</xmp>", "<pre>\n&lt;b&gt;&amp;</pre>"),
    ],
)
def test_rewrites(html, expected):
    assert expected in rewritten(html)


@pytest.mark.parametrize(
    "doctype", ["", "<!DOCTYPE html>", '<!DOCTYPE html PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">']
)
def test_the_doctype_still_chooses_the_mode(doctype):
    assert rewritten(f"<!-- c -->{doctype}<!-- c --><p>").startswith(f'{doctype}<meta charset="utf-8">')


def test_noscript_shows_only_where_no_script_ran():
    assert "Turn it on" in rewritten("<body><noscript>Turn it on</noscript>")
    assert "Turn it on" not in rewritten("<body><noscript>Turn it on</noscript>", scripts_ran=True)


def test_only_the_image_that_was_seen_is_offered():
    html = (
        "<picture><source id=a srcset=wide><source id=b media=print srcset='1,a 1x,2 2x'><img src=s srcset='2 2x, 3'>"
    )
    seen = {"loaded": {"https://a.test/d/2"}}
    assert not attributes(html, "#a", **seen)["srcset"]
    assert attributes(html, "#b", **seen) == {"id": "b", "srcset": "/image/https://a.test/d/2 2x"}
    assert attributes(html, "img", **seen) == {"srcset": "/image/https://a.test/d/2 2x"}


def test_nesting_that_would_hang_the_browser_is_refused():
    reopened = "<p>" + "".join(f"<b id={number}>" for number in range(300)) + "</p>" + "<p>x</p>" * 10_000
    for html in ("<div>" * 6000 + "</div>" * 6000, reopened):
        with pytest.raises(LimitError, match="nested"):
            rewritten(html)
    assert rewritten("<p>x<br>" * 6000).endswith("<p>x<br>" * 6000)


def test_svg_documents():
    svg = """<?xml version="1.0" encoding="Shift_JIS"?><?xml-stylesheet href="s.css"?>
    <?xml-stylesheet type="text/xsl" href="t.xsl"?><!DOCTYPE svg [<!ENTITY ns "http://www.w3.org/2000/svg">]>
    <svg xmlns="&ns;" xmlns:l="http://www.w3.org/1999/xlink" onload="go()"><script>go()</script>
    <style><![CDATA[a>b{fill:url(p.svg#p)}]]></style><a l:href="//b.test/"><text>日本</text></a></svg>"""
    text = rewrite_xml(svg.encode("shift_jis"), "image/svg+xml", context()).text(all_stored)
    _, style, link = ElementTree.fromstring(text)
    assert style.text == 'a>b{fill:url("/image/https://a.test/d/p.svg#p")}'
    assert link.get("{http://www.w3.org/1999/xlink}href") == "/link/https://b.test/"
    assert link[0].text == "日本"
    assert 'href="/style/https://a.test/d/s.css"' in text
    assert "go()" not in text and "xsl" not in text


def test_xhtml_entities():
    xhtml = b'<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN" "x.dtd"><html>&eacute;&amp;</html>'
    assert rewrite_xml(xhtml, None, context()).text() == "<html>é&amp;</html>"


@pytest.mark.parametrize(
    "xml",
    [
        "<a><b></a>",
        "<!DOCTYPE a [<!ENTITY e0 'xxxxxxxxxx'>"
        + "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(9))
        + "]><a>&e9;</a>",
    ],
    ids=["ill-formed", "expanding"],
)
def test_bad_xml_is_refused(xml):
    with pytest.raises(BadInputError):
        rewrite_xml(xml.encode(), None, context())
