"""The state as of a moment is the one that was on the screen then, or else Revoir says that it may not be."""

import random
from dataclasses import replace

import pytest

from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import compact
from revoir.archive.check.verify import verify
from revoir.formats.exporting.export import export
from revoir.formats.exporting.selection import Selection
from revoir.home.user import User
from revoir.model import limits
from revoir.model.moments import LATEST, SECOND, Moment, exact_stamp, http_date
from revoir.model.query.search_query import parse_query
from revoir.model.values import DroppedText, Rendering, RenderingEnd, Via, Visit
from revoir.record.recorder import Recorder
from revoir.record.rendering.states import Sight, States
from revoir.replay.resolver import Resolver
from revoir.replay.states import doubt_about
from revoir.search.results import search
from revoir.web.server import Manager
from tests.support.archives import record_page
from tests.support.command import Revoir
from tests.support.importing import all_visits, imported
from tests.support.servers.manager import Client

URL = "https://bank.test/account"
TERMS = "".join(f"<p>Clause {number} of the terms, which never change at all." for number in range(100))


def screen(figure):
    return f"<p>Balance<p>figure{figure}x{TERMS}"


def watch(user, chance):
    """Records a visit in which some screens pass unsampled. Returns each screen with the time at which it came."""
    visit = record_page(user, URL, "<p>Loading")
    states, shown, time = States(visit.started), [], visit.started
    with Recorder(user) as recorder:
        for number in range(40):
            time += chance.choice([60_000, SECOND, 90 * SECOND])
            figure = chance.choice([one for one in (number + 2, 0, 1) if not shown or shown[-1][1] != one])
            shown.append((time, figure))
            states.went_stale(time)
            is_sampled = chance.random() < 0.7
            for entry in states.see(Sight(screen(figure), time + 50_000, {0: time})) if is_sampled else states.end():
                (recorder.rendering if isinstance(entry, Rendering) else recorder.rendering_ended)(entry, visit)
            shown[-1] += (is_sampled,)
    return shown


def as_of(archive, time):
    resolver, moment = Resolver(archive), Moment(time)
    visit = resolver.page(URL, moment)
    state = resolver.rendering(visit, moment)
    return state and archive.bodies.read(state.body.id).decode(), doubt_about(archive.visits.states, visit, moment)


def is_found(archive, words, moment=LATEST):
    return search(archive, parse_query(words), moment).total == 1


@pytest.mark.parametrize("seed", range(6))
def test_the_state_as_of_a_moment_is_the_one_seen_then(user, archive, seed):
    chance = random.Random(seed)
    shown = watch(user, chance)
    compact(archive)
    for place, (since, figure, is_sampled) in enumerate(shown):
        until = shown[place + 1][0] if place + 1 < len(shown) else since + SECOND
        for time in (since, chance.randrange(since, until), until - 1):
            html, doubt = as_of(archive, time)
            earlier = [screen(one) for _, one, is_kept in shown[: place + 1] if is_kept]
            assert (doubt is None) == is_sampled
            assert html == earlier[-1] if earlier else html is None or "still loading" in doubt
        if is_sampled:
            assert is_found(archive, f'clause "balance figure{figure}x"', Moment(since))
            others = {other for _, other, _ in shown[max(place - 2, 0) : place + 3]} - {figure}
            assert not any(is_found(archive, f"figure{other}x", Moment(since)) for other in others)
    assert list(verify(archive)) == []


def test_states_cost_little_more_than_their_changes(user, archive):
    visit = record_page(user, URL)
    with Recorder(user) as recorder:
        for tick in range(120):
            recorder.rendering(Rendering(screen(tick), visit.started + tick * SECOND), visit)
    compact(archive)
    [result] = search(archive, parse_query("clause figure77x")).listed
    assert b"figure77x" in archive.bodies.read(archive.visits.states.get(1, result.hit.place_id).body.id)
    assert "figure77x" in result.snippet.text
    assert archive.bodies.stored_bytes() < 120 * 80
    assert archive.database.value("SELECT sum(length(data)) FROM texts") < 120 * 120


def test_past_the_limit_the_latest_state_ends_and_only_the_last_is_added(monkeypatch):
    monkeypatch.setattr(limits, "RENDERINGS_PER_VISIT", 3)
    states = States(0)
    entries = [entry for time in range(10, 60, 10) for entry in states.see(Sight(str(time), time, {0: time}))]
    entries += states.close("last", 70)
    assert entries == [Rendering("10", 10), Rendering("20", 20), RenderingEnd(20, 30), Rendering("last", 70)]


def test_text_that_left_the_screen_is_not_found_as_of_later(user, archive):
    visit = record_page(user, URL, "<p>approved", rendering="<p>approved")
    with Recorder(user) as recorder:
        recorder.rendering(Rendering("<p>closed", visit.started + SECOND), visit)
        recorder.dropped_text(DroppedText("approved\nfleeting", visit.started + SECOND), visit)
    later = Moment(visit.started + 2 * SECOND)
    assert [is_found(archive, word, later) for word in ("approved", "closed", "fleeting")] == [False, True, True]
    assert is_found(archive, "approved")


def test_of_two_tabs_the_one_that_changed_last_gives_the_state(user, archive):
    older = record_page(user, URL, rendering=screen(1))
    newer = record_page(user, URL, seen=older.started + 60 * SECOND, rendering=screen(2))
    with Recorder(user) as recorder:
        recorder.rendering(Rendering(screen(0), newer.started + SECOND), older)  # As a reload leaves one.
        recorder.rendering(Rendering(screen(3), newer.started + 60 * SECOND), older)
    for seconds, figure in ((30, 2), (90, 3)):
        time = newer.started + seconds * SECOND
        assert (as_of(archive, time), is_found(archive, f"figure{figure}x", Moment(time))) == (
            (screen(figure), None),
            True,
        )


@pytest.mark.parametrize("name", ["out.zip", "out.wacz", "out.warc.gz"])
def test_states_travel_whole(user, archive, tmp_path, name):
    def states(archive):
        return [
            (visit.url, one.taken, one.until, one.body.sha256)
            for visit in sorted(all_visits(archive), key=lambda visit: visit.url)
            for one in archive.visits.renderings(visit.id)
        ]

    watch(user, random.Random(1))
    [visit] = all_visits(archive)
    route = Visit(f"{URL}/invoices", visit.started + 9000 * SECOND, Via.BROWSER, continues=visit.uid)
    with Recorder(user) as recorder:
        recorder.rendering(Rendering("<p>Days later", visit.started + 300_000 * SECOND), replace(route, uid=visit.uid))
        recorder.visit(route)
        recorder.rendering(Rendering("<p>Invoices", route.started), route)
    before, other = states(archive), User(tmp_path / "other")
    export(Selection().choose(archive), tmp_path / name)
    with Archive.open(other.archive_path) as theirs:
        for _ in range(2):
            imported(other, theirs, tmp_path / name)
            assert states(theirs) == before
    imported(user, archive, tmp_path / name)
    assert states(archive) == before


@pytest.fixture
def account(user):
    """Its first state came late, and the second went stale before the third."""
    visit = record_page(user, URL, "<p>The source")
    with Recorder(user) as recorder:
        for seconds, figure, until in ((10, 1, None), (20, 2, visit.started + 25 * SECOND), (80, 3, None)):
            recorder.rendering(Rendering(screen(figure), visit.started + seconds * SECOND, until=until), visit)
    return lambda seconds: visit.started + seconds * SECOND


def test_commands_give_the_state_or_say_why_not(user, account, tmp_path):
    revoir = Revoir(user.home)

    def cat(seconds, expect=0):
        return revoir("cat", URL, "--rendered", "--at", exact_stamp(account(seconds)), expect=expect)

    assert b"was not recorded" in cat(5, expect=1).stderr
    exact, between = cat(21), cat(60)
    assert (exact.stdout.decode(), exact.stderr) == (screen(2), b"")
    assert (between.stdout.decode(), b"was 40 s old" in between.stderr) == (screen(2), True)
    assert revoir("cat", f"#first#{URL}", "--rendered").stdout.decode() == screen(3)
    revoir("export", tmp_path / "page.html", URL, "--at", exact_stamp(account(11)))
    assert "figure1x" in (tmp_path / "page.html").read_text()


def test_addresses_and_memento_give_the_state(user, account):
    with Manager(user, port=0) as manager:
        client = Client(manager.port, user.token())
        for seconds, text, since in ((5, "The source", 0), (15, "figure1x", 10), (60, "figure2x", 20)):
            gate = client.get(f"/web/{URL}", {"Accept-Datetime": http_date(account(seconds))})
            for address in (gate.headers["Location"], f"/web/{exact_stamp(account(seconds))}/{URL}"):
                reply = client.get(address)
                assert (text in reply.text, reply.headers["Memento-Datetime"]) == (True, http_date(account(since)))
        assert client.get(f"/web/timemap/link/{URL}").text.count("memento") == 4
        assert "Open the first state" in client.navigate(f"/web/{exact_stamp(account(5))}/{URL}").text
        assert "was 40 s old" in client.navigate(f"/visits/1?at={exact_stamp(account(60))}").text
        assert 'id="doubt"' not in client.navigate(f"/visits/1?at={exact_stamp(account(21))}").text
