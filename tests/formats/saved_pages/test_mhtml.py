import email

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.support.importing import all_visits, imported, row_counts, stored_bodies
from tests.support.samples import sample

ROOT = """Content-Type: text/html\nContent-ID: <root>\nContent-Location: https://a.test/\n
<link rel="stylesheet" href="cid:css"><img src="cid:dot"><iframe src="cid:frame"></iframe><p>cid:dot"""
PARTS = (
    'Content-Type: text/css\nContent-Location: cid:css\n\np { background: url("cid:dot") }',
    "Content-Type: image/png\nContent-ID: <dot>\nContent-Transfer-Encoding: base64\n\nAAEC",
    'Content-Type: text/html\nContent-ID: <frame>\n\n<p>Inner<iframe src="cid:frame"></iframe>',
)


def mhtml(*parts, date="Date: Mon, 17 Dec 2018 11:17:47 -0000\n", start=""):
    head = f'Subject: =?utf-8?Q?Caf=C3=A9?=\n{date}Content-Type: multipart/related; boundary="B"{start}\n'
    return "\n--B\n".join([head, *parts]).replace("\n", "\r\n").encode() + b"\r\n--B--\r\n"


@pytest.mark.parametrize("name", ["example.com", "hn", "mdn"])
def test_each_body_of_a_sample_equals_the_standard_librarys_reading(user, archive, name):
    path = sample(f"mhtml-parser/{name}.mhtml")
    parts = email.message_from_bytes(path.read_bytes()).get_payload()
    assert imported(user, archive, path).problem is None
    assert stored_bodies(archive) == {(part["Content-Location"], part.get_payload(decode=True)) for part in parts}


@pytest.mark.parametrize("data", [mhtml(ROOT, *PARTS), mhtml(*PARTS, ROOT, date="", start='; start="<root>"')])
def test_cid_parts_go_inside_the_rendering_and_a_repeat_adds_nothing(user, archive, data):
    assert imported(user, archive, data).problem is None
    [visit] = all_visits(archive)
    [rendering] = archive.visits.renderings(visit.id)
    page = LexborHTMLParser(archive.bodies.read(rendering.body.id))
    assert (visit.title, page.css_first("p").text()) == ("Café", "cid:dot")
    assert page.css_first("style").text() == "p { background: url(data:image/png;base64,AAEC) }"
    assert page.css_first("img").attributes["src"] == "data:image/png;base64,AAEC"
    assert page.css_first("iframe").attributes["srcdoc"].startswith("<p>Inner<iframe srcdoc=")
    before = row_counts(archive)
    imported(user, archive, data)
    assert row_counts(archive) == before


def test_a_cut_file_keeps_its_whole_parts(user, archive):
    assert "cut short" in imported(user, archive, mhtml(ROOT, *PARTS)[:-20]).problem
    assert [url for url, _ in stored_bodies(archive)] == ["https://a.test/"]


def test_a_page_from_no_web_address_is_refused(user, archive):
    assert "web address" in imported(user, archive, mhtml(ROOT.replace("https://a.test/", "file:///a"))).problem
