"""Finding, reading and annotating pages through `revoir.open()`."""

from datetime import UTC, datetime

import msgspec
import pytest

import revoir
from revoir.api.base import as_json
from revoir.api.library import Library
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError, NotStoredError, ServiceError
from revoir.protocol import calls
from tests.support.archives import record_page

TIDES, APP = "https://sea.test/tides", "https://app.test/"


@pytest.fixture
def library(user):
    record_page(user, TIDES, "<title>Tides</title><p>The spring tide is at noon", "20260101")
    record_page(user, TIDES, "<title>Tides</title><p>The spring tide is at dusk", "20260301")
    for day, text in enumerate(("<p>Open<script>draw()</script>", "<p>Closed"), 1):
        record_page(user, APP, "<script>draw()</script>", f"2026020{day}", rendering=text)
    with revoir.open(user.home) as opened:
        opened._archive.database.run("PRAGMA query_only = ON")  # Only the service may write.
        yield opened


@pytest.fixture
def calls_made(monkeypatch):
    made, connect = [], calls.connect
    monkeypatch.setattr(calls, "connect", lambda user, call: made.append(call.function) or connect(user, call))
    return made


def test_pages_are_listed_searched_and_read(library):
    [hit] = library.search("spring tide")
    assert (hit.url, hit.snippet, hit.matches) == (TIDES, "The spring tide is at dusk", ["spring", "tide"])
    assert [(page.url, page.versions) for page in library.pages(where="visits > 1")] == [(TIDES, 2), (APP, 2)]
    assert library.body("sea.test/tides", at="yesterday").endswith(b"at dusk")
    assert library.body(TIDES, at=datetime(2026, 2, 1, tzinfo=UTC)).endswith(b"at noon")
    assert library.text(TIDES, at="Feb 2026") == "The spring tide is at noon"
    assert (library.text(APP), library.text(APP, at="20260201")) == ("Closed", "Open")
    assert b"Closed" in library.body(APP, rendered=True)
    assert [len(row.versions) for row in library.timeline(TIDES)] == [1, 1]
    assert [piece.text.strip() for piece in library.diff(TIDES).text if piece.change != "same"] == ["noon", "dusk"]
    assert library.trail(TIDES).visit.id == library.show(TIDES).shown_visit == library.trails().visits[0].id
    assert [(one.site, one.visits) for one in library.stats("Feb 2026").by_site] == [("app.test", 2)]


def test_lists_are_paged(library):
    assert [page.url for page in library.pages(sort="url", limit=1, offset=1)] == [TIDES]
    assert [site.site for site in library.sites(sort="site", limit=1, offset=1)] == ["sea.test"]
    every, second = library.search("test"), library.search("test", limit=1, offset=1)
    assert (second, second.total) == (every[1:], 2)


def test_times_are_aware_and_their_json_always_has_six_decimals(library):
    page = msgspec.structs.replace(next(library.pages()), last_visit=datetime(2026, 3, 1, tzinfo=UTC))
    assert page.first_visit.tzinfo and as_json(page)["last_visit"] == "2026-03-01T00:00:00.000000Z"


def test_annotations_show_at_once_even_amid_a_listing(library):
    for page in library.pages():
        assert library.tag(page.url, "#Sea, to read").pages == 1
        assert library.tags_of(page.url) == ["sea", "to read"]
    library.pin(where="site is sea.test")
    library.write_note(TIDES, "Bring")
    assert library.write_note(TIDES, "wellingtons").note == "Bring\nwellingtons"
    assert [hit.url for hit in library.search("wellingtons")] == [TIDES]
    assert library.save_filter("Kept", "pinned") is None
    assert [page.url for page in library.pages(library.filter("kept"))] == [TIDES]
    assert (library.remove_filter("kept"), library.filters()) == ("pinned", {})


def test_reading_asks_the_service_only_for_what_is_outstanding(library, calls_made):
    assert [page.versions for page in library.pages()] == [2, 2]
    assert calls_made == ["revoir.changes.verdicts:count_pages"]
    calls_made.clear()
    assert [page.versions for page in library.pages()] == [2, 2]
    assert library.sites() and library.show(APP) and library.text(APP) and library.diff(APP) and library.trails()
    assert not calls_made
    for _ in range(2):  # The first time may leave work to the service.
        calls_made.clear()
        assert library.search("closed") and library.timeline(APP) and library.count("changed and versions = 2") == 2
    assert not calls_made


def test_reading_carries_on_without_the_service(library, user, archive, monkeypatch):
    def refuse(*_):
        raise ServiceError("no service")

    library.reindex()
    record_page(user, APP + "new", "<p>The neap tide")
    archive.database.run("INSERT INTO index_queue (kind, item_id) VALUES ('visit', 5)")
    monkeypatch.setattr(calls, "connect", refuse)
    remarks = []
    with Library(user, remarks.append) as alone:
        assert [hit.url for hit in alone.search("spring")] == [TIDES]
        assert len(alone.timeline(APP)) == alone.count("changed") == 2
    assert remarks == ["The text of 1 visit is left out: the archive cannot be written, so it is not indexed."]


def test_text_past_a_limit_is_refused_rather_than_empty(library, monkeypatch):
    monkeypatch.setattr(limits, "PARSED_BYTES", 10)
    with pytest.raises(LimitError):
        library.text(TIDES)


def test_bad_input_is_refused_by_the_call_itself(library):
    for call in (
        lambda: library.pages(""),
        lambda: library.pages(sort="colour"),
        lambda: library.pages(limit=-1),
        lambda: library.search("tide", clock="sundial"),
        lambda: library.pin(),
        lambda: library.pin(TIDES, where="pinned"),
        lambda: library.diff(TIDES, "yesterday"),
    ):
        with pytest.raises(BadInputError):
            call()
    with pytest.raises(NotStoredError):
        library.stream(TIDES, at="2020")
