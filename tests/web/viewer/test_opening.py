"""Opening pages that have to be rendered first."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.archives import record_page

MORE_THAN_THE_VIEWS_THREADS = 33


def test_pages_that_wait_for_their_turn_do_not_stall_the_manager(user, client, monkeypatch):
    begun, may_end, running = threading.Event(), threading.Event(), []

    def render_visit(*_):
        running.append(begun.set())
        return None if may_end.wait(60) else "it kept the manager waiting"

    monkeypatch.setattr("revoir.api.rendering.PageRendering.render_visit", render_visit)
    record_page(user, "https://a.test/")
    with ThreadPoolExecutor(MORE_THAN_THE_VIEWS_THREADS) as tabs:
        asked = [tabs.submit(client.post, "/visits/1/render", "") for _ in range(MORE_THAN_THE_VIEWS_THREADS)]
        assert begun.wait(60)
        status, at_once = client.get("/").status, len(running)
        may_end.set()
    assert (status, at_once, {one.result().text for one in asked}) == (200, 1, {'{"shortfall": null}'})
