import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from revoir.archive.bodies.compact import compact
from revoir.archive.bodies.store import Bodies
from revoir.home.users import add_user
from revoir.web import batches
from revoir.web.batches import Batches, Step
from revoir.web.reader import READERS
from revoir.web.server import Manager
from tests.archive.test_compact import URL, record, versions
from tests.support.archives import record_page
from tests.support.command import Revoir
from tests.support.manager import Client


def in_loop(test):
    with ThreadPoolExecutor(1) as helper, ThreadPoolExecutor(1) as worker:
        return asyncio.run(test(Batches(worker, helper).run))


def answering(text, during=lambda step: None, steps=(Step.PYTHON, Step.DECODING)):
    during(0)
    for number, step in enumerate(steps, 1):
        yield step
        during(number)
    return web.Response(text=text)


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(batches, "_PATIENCE_SECONDS", 60)


def test_views_that_arrive_together_take_turns_off_the_loop(patient):
    taken = []

    def noted(name):
        return answering(name, lambda step: taken.append((name, step, threading.current_thread())))

    async def test(run):
        return await asyncio.gather(run(noted("a")), run(noted("b")))

    assert [response.text for response in in_loop(test)] == ["a", "b"]
    assert [f"{name}{step}" for name, step, _ in taken] == ["a0", "b0", "a1", "b1", "a2", "b2"]
    [thread] = {thread for *_, thread in taken}
    assert thread is not threading.current_thread()


def test_two_threads_decode_at_once(patient):
    both = threading.Barrier(2, timeout=20)

    async def test(run):
        return await asyncio.gather(*(run(answering(name, lambda step: step == 2 and both.wait())) for name in "abcd"))

    assert [response.text for response in in_loop(test)] == list("abcd")


def test_an_error_reaches_only_its_own_request():
    async def test(run):
        failing = answering("b", lambda step: 1 / (step - 1))
        return await asyncio.gather(run(answering("a")), run(failing), run(answering("c")), return_exceptions=True)

    first, error, last = in_loop(test)
    assert (first.text, type(error), last.text) == ("a", ZeroDivisionError, "c")


@pytest.mark.parametrize("held_step", range(3))
def test_a_view_that_is_held_up_holds_up_no_other(held_step):
    released, taken = threading.Event(), []

    def held(step):
        taken.append(step)
        assert step != held_step or released.wait(20)

    async def test(run):
        slow = asyncio.ensure_future(run(answering("slow", held)))
        texts = [response.text for response in await asyncio.gather(*(run(answering(name)) for name in "abcde"))]
        texts.append((await run(answering("later"))).text)
        assert not slow.done()
        released.set()
        return [*texts, (await slow).text, (await run(answering("after"))).text]

    assert in_loop(test) == [*"abcde", "later", "slow", "after"]
    assert taken == [0, 1, 2]


def test_users_who_ask_at_once_each_get_their_own_bytes(user):
    users, bodies = [user, add_user(user.home, "other")], list(versions(40))
    for number, one in enumerate(users):
        record(one, [(f"{URL}{place}", data) for place, data in enumerate(bodies[number::2])])
        Revoir(user.home)("--user", one.name, "compact")
    with Manager(user, port=0, everyone=True) as manager, ThreadPoolExecutor(16) as threads:
        clients = [Client(manager.port, one.token()) for one in users]

        def get(number):
            return clients[number % 2].get(f"/web/2030id_/{URL}{number // 2}").body

        assert list(threads.map(get, [*range(40)] * 3)) == bodies * 3


def test_a_forgotten_base_leaves_the_manager_at_its_next_request(user, archive, manager, client):
    first, second = versions(2)
    record(user, [(f"{URL}first", first), (f"{URL}second", second)])
    compact(archive)
    bases = manager.app[READERS].held("default").recent.bases
    assert client.get(f"/web/2030id_/{URL}second").body == second
    assert bases.kept_bytes
    Revoir(user.home)("forget", f"{URL}first", "--yes")
    assert client.get(f"/web/2030id_/{URL}first").status == 404
    assert not bases.kept_bytes
    assert client.get(f"/web/2030id_/{URL}second").body == second


def test_a_damaged_exchange_leaves_later_requests_no_old_view_of_the_archive(user, archive, client):
    for year in ("2025", "2026"):
        record_page(user, URL, "Damaged", year)
    archive.database.run("UPDATE exchanges SET headers = x'00' WHERE id = 2")
    assert "damaged" in client.get(f"/web/2030id_/{URL}").text
    record_page(user, f"{URL}new", "New")
    assert client.get(f"/web/2030id_/{URL}new").text == "New"


def test_a_head_request_reads_no_body(user, client, monkeypatch):
    record_page(user, URL, "A page")
    monkeypatch.setattr(Bodies, "fetch", None)
    reply = client.send(f"/web/2030id_/{URL}", client.bearer, "HEAD")
    assert (reply.status, reply.headers["Content-Length"]) == (200, "6")
