"""A secret that is learnt long after the content that holds it was stored."""

import random
from dataclasses import replace

import pytest

from revoir.archive.bodies.store import Bodies
from revoir.archive.check.verify import verify
from revoir.archive.removal.delete import delete_visits
from revoir.archive.write import redacting
from revoir.model import limits
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.moments import now
from revoir.model.values import DroppedText, Kind, Rendering, Request, Role, Via, Visit
from revoir.record.recorder import Recorder
from tests.record.test_privacy import SITE, TOKEN, answer
from tests.support.archives import everything_stored
from tests.support.command import Revoir, wait_for
from tests.support.traces import all_bytes


@pytest.fixture(autouse=True)
def short_memory(monkeypatch):
    monkeypatch.setattr(limits, "HINDSIGHT_ITEMS", 0)


def sending(token, text="{}"):
    return answer(Request(SITE + "api", "GET", (("Authorization", f"Bearer {token}"),)), text)


def tokens(count):
    draw = random.Random(1)
    return [draw.randbytes(16).hex() for _ in range(count)]


def text_of(archive, url):
    return archive.bodies.read(archive.exchanges.last(url).body.id)


def test_it_goes_from_all_that_the_run_stored(user, archive):
    assert archive.pages.count() == 0  # With another connection open, SQLite leaves its log as it is.
    markup = f"<p>Ferns<p>{TOKEN}"
    with Recorder(user) as recorder:
        recorder.visit(visit := Visit(SITE, now(), Via.BROWSER, title=f"Hello {TOKEN}"))
        recorder.exchange(replace(answer(SITE, markup), kind=Kind.DOCUMENT), visit, Role.SOURCE)
        recorder.exchange(answer(f"{SITE}me.png?t={TOKEN}", "PNG", content_type="image/png"), visit, Role.COMPONENT)
        recorder.exchange(answer(SITE + "away", "", ("Location", f"/next/{TOKEN}"), status=302), visit)
        recorder.exchange(answer(SITE + "large", " " * (CHUNK_BYTES - 9) + TOKEN), visit)
        recorder.rendering(Rendering(markup + "<p>Drawn", now(), b"\xff\xd8picture"), visit)
        recorder.dropped_text(DroppedText(f"Gone {TOKEN}", now()), visit)
        recorder.flush()
        Revoir(user.home)("reindex")
        for token in (TOKEN, *tokens(2 * limits.KNOWN_SECRETS_OF_A_KIND)):
            recorder.exchange(sending(token))
    revoir = Revoir(user.home)
    stored = all_bytes(user)
    assert TOKEN.lower().encode() not in stored.lower() and b"\xff\xd8picture" not in stored
    assert revoir("cat", SITE).stdout.startswith(b"<p>Ferns<p>redacted-")
    revoir("verify")


def test_it_goes_while_recording_goes_on_but_not_from_scripts_or_other_sites(user, archive):
    wide = replace(answer(SITE, "", content_type="text/html; charset=utf-16"), body=Body(TOKEN.encode("utf-16")))
    kept = answer("https://other.test/", TOKEN), answer(SITE + "a.js", TOKEN, content_type="text/javascript")
    with Recorder(user) as recorder:
        for exchange in (*kept, wide, sending(TOKEN)):
            recorder.exchange(exchange)
        recorder.flush()
        wait_for(lambda: archive.exchanges.last(SITE).redacted)
    assert text_of(archive, SITE).decode("utf-16").startswith("redacted-")
    assert [text_of(archive, one.request.url) for one in kept] == [TOKEN.encode()] * 2


def test_a_new_token_with_every_request_does_not_have_the_site_read_each_time(user, archive, monkeypatch):
    reads, stream, rotated = [], Bodies.stream, tokens(300)
    monkeypatch.setattr(Bodies, "stream", lambda *arguments: reads.append(1) or stream(*arguments))
    with Recorder(user) as recorder:
        recorder.exchange(answer(SITE, " ".join(rotated)))
        for number, token in enumerate(rotated):
            recorder.exchange(sending(token, f"[{number}]"))
    assert len(reads) < 10 * len(rotated)
    assert text_of(archive, SITE).count(b"redacted-") == len(rotated)


@pytest.mark.parametrize("is_swept_while_recording", [False, True])
def test_it_goes_from_a_pages_own_address_when_the_run_ends(user, archive, is_swept_while_recording):
    address = f"{SITE}inbox/{TOKEN}/all"
    with Recorder(user) as recorder:
        recorder.visit(visit := Visit(address, now(), Via.BROWSER))
        recorder.exchange(replace(answer(address, f"<p>Ferns {TOKEN}"), kind=Kind.DOCUMENT), visit, Role.SOURCE)
        recorder.flush()
        assert [page.url for page in archive.pages.list()] == [address]
        recorder.exchange(sending(TOKEN), visit)
        if is_swept_while_recording:
            wait_for(lambda: TOKEN.encode() not in text_of(archive, address))
            assert [page.url for page in archive.pages.list()] == [address]
    assert TOKEN.lower().encode() not in all_bytes(user)
    [page] = archive.pages.list()
    assert b"Ferns redacted-" in Revoir(user.home)("cat", page.url).stdout
    Revoir(user.home)("verify", "--deep")


@pytest.mark.parametrize("meanwhile", ["nothing", "the sweep is ended", "the first visit is deleted"])
def test_a_file_that_many_visits_share_is_replaced_for_a_few_at_a_step(user, archive, monkeypatch, meanwhile):
    monkeypatch.setattr(redacting, "_VISITS_AT_ONCE", 2)
    shared, db = answer(f"{SITE}cached?x={TOKEN}", TOKEN), archive.database
    with Recorder(user) as recorder:
        for page in range(7):
            recorder.visit(visit := Visit(f"{SITE}{page}", now(), Via.BROWSER))
            recorder.exchange(replace(answer(visit.url, "<p>Ferns"), kind=Kind.DOCUMENT), visit, Role.SOURCE)
            recorder.exchange(shared, visit, Role.COMPONENT)

    def held():
        sql = """SELECT url, body_id FROM components JOIN urls ON urls.id = components.url_id
            JOIN exchanges ON exchanges.id = exchange_id WHERE role = 'component'"""
        return [(url, archive.bodies.read(body_id)) for url, body_id in db.run(sql)]

    cleaned, clean, counts = replace(archive.exchanges.last(shared.request.url), url=f"{SITE}cached"), b"clean", []
    steps = redacting.replacing_exchange(archive, redacting.Replacer.while_recording, cleaned, Body(clean))
    for _ in steps:
        counts.append(held().count((cleaned.url, clean)))
        assert not list(verify(archive))
        if meanwhile == "the sweep is ended":
            steps.close()
        elif meanwhile != "nothing":
            delete_visits(archive, [1])
    assert counts == ([1, 3, 5, 7] if meanwhile == "nothing" else [1])
    assert set(held()) == {(cleaned.url, clean)} and not list(verify(archive))
    assert db.value("SELECT count(*) FROM exchanges") == len(held()) + 1
    redacting.scrub_replaced(archive)
    assert TOKEN.encode() not in everything_stored(user)
