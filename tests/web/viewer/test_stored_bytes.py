from concurrent.futures import ThreadPoolExecutor

from revoir.archive.bodies.compact import compact
from revoir.archive.bodies.store import Bodies
from revoir.home.users import add_user
from revoir.web.server import Manager
from tests.archive.test_compact import URL, record, versions
from tests.support.archives import record_page
from tests.support.command import Revoir
from tests.support.servers.manager import Client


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


def test_a_page_outlasts_its_forgotten_base(user, archive, client):
    first, second = versions(2)
    record(user, [(f"{URL}first", first), (f"{URL}second", second)])
    compact(archive)
    assert client.get(f"/web/2030id_/{URL}second").body == second
    Revoir(user.home)("forget", f"{URL}first", "--yes")
    assert client.get(f"/web/2030id_/{URL}first").status == 404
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
