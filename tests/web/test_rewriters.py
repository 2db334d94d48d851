import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from revoir.archive.bodies.compact import compact
from revoir.archive.handover import handed_over
from revoir.home import standby as standby_module
from revoir.web import rewriter_child, rewriters
from revoir.web.reader import READERS
from revoir.web.server import Manager
from revoir.web.viewer.documents import Markup
from revoir.web.viewer.scope import Scope
from tests.support.archives import record_page
from tests.support.command import Revoir, wait_for
from tests.support.manager import Client

PAGES = [f"/web/2030/https://a.test/{number}" for number in range(8)]
DRAWING = "/web/2025/https://a.test/drawing.svg"


@pytest.fixture(autouse=True)
def pages(user):
    drawing = {"https://a.test/drawing.svg": '<svg xmlns="http://www.w3.org/2000/svg"><a href="3"/></svg>'}
    for number in range(len(PAGES)):
        links = f'<a href="{number - 1}#é">Earlier</a><a href="{number + 1}?token=0123456789abcdef">Later</a>'
        source = f'<img src="drawing.svg">{links * 100 * number}<iframe srcdoc="Framed {number}"></iframe>'
        rendering = f"Rendered {source}" if number % 2 else None
        record_page(user, f"https://a.test/{number}", source, f"202{number}", components=drawing, rendering=rendering)


def children_started(manager):
    standbys = manager.app[READERS].held("default").rewriters._bytes_given
    for standby in standbys:
        standby.count(rewriters._BURST_BYTES)
    manager.app[READERS].held("default").recent.clear()
    wait_for(lambda: all(standby.is_ready for standby in standbys))
    return [standby._ready for standby in standbys]


def answers(client, addresses):
    with ThreadPoolExecutor(6) as clients:
        return [
            (reply.status, reply.headers["Content-Type"], reply.text) for reply in clients.map(client.get, addresses)
        ]


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_the_children_give_what_the_manager_would(user, monkeypatch, is_encrypted):
    if is_encrypted:
        monkeypatch.setenv("REVOIR_PASSPHRASE", "a long passphrase")
        Revoir(user.home)("encrypt")
    with Manager(user, port=0) as manager:
        monkeypatch.delenv("REVOIR_PASSPHRASE", raising=False)
        client = Client(manager.port, user.token())
        expected = answers(client, [*PAGES, DRAWING])
        assert all(f'data-revoir-link="{state}"' in expected[3][2] for state in ("stored", "not-stored"))
        children = children_started(manager)
        with monkeypatch.context() as patch:
            patch.delattr(Markup, "rewritten")  # So only a child can answer.
            assert answers(client, [*PAGES, DRAWING] * 10) == expected * 10
        assert "Framed 2" in client.get("/replay/3/page?shown=source&frame=0").text
    assert not any(child.is_running for child in children)


def test_what_a_child_cannot_do_is_left_to_the_manager(user, manager, client):
    record_page(user, "https://a.test/deep", "<div>" * 100_000)
    addresses = [*PAGES, "/web/2030/https://a.test/deep"]
    expected = answers(client, addresses)
    assert "nested more than" in expected[-1][2]
    children = children_started(manager)
    assert answers(client, addresses) == expected
    assert all(child.is_running for child in children)
    children[0].kill()
    assert answers(client, addresses * 3) == expected * 3


def test_a_child_keeps_bases_only_until_something_is_forgotten(user, archive, manager):
    text = random.Random(1).randbytes(9000).hex()
    for name in ("first", "second"):
        record_page(user, f"https://b.test/{name}", f"<p>{name} {text}", "2029")
    compact(archive)
    opener, arguments = handed_over(manager.app[READERS].held("default").archive)

    def serve(visit_id):
        scope = Scope.named(childs, str(visit_id))
        return rewriter_child._served(Markup.of_exchange(scope, scope.resolver.source(scope.visit), "/page"))

    with opener(*arguments) as childs:
        assert all(text.encode() in serve(len(PAGES) + number) for number in (1, 2))
        assert childs.bases.kept_bytes
        Revoir(user.home)("forget", "https://b.test/first", "--yes")
        assert serve(1)
        assert not childs.bases.kept_bytes


def test_a_kept_page_is_not_rewritten_again(manager, client, monkeypatch):
    children_started(manager)
    client.navigate(PAGES[2])
    monkeypatch.delattr(rewriters.Rewriters, "served")
    monkeypatch.setattr(Markup, "rewrite", None)
    assert "Earlier" in client.get(PAGES[2]).text


def test_a_large_page_starts_no_child_and_many_pages_do(user, manager, client, monkeypatch):
    standbys = manager.app[READERS].held("default").rewriters._bytes_given
    monkeypatch.setattr(standby_module, "monotonic", lambda: 1.0)  # All in one second.
    for number in range(rewriters._BURST_PAGES):
        assert not any(standby._keeper for standby in standbys)
        size = rewriters._BURST_BYTES // (rewriters._BURST_PAGES if number else 1)
        record_page(user, f"https://a.test/long{number}", "<p>Long" + " " * size)
        assert "Long" in client.get(f"/web/2030/https://a.test/long{number}").text
    wait_for(lambda: all(standby.is_ready for standby in standbys))
