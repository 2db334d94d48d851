import base64
import io
import json
import zipfile

import pytest
from selectolax.lexbor import LexborHTMLParser

from revoir.model import limits
from revoir.model.moments import rfc3339
from tests.formats.lists.test_dialects import zipped
from tests.support.importing import all_visits, imported, row_counts, stored_bodies

URL = "https://garden.test/roses"
HEAD = f"""<!DOCTYPE html> <html lang=en><!--
 Page saved with SingleFile \n url: {URL} \n saved date: Tue Mar 05 2024 09:15:00 GMT+0100 (Mitteleuropäische Zeit)
--><meta charset=utf-8><title>Rosé</title>"""
MEMBERS = {
    "index.html": f"""{HEAD}<link rel=stylesheet href=stylesheet_1.css><a href=images/0.png>A</a>
        <img src=images/0.png srcset="images/0.png 2x" alt="'A'"><iframe src=frames/0/index.html></iframe>""",
    "manifest.json": json.dumps({"originalUrl": URL, "archiveTime": "2024-03-05T08:15:00.000Z"}),
    "stylesheet_1.css": '@import "stylesheet_0.css" screen;p{background:url(images/0.png)}',
    "stylesheet_0.css": "b{background:url('images/0.png')}",
    "images/0.png": b"\0\1\2",
    "frames/0/index.html": '<p style="background:url(images/0.png)">',
    "frames/0/images/0.png": b"\3\4\5",
}
PICTURE = "data:image/png;base64,AAEC"


def shown(user, archive, data):
    assert imported(user, archive, data).problem is None
    before = row_counts(archive)
    imported(user, archive, data)
    assert row_counts(archive) == before
    [visit] = all_visits(archive)
    assert (visit.url, visit.title, rfc3339(visit.started)[:19]) == (URL, "Rosé", "2024-03-05T08:15:00")
    [rendering] = archive.visits.renderings(visit.id)
    return LexborHTMLParser(archive.bodies.read(rendering.body.id))


@pytest.mark.parametrize("data", [f"{HEAD}<p>Prune".encode(), f"\ufeff{HEAD}<p>Prune".replace("\n", "\r\n").encode()])
def test_a_page_is_the_source_and_the_rendering_until_it_is_forgotten(user, archive, revoir, data):
    assert shown(user, archive, data).css_first("p").text() == "Prune"
    assert stored_bodies(archive) == {(URL, data)}
    revoir("forget", URL, "--yes")
    assert imported(user, archive, data).tally.deleted == 1
    assert not any(row_counts(archive).values())


@pytest.mark.parametrize(
    "data",
    [
        zipped(MEMBERS),
        zipped({f"1709626500_1/{name}": data for name, data in MEMBERS.items()}),
        HEAD.replace("lang=en", "data-sfz").encode() + b"<!--" + zipped(MEMBERS) + b"--></html>",
    ],
    ids=["zip", "in a folder", "self-extracting"],
)
def test_the_members_of_a_zip_go_inside_the_page(user, archive, data):
    page = shown(user, archive, data)
    assert page.css_first("img").attributes == {"src": PICTURE, "srcset": f"{PICTURE} 2x", "alt": "'A'"}
    assert page.css_first("iframe").attributes["srcdoc"] == '<p style="background:url(data:image/png;base64,AwQF)">'
    inner = base64.b64encode(f"\ufeffb{{background:url({PICTURE})}}".encode()).decode()
    assert page.css_first("style").text() == (
        f"@import url(data:text/css;base64,{inner}) screen;p{{background:url({PICTURE})}}"
    )
    assert [url for url, _ in stored_bodies(archive)] == [URL]


def test_a_rendering_that_lacks_parts_says_so(user, archive, monkeypatch):
    monkeypatch.setattr(limits, "RENDERING_CHARACTERS", 300)
    assert "data-revoir-truncated" in shown(user, archive, zipped(MEMBERS)).css_first("html").attributes


def test_a_member_from_an_excluded_site_stays_out(user, archive):
    user.change_settings(excluded="bank.test")
    with zipfile.ZipFile(file := io.BytesIO(zipped(MEMBERS)), "a") as opened:
        opened.getinfo("frames/0/index.html").comment = b"https://bank.test/balance"
        opened.comment = b""  # So that its table of contents is written again.
    page = shown(user, archive, file.getvalue())
    assert "srcdoc" not in page.css_first("iframe").attributes and "bank.test" not in page.html


def test_frames_within_frames_do_not_outgrow_the_limit_by_their_escapes(user, archive, monkeypatch):
    monkeypatch.setattr(limits, "RENDERING_CHARACTERS", 20_000)
    frames = {f"{level}.html": f"<iframe src={level + 1}.html></iframe>" for level in range(7)}
    members = MEMBERS | frames | {"index.html": f"{HEAD}<iframe src=0.html></iframe>", "7.html": '"' * 3000}
    page = shown(user, archive, zipped(members))
    assert len(page.html) < 20_000 and "data-revoir-truncated" in page.css_first("html").attributes


def test_a_bad_file_gets_its_cause(user, archive, monkeypatch):
    monkeypatch.setattr(limits, "IMPORTED_PART_BYTES", 10_000)
    for cause, data in {
        "web address": HEAD.replace(URL, "file:///roses").encode(),
        "it is not a Revoir": zipped({"manifest.json": '{"manifest_version": 3}', "index.html": ""}),
        "cut short": b"<html data-sfz>" + zipped(MEMBERS)[:-30],
        "no page": zipped({"manifest.json": MEMBERS["manifest.json"]}),
        "over the limit": HEAD.encode() + bytes(10_000),
    }.items():
        assert cause in imported(user, archive, data).problem
    assert not any(row_counts(archive).values())
