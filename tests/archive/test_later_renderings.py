"""Nothing that was drawn from an exchange outlives it."""

import pytest

from revoir.api.library import Library
from revoir.archive.db.database import run_to_end
from revoir.archive.later_renderings import Drawing
from revoir.archive.write.redacting import Replacer, replacing_exchange
from revoir.model.http.body import Body
from revoir.model.values import Rendering, Via
from revoir.record.recorder import Recorder
from tests.support.archives import at, everything_stored, exchange, record_page

URL, LENDER = "https://a.test/", "https://b.test/"


@pytest.fixture
def visit(user, archive):
    record_page(user, LENDER, "<p>Lender", "2020", components={LENDER + "data.json": "[1]"})
    late = exchange(URL + "late.json", "[2]", "20210601")
    recorded = record_page(user, URL, "<p>Source", "2021", components={late.request.url: late}, via=Via.PROXY)
    assert archive.later_renderings.next_queued(0, 0) == 2
    assert archive.later_renderings.put(2, drawing(archive), at("2026"))
    return recorded


def drawing(archive):
    material = dict(archive.database.run("SELECT id, body_id FROM exchanges"))
    return Drawing("<p>Source, and bracken", b"some pixels", material=material)


def forgetting(*target):
    return lambda library, *_: library.forget(library.plan_forget(*target))


def redacting(library, archive, _):
    with Replacer.transaction(archive) as replacer:
        replacer.replace_exchange(archive.exchanges.get(2), Body(b"[0]"))
    library.finish_forget()


def seeing(library, archive, visit):
    with Recorder(library.user) as recorder:
        recorder.rendering(Rendering("<p>Seen", visit.started + 1), visit)
    with Replacer.transaction(archive):  # Nothing was forgotten, so nothing else would scrub the files.
        pass
    library.finish_forget()


@pytest.mark.parametrize(
    ("change", "is_made_again"),
    [(forgetting(URL), False), (forgetting(LENDER), True), (redacting, True), (seeing, False)],
)
def test_it_goes_with_what_it_was_made_from(user, archive, visit, change, is_made_again):
    with Library(user) as library:
        assert archive.later_renderings.of(2).has_borrowed_data and library.thumbnail(2) == b"some pixels"
        assert [hit.place for hit in library.search("bracken")] == ["later"]
        assert library.verify().damage == []
        begun = drawing(archive)

        change(library, archive, visit)

        assert not archive.later_renderings.put(2, begun, at("2026"))
        assert list(library.search("bracken")) == [] and library.verify().damage == []
        assert archive.later_renderings.is_lacking(2) == is_made_again
    assert not any(marker in everything_stored(user) for marker in (b"bracken", b"some pixels"))


def test_one_that_fell_short_is_tried_again_once_the_visit_has_more(user, archive):
    visit = record_page(user, URL, "<p>Source", via=Via.PROXY)
    archive.later_renderings.put(1, Drawing("<p>Oops", shortfall="it lost text"), at("2026"))
    with Library(user) as library:
        assert library.text(URL) == "Source" and list(library.search("Oops")) == []
    assert not archive.later_renderings.is_lacking(1)
    with Recorder(user) as recorder:
        recorder.exchange(exchange(URL + "app.js", "draw()"), visit)
    assert archive.later_renderings.is_lacking(1)


def test_redacting_a_file_that_many_visits_share_outdates_them_all(user, archive, monkeypatch):
    monkeypatch.setattr("revoir.archive.write.redacting._VISITS_AT_ONCE", 1)
    shared = exchange(URL + "data.json", "[1]")
    for visit_id in (1, 2, 3):
        record_page(user, f"{URL}{visit_id}", components={"": shared}, via=Via.PROXY)
        assert archive.later_renderings.put(visit_id, Drawing("<p>bracken"), at("2026"))
    run_to_end(replacing_exchange(archive, Replacer.transaction, archive.exchanges.get(2), Body(b"[0]")))
    assert archive.database.run("SELECT visit_id FROM later_renderings") == []


def test_a_lost_body_does_not_keep_its_visit_in_the_queue(user, archive):
    record_page(user, URL, components={URL + "feed": "[1]"}, via=Via.PROXY)
    assert archive.later_renderings.put(1, Drawing("<p>Drawn", material={2: None}), at("2026"))
    assert archive.later_renderings.next_queued(0, 0) is None
