"""Other tools' files, out through each of our formats and in again."""

import pytest

from revoir.archive.archive import Archive
from revoir.archive.removal.delete import remove_exchanges
from revoir.formats.exporting.export import export
from revoir.formats.exporting.selection import Selection
from revoir.home.user import User
from revoir.model.values import Kind, Rendering, Request
from tests.support.archives import exchange, record_exchanges, record_page
from tests.support.exports import records_in
from tests.support.importing import all_visits, imported, row_counts, stored_bodies
from tests.support.merging import dump, export_to, merge
from tests.support.samples import sample

SAMPLES = ("pywb/example.warc.gz", "mitmproxy/charles.har", "mhtml-parser/example.com.mhtml")


def exported(archive, path, **selection):
    export(Selection(**selection).choose(archive), path)
    return path


def test_an_exchange_file_carries_screenshots_and_other_attachments(user, archive, tmp_path):
    imported(user, archive, sample("warcbench/before.wacz"))
    assert "file:///screenshot.png" in dict(stored_bodies(archive))
    other = User(tmp_path / "other")
    record_page(other, "https://other.test/", "<p>Own")
    with Archive.open(other.archive_path) as theirs:
        imported(other, theirs, exported(archive, tmp_path / "out.zip"))
        assert stored_bodies(archive) < stored_bodies(theirs)


@pytest.mark.parametrize("name", ["out.warc.gz", "out.wacz"])
def test_imported_visits_are_not_doubled_by_their_own_export(user, archive, tmp_path, name):
    for one in SAMPLES:
        imported(user, archive, sample(one))
    before = all_visits(archive), stored_bodies(archive), row_counts(archive)
    assert imported(user, archive, exported(archive, tmp_path / name)).problem is None
    assert (all_visits(archive), stored_bodies(archive), row_counts(archive)) == before


def test_a_warc_of_a_selection_does_not_name_the_pages_left_out(user, archive, tmp_path):
    private, public = "https://mail.test/thread/7", "https://news.test/story"
    for url, headers in ((private, (("Cookie", "id=1"),)), (public, (("Referer", private), ("Host", "news.test")))):
        record_page(user, url, exchange(url, "<p>Text", request=Request(url, headers=headers), kind=Kind.DOCUMENT))

    def referrers(**selection):
        with exported(archive, tmp_path / "out.warc", **selection).open("rb") as file:
            return [one.http["Referer"] for one in records_in(file) if (one.type, one.url) == ("request", public)]

    assert referrers() == [private]
    assert referrers(without_signed_in=True) == [None]


@pytest.mark.parametrize("name", ["out.zip", "out.warc.gz", "out.wacz"])
def test_an_import_counts_a_shared_exchange_once_and_no_rendering(user, archive, tmp_path, name):
    shared = [exchange("https://a.test/a.css", "p {}"), exchange("https://a.test/b.png", error="timed out")]
    for url in ("https://a.test/1", "https://a.test/2"):
        source = "<link rel=stylesheet href=a.css><img src=b.png>"
        record_page(user, url, source, components={one.request.url: one for one in shared}, rendering="<p>Drawn")
    assert row_counts(archive)["exchanges"] == 4
    other = User(tmp_path / "other")
    with Archive.open(other.archive_path) as theirs:
        tally = imported(other, theirs, exported(archive, tmp_path / name)).tally
        assert tally.exchanges == row_counts(theirs)["exchanges"]
    assert tally.summary == "2 visits, 4 exchanges, 1 gap"


@pytest.mark.parametrize("name", ["out.warc.gz", "out.wacz"])
def test_exchanges_of_no_visit_are_not_doubled_by_their_own_export(user, archive, revoir, tmp_path, name):
    record_page(user, "https://a.test/", "<p>Shared")
    record_exchanges(
        user,
        exchange("https://a.test/stray", "<p>Shared", kind=Kind.DOCUMENT),
        exchange("https://a.test/form", '<input name="_token" value="q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE">'),
        exchange("https://a.test/ping", None, status=204),
        exchange("https://a.test/send", "Sent", request=Request("https://a.test/send", "POST", body=b"a=1")),
        exchange("https://a.test/first.css", "p {}"),
        exchange("https://a.test/again.css", "p {}"),
    )
    before = stored_bodies(archive), row_counts(archive)
    revoir("export", tmp_path / name, "--with-signed-in")
    revoir("import", tmp_path / name)
    assert (stored_bodies(archive), row_counts(archive)) == before
    with archive.database.transaction():
        remove_exchanges(archive, [archive.exchanges.first("https://a.test/again.css").id])
    revoir("import", tmp_path / name)
    assert (stored_bodies(archive), row_counts(archive)) == before


@pytest.mark.parametrize("name", ["out.warc.gz", "out.wacz"])
def test_visits_from_our_warc_unite_with_their_originals(user, archive, tmp_path, name):
    site, other = "https://a.test/", User(tmp_path / "other")
    first = record_page(user, site, "<img src=a.png>", components={f"{site}a.png": "png"}, rendering="<p>Drawn")
    for number, route in enumerate(("route", "#/hash", ""), 1):
        record_page(
            user, site + route, None, first.started + number * 10**7, rendering=route or "Back", continues=first.uid
        )
    last = record_page(user, f"{site}plain", "<p>Plain", "2027")
    earlier = export_to(tmp_path / "earlier.zip", user)
    with archive.write() as writer:
        writer.rendering(Rendering("<p>Only in the WARC", last.started + 5), last.uid)
        writer.exchange(exchange(f"{site}late.css", "p {}", last.started + 6), last.uid)
    warc, ours = exported(archive, tmp_path / name), dump(user)

    merge(other, warc)
    back = export_to(tmp_path / "back.zip", other)
    for _ in range(2):
        merge(other, earlier)
        theirs = dump(other)
        assert (theirs["visits"], theirs["renderings"]) == (ours["visits"], ours["renderings"])
        assert len(theirs["exchanges"]) == len(ours["exchanges"])
        merge(other, warc)
    assert merge(user, back).new_visits == 0
    assert (dump(user)["visits"], dump(user)["exchanges"]) == (ours["visits"], ours["exchanges"])
