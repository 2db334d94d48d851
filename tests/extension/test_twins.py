"""What the extension and the proxy each record of one page is united, in whatever order it reaches the service."""

import os
import random
from dataclasses import replace
from functools import partial

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.archive.read import copies
from revoir.archive.removal.delete import delete_visits, deletions_to_clean_up
from revoir.archive.write.twins import TwinWriter
from revoir.home.user import User
from revoir.model.errors import ArchiveError
from revoir.model.gaps import Cause, Gap
from revoir.model.moments import SECOND
from revoir.model.values import Kind, Provenance, Rendering, Request, Role, Via, Visit
from revoir.record.recorder import Recorder
from tests.support.archives import at, exchange, record_page
from tests.support.command import wait_for

SITE = "https://shop.example"
START = at("2026")
NOT_GIVEN = Gap(Cause.NOT_GIVEN)


def asked(path, body, seen, kind, agent="Browser", **fields):
    request = Request(SITE + path, headers=(("User-Agent", agent),))
    return exchange(SITE + path, body, seen, request=request, kind=kind, content_type="text/html", **fields)


@pytest.fixture
def sources(user):
    with Recorder(user) as extension, Recorder(user) as proxy:
        yield extension, proxy


def load(sources, path, start, body="<p>Exact", leaders=(None, None), agent="Browser"):
    """The two visits, and what each source does, in its own order."""
    extension, proxy = sources
    watched = Visit(SITE + path, start + 50_000, Via.EXTENSION, "Shop", 7, led_by=leaders[0])
    relayed = Visit(SITE + path, start + 5000, Via.PROXY, led_by=leaders[1])
    source = asked(path, None, start, Kind.DOCUMENT, error=NOT_GIVEN)
    exact = asked(path, body, relayed.started, Kind.DOCUMENT, agent)
    by_extension = [
        partial(extension.visit, watched),
        partial(extension.rendering, Rendering("<p>As it was seen", watched.started), watched),
        partial(extension.exchange, source, watched, Role.SOURCE),
    ]
    by_proxy = [partial(proxy.visit, relayed), partial(proxy.exchange, exact, relayed, Role.SOURCE)]
    return (watched, relayed), (by_extension, by_proxy)


def play(*turns):
    for step in (step for steps in turns for step in steps):
        step()
        step.func.__self__.flush()


def interleaved(one, other, chance):
    turns = [one] * len(one) + [other] * len(other)
    chance.shuffle(turns)
    return [steps.pop(0) for steps in turns]


def visits(archive):
    return archive.visits.in_order(0, 2**62, 100)


def held(archive, visit):
    found = archive.visits.components(visit.id)
    bodies = (one.exchange.body and archive.bodies.read(one.exchange.body.id) for one in found)
    return sorted(
        (one.exchange.url.removeprefix(SITE), one.role, body) for one, body in zip(found, bodies, strict=True)
    )


@pytest.mark.parametrize("seed", range(6))
def test_in_any_order_there_is_one_visit_with_the_better_of_each_exchange(archive, sources, seed):
    (extension, proxy), chance = sources, random.Random(seed)
    (watched, relayed), (ours, theirs) = load(sources, "/", START)
    route = Visit(f"{SITE}/cart", START + SECOND, Via.EXTENSION, led_by=watched.uid, continues=watched.uid)
    parts = {
        "/a.js": (Kind.SCRIPT, (None, NOT_GIVEN), ("exact", None)),
        "/a.css": (Kind.STYLE, ("anew", Gap(Cause.REWRITTEN)), ("exact", None)),
        "/a.png": (Kind.IMAGE, ("exact", None), (None, Gap(Cause.DECODING_BEHIND))),
    }
    for path, (kind, *answers) in parts.items():
        for steps, recorder, visit, (body, gap) in zip(
            (ours, theirs), sources, (watched, relayed), answers, strict=True
        ):
            one = asked(path, body, visit.started + 1000, kind, error=gap)
            steps.insert(chance.randint(1, len(steps)), partial(recorder.exchange, one, visit, Role.COMPONENT))
    call = asked("/items", None, route.started + 1, Kind.API, error=NOT_GIVEN)
    ours += [partial(extension.visit, route), partial(extension.exchange, call, route, Role.COMPONENT)]
    theirs += [
        partial(proxy.exchange, asked("/items", "exact", call.seen + 9, Kind.API), relayed, Role.EXTRA),
        partial(proxy.exchange, asked("/worker.js", "own", call.seen, Kind.SCRIPT), relayed, Role.COMPONENT),
        partial(proxy.visit, replace(relayed, title="From the source")),
    ]
    (next_watched, _), following = load(sources, "/pay", START + 9 * SECOND, leaders=(route.uid, relayed.uid))
    ours += following[0]
    theirs += following[1]
    play([*theirs, *ours] if seed == 0 else [*ours, *theirs] if seed == 1 else interleaved(ours, theirs, chance))

    first, second, third = visits(archive)
    assert [one.uid for one in (first, second, third)] == [watched.uid, route.uid, next_watched.uid]
    assert (second.led_by, third.led_by, first.dwell_seconds, first.title) == (first.id, second.id, 7, "Shop")
    exact = [("/", "source", b"<p>Exact"), *((path, "component", b"exact") for path in sorted(parts))]
    assert held(archive, first) == [*exact, ("/worker.js", "extra", b"own")]
    assert {exact[0], ("/items", "component", b"exact")} <= set(held(archive, second))
    assert archive.database.value("SELECT count(*) FROM exchanges") == 7
    assert [(page.visits, page.problem) for page in archive.pages.list()] == [(1, None)] * 3
    assert (list(verify(archive)), deletions_to_clean_up(archive)) == ([], 0)


@pytest.mark.parametrize("first", [0, 1])
def test_each_of_two_quick_reloads_gets_its_own_source(archive, sources, first):
    loads = [load(sources, "/", START + number * 200_000, f"<p>Edition {number}")[1] for number in (0, 1)]
    play(*(steps[first] for steps in loads), *(steps[1 - first] for steps in loads))
    assert [held(archive, one) for one in visits(archive)] == [
        [("/", "source", b"<p>Edition %d" % number)] for number in (0, 1)
    ]


def test_another_client_or_another_time_is_another_visit(archive, sources):
    play(*load(sources, "/", START, agent="curl")[1])
    play(load(sources, "/late", START)[1][1], load(sources, "/late", START + 5 * SECOND)[1][0])
    assert [page.visits for page in archive.pages.list()] == [2, 2]


def test_a_load_that_failed_does_not_get_the_answer_to_its_retry(archive, sources):
    failed, extension = Visit(f"{SITE}/", START, Via.EXTENSION), sources[0]
    unanswered = replace(asked("/", None, START, Kind.DOCUMENT, error=Gap(Cause.PAGE_LEFT)), status=None, headers=())
    _, (ours, theirs) = load(sources, "/", START + 5 * SECOND)
    play([partial(extension.visit, failed), partial(extension.exchange, unanswered, failed, Role.SOURCE)], theirs, ours)
    assert [held(archive, one) for one in visits(archive)] == [[("/", "source", body)] for body in (None, b"<p>Exact")]


def test_a_large_body_that_the_proxy_finishes_later_joins_the_visit(archive, sources):
    (watched, relayed), steps = load(sources, "/", START)
    large = os.urandom(9 << 20)
    play(*steps, [partial(sources[1].exchange, asked("/a.zip", large, START + SECOND, Kind.OTHER), relayed)])
    assert held(archive, archive.visits.by_uid(watched.uid))[1:] == [("/a.zip", "extra", large)]


def test_a_copy_in_the_common_archive_stays_for_as_long_as_the_united_visit(user, archive, sources):
    (watched, relayed), steps = load(sources, "/", START)
    keeper = User(user.home, "keeper")
    record_page(
        keeper, relayed.url, seen=relayed.started, via=Via.PROXY, uid=relayed.uid, provenance=Provenance("ann", "")
    )
    play(*steps)
    with Archive.open(keeper.archive_path) as common:
        assert copies.deleted(common, "ann", archive) == copies.no_longer_held(common, "ann", archive) == []
        delete_visits(archive, [archive.visits.by_uid(watched.uid).id])
        assert copies.deleted(common, "ann", archive) == copies.no_longer_held(common, "ann", archive) == [1]


def test_a_frame_that_the_proxy_took_for_a_page_is_no_page(archive, sources):
    (extension, _), ((watched, _), steps) = sources, load(sources, "/", START)
    frame = asked("/frame", None, START + SECOND, Kind.FRAME, error=NOT_GIVEN)
    as_page = load(sources, "/frame", frame.seen, "<p>Framed")[1][1]
    play(*steps, as_page, [partial(extension.exchange, frame, watched, Role.COMPONENT)])
    [visit] = visits(archive)
    assert [page.url for page in archive.pages.list()] == [visit.url]
    assert (held(archive, visit)[1], list(verify(archive))) == (("/frame", "component", b"<p>Framed"), [])


def test_a_transaction_that_fails_after_uniting_them_is_done_again(archive, sources, monkeypatch):
    unite, failures = TwinWriter.unite, [ArchiveError("the disk is busy")]

    def failing_once(*arguments):
        is_united = unite(*arguments)
        if failures:
            raise failures.pop()
        return is_united

    monkeypatch.setattr(TwinWriter, "unite", failing_once)
    play(*load(sources, "/", START)[1])
    wait_for(lambda: [held(archive, one) for one in visits(archive)] == [[("/", "source", b"<p>Exact")]], 20)
    assert (failures, list(verify(archive))) == ([], [])
