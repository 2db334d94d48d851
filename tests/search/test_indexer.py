"""Keeping the index in step with the archive, and mending it."""

from contextlib import closing

import pytest

from revoir.archive.archive import Archive
from revoir.archive.fulltext.index import SearchIndex
from revoir.home.error_log import ErrorLog
from revoir.model import limits
from revoir.model.query.search_query import parse_query
from revoir.model.values import Kind, Rendering, Role
from revoir.record.recorder import Recorder
from revoir.search.indexer import Indexer, catch_up
from revoir.search.results import search
from revoir.search.text import Extractor
from revoir.system.child import ChildFailedError, ChildUnavailableError
from tests.support.archives import everything_stored, exchange, record_exchanges, record_page
from tests.support.command import wait_for
from tests.support.pdf import pdf_with
from tests.support.servers.service import background_work

URL = "https://a.test/"


def total(archive, text, **options):
    return search(archive, parse_query(text), **options).total


def test_each_distinct_text_is_held_once(user, archive):
    for number in range(3):
        record_page(user, URL, f"<p id={number}>Same words", f"202{number}", rendering="<div>Same words")
    catch_up(archive)
    assert archive.database.value("SELECT count(*) FROM texts") == 2  # The words, and the title with the URL.


def test_links_that_only_their_style_keeps_apart_are_separate_words(user, archive):
    page = (
        "<nav><a href=/k><b>Kayaks</b></a><a href=/p>Paddles</a></nav><p>un<a href=/s>sinkable</a> <a>東京</a><a>都</a>"
    )
    record_page(user, "https://a.test/", page)
    catch_up(archive)
    assert [total(archive, words) for words in ("paddles", "unsinkable", "東京都", "kayakspaddles")] == [1, 1, 1, 0]


def test_replaced_text_goes_and_a_scrub_leaves_no_trace(user, archive):
    visit = record_page(user, URL, rendering="<p>zqxjkvanishing")
    assert total(archive, "zqxjkvanishing") == 1
    assert b"qxjkvanishing" in everything_stored(user)
    with Recorder(user) as recorder:
        recorder.rendering(Rendering("<p>later", visit.started + 5000, replaces=visit.started + 1000), visit)
    assert (total(archive, "zqxjkvanishing"), total(archive, "later")) == (0, 1)
    list(SearchIndex(archive.database).scrubbing_steps())
    archive.database.run("PRAGMA wal_checkpoint(TRUNCATE)")
    assert b"qxjkvanishing" not in everything_stored(user)


def test_notes_follow_their_edits(user, archive):
    record_page(user, URL)
    for note, expected in (("first", (1, 0)), ("second", (0, 1)), ("", (0, 0))):
        archive.annotations.write_note(1, note)
        assert (total(archive, "first"), total(archive, "second")) == expected


def test_a_route_does_not_match_the_text_of_the_page_it_came_from(user, archive):
    first = record_page(user, URL, "<p>front")
    record_page(user, URL + "route", None, "202602", continues=first.uid, rendering="<p>inner")
    assert (total(archive, "front"), total(archive, "inner")) == (1, 1)


def test_a_pdf_is_indexed_once_its_pieces_are_all_there(user, archive):
    data = pdf_with("Albatross")

    def piece(start, end):
        headers = {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}", "ETag": '"1"'}
        fields = {"content_type": "application/pdf", "kind": Kind.DOCUMENT, "status": 206, "headers": headers}
        return exchange(URL, data[start:end], **fields)

    visit = record_page(user, URL, piece(0, 100))
    assert total(archive, "albatross") == 0
    record_exchanges(user, piece(100, len(data)), visit=visit, role=Role.EXTRA)
    assert total(archive, "albatross") == 1


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE text_index_data SET block = x'ffffffffffffffff'",
        "DELETE FROM text_index_data WHERE id > 10",
        "DROP TABLE text_index_idx",
        "DROP TABLE text_index_config",
        "UPDATE text_index_config SET v = 99",
        "DROP TABLE text_index",
        "UPDATE texts SET data = x'00'",
    ],
)
def test_a_damaged_index_stops_no_recording_and_is_rebuilt(user, damage):
    record_page(user, URL, "<p>before")
    with Archive.open(user.archive_path) as archive:
        catch_up(archive)
        archive.database.run(damage)
    record_page(user, URL + "2", "<p>after")
    with Archive.open(user.archive_path) as archive:
        assert (total(archive, "before"), total(archive, "after")) == (1, 1)
        assert SearchIndex(archive.database).is_intact()


def test_verify_and_reindex_mend_it(user, archive, revoir):
    record_page(user, URL, "<p>before")
    catch_up(archive)
    archive.database.run("DELETE FROM text_index_data WHERE id > 10")
    assert b"rebuilt" in revoir("verify").stderr
    revoir("reindex")
    assert total(archive, "before", patience=0) == 1


def test_an_interrupted_job_stays_queued_for_the_background(user, archive):
    record_page(user, URL, "<p>patient")
    with closing(Extractor()) as extractor, pytest.raises(ChildUnavailableError):
        extractor.interrupt()
        Indexer(archive, extractor).work(lambda: True)
    assert SearchIndex(archive.database).waiting_visits() == 1
    with background_work(user):
        wait_for(lambda: total(archive, "patient", patience=0))


def test_a_body_that_takes_too_long_is_an_error(monkeypatch):
    with closing(Extractor()) as extractor, monkeypatch.context() as patch:
        patch.setattr(limits, "EXTRACTION_SECONDS", 0)
        with pytest.raises(ChildFailedError, match="took over"):
            extractor.extract(b"<p>word" * 2_000_000, "text/html")
        patch.undo()
        assert extractor.extract(b"<p>Word", "text/html") == ("Word", "word", None)


@pytest.mark.parametrize("content", [{"source": "<p>lichen"}, {"rendering": "<p>lichen"}])
def test_a_crash_of_the_extractor_is_shown_and_tried_again_ever_less_often(user, archive, revoir, monkeypatch, content):
    record_page(user, URL, title="Named", **content)
    extract, crashes = Extractor.extract, []

    def crash(extractor, data, content_type):
        if b"lichen" in data:
            crashes.append(data)
            return extractor.ask()  # The child dies of the missing arguments.
        return extract(extractor, data, content_type)

    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "extract", crash)
        assert [total(archive, "named") for _ in range(4)] == [1] * 4
        assert len(crashes) == 2
    assert ErrorLog(user).recent()[0].message == "The process that reads text crashed (TypeError)."
    assert f"{URL} is not searched: the process that reads text crashed" in revoir("search", "lichen").stderr.decode()
    archive.database.run("UPDATE index_failures SET due = due - wait")
    found = search(archive, parse_query("lichen"))
    assert (found.total, found.unread) == (1, [])


@pytest.mark.parametrize("damage", ["UPDATE chunks SET data = x'00'", "UPDATE exchanges SET headers = x'00'"])
def test_a_damaged_page_does_not_hold_up_the_rest(user, archive, damage):
    record_page(user, URL, "<p>spoilt", title="Named")
    archive.database.run(damage)
    record_page(user, URL + "2", "<p>sound")
    assert (total(archive, "named"), total(archive, "sound")) == (1, 1)


def test_frames_are_searched_where_no_rendering_holds_them(user, archive):
    source = "<p>outer<iframe src=a.html></iframe>"
    visit = record_page(user, URL, source, components={URL + "a.html": "<p>first", URL + "a.js": "script"})
    assert (total(archive, "outer first"), total(archive, "script")) == (1, 0)
    late = exchange(URL + "b.html", "<p>sécurité".encode("latin-1"), content_type="text/html; charset=latin1")
    record_exchanges(user, late, visit=visit)
    record_page(user, URL + "other", source, components={URL + "a.html": "<p>second"})
    assert [total(archive, text) for text in ("first securite", "first", "second", "outer")] == [1, 1, 1, 2]
    archive.database.run("DELETE FROM components WHERE url_id = (SELECT id FROM urls WHERE url = ?)", (URL + "b.html",))
    assert (total(archive, "securite"), total(archive, "first")) == (0, 1)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("<p>" + "-" * 5_000_001, "its text is over the limit"), ("<div>" * 20_000, "deep"), ("x" * 7_000_000, "6 MiB")],
    ids=["text", "depth", "body"],
)
def test_text_past_a_limit_is_said_to_be_unsearched(user, archive, monkeypatch, source, cause):
    monkeypatch.setattr(limits, "PARSED_BYTES", 6 * limits.MIB)
    for url in (URL, f"{URL}?twin"):
        record_page(user, url, source)
        found = search(archive, parse_query("lichen"))
    assert len(found.unread) == 2
    assert cause in found.about_unread
    assert "tried again" not in found.about_unread
