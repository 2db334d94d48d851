"""Limits that take minutes to reach and next to no work. They all wait at once."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil

from benchmarks.faults.child import Child, call, command, revoir, verified
from benchmarks.faults.limits.rules import crawl_arguments, linking
from benchmarks.faults.pages import URL, written
from benchmarks.faults.served import Served, answer_on
from benchmarks.processes import working_service
from revoir.model import limits
from revoir.model.values import Kind
from revoir.system.stopping import until_stopped, wait_until_stopped
from tests.support import warcs
from tests.support.archives import exchange, record_page
from tests.support.command import wait_for
from tests.support.pdf import multiplying_pdf
from tests.support.servers.raw_origin import OK, RawOrigin, read_all
from tests.support.servers.site import Answer, Site

_LATE_SECONDS = 20
_PATIENCE = limits.PROXY_SILENCE_SECONDS + 2 * _LATE_SECONDS


def trials(folder):
    with Served(folder / "home") as served, ThreadPoolExecutor(10) as pool:
        served.meter()
        groups = [group(served) for group in (_no_connection, _no_head, _no_answer, _no_body, _no_upload, _kept)]
        alone = (_slow_page, _long_crawl, _stuck_extraction, _stuck_pdf, _stuck_ending)
        groups += [group(folder / group.__name__) for group in alone]
        for results in pool.map(list, groups):
            yield from results
    verified(folder / "home")


def _after(seconds, action):
    began = time.monotonic()
    result = action()
    assert seconds - 1 < (took := time.monotonic() - began) < seconds + _LATE_SECONDS, (seconds, took)
    return result


def _stalling(sent=b""):
    return RawOrigin(lambda connection: connection.sendall(sent) or time.sleep(_PATIENCE))


def _no_connection(served):
    # Linux ignores further connections while the one place in the queue is taken.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full, socket.create_connection(full.getsockname()):
        url = f"http://127.0.0.1:{full.getsockname()[1]}/"
        assert _after(limits.PROXY_CONNECT_SECONDS, lambda: served.fetch(url)).status == 504
    assert "in time" in served.stored(url).problem
    yield "PROXY_CONNECT_SECONDS", served.meter()


def _no_head(served):
    with socket.create_connection(("127.0.0.1", served.proxy_port), _PATIENCE) as client:
        client.sendall(b"GET ")
        _after(limits.PROXY_IDLE_SECONDS, lambda: read_all(client))
    yield "PROXY_IDLE_SECONDS", served.meter()


def _no_answer(served):
    with _stalling() as origin:
        assert _after(limits.PROXY_SILENCE_SECONDS, lambda: served.fetch(origin.url, seconds=_PATIENCE)).status == 504
    assert "in time" in served.stored(origin.url).problem
    yield "PROXY_SILENCE_SECONDS before an answer", served.meter()


def _no_body(served):
    with (
        _stalling(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nbegun") as origin,
        served.send(f"GET {origin.url} HTTP/1.1", seconds=_PATIENCE) as client,
    ):
        _after(limits.PROXY_SILENCE_SECONDS, lambda: _until_closed(client))
    assert served.stored(origin.url).error
    yield "PROXY_SILENCE_SECONDS in an answer", served.meter()


def _no_upload(served):
    with (
        _stalling() as origin,
        served.send(f"POST {origin.url} HTTP/1.1", "Content-Length: 9", seconds=_PATIENCE) as client,
    ):
        _after(limits.PROXY_SILENCE_SECONDS, lambda: _until_closed(client))
    yield "PROXY_SILENCE_SECONDS in a request", served.meter()


def _until_closed(client):
    with suppress(ConnectionResetError):
        read_all(client)


def _kept(served):
    count = limits.PROXY_IDLE_CONNECTIONS + 50
    all_open, connections = threading.Barrier(count), set()

    def answer(connection):
        connections.add(connection)
        all_open.wait(60)
        connection.sendall(OK)
        _until_closed(connection)
        connections.remove(connection)

    with RawOrigin(answer) as origin, ExitStack() as stack:
        origin.socket.listen(count)
        clients = [stack.enter_context(served.send(f"GET {origin.url} HTTP/1.1")) for _ in range(count)]
        assert {answer_on(client).read() for client in clients} == {b"ok"}
        wait_for(lambda: len(connections) == limits.PROXY_IDLE_CONNECTIONS, 10)
        yield "PROXY_IDLE_CONNECTIONS", served.meter()
        wait_for(lambda: not connections, limits.PROXY_ORIGIN_IDLE_SECONDS + _LATE_SECONDS)
        yield "PROXY_ORIGIN_IDLE_SECONDS", served.meter()


def _slow_page(home):
    with Site() as site:
        site["/"] = Answer(time.sleep(1) or b"<p>drip" for _ in range(100))
        ended = _after(limits.FETCH_SECONDS, lambda: revoir(home, "wrap", site.url(), "p", expect=(2,)))
    assert "30 seconds" in ended.output
    yield "FETCH_SECONDS", ended


def _long_crawl(home):
    with Site() as site:
        linking(site, 2000, "<p>index")
        began = time.monotonic()
        ended = revoir(home, *crawl_arguments(site), expect=(1,), seconds=_PATIENCE)
    assert "1,000 pages" in ended.output and limits.CRAWL_PAGES <= len(site.received) < limits.CRAWL_PAGES + 5
    assert time.monotonic() - began > limits.CRAWL_PAGES * limits.CRAWL_DELAY_SECONDS and verified(home)
    yield "CRAWL_PAGES, CRAWL_DELAY_SECONDS", ended


def _stop_at_work(process):
    """One that is stopped sooner would count as not having started."""
    wait_for(lambda: process.memory_info().rss > 100 * limits.MIB)
    process.suspend()


def _stuck_extraction(home):
    """No body is known that takes so long, so the process that reads it is stopped."""
    home.mkdir()
    revoir(home, "import", written(home, "a.warc", warcs.response(URL + "stuck", b"<p>inside" * 2_000_000)))
    search = Child(home, command, "search", "stuck")
    extractor = wait_for(lambda: (service := working_service(home)) and service.children())[0]
    ended = _after(limits.EXTRACTION_SECONDS, lambda: _stop_at_work(extractor) or search.end(_PATIENCE))
    assert URL + "stuck" in ended.output and "inside" not in ended.output and verified(home)
    yield "EXTRACTION_SECONDS", ended


def _record_vast_pdf(user):
    record_page(user, URL + "a.pdf", exchange(URL + "a.pdf", multiplying_pdf(9), kind=Kind.DOCUMENT))


def _stuck_pdf(home):
    """It would run out of memory first, so the process that draws it is stopped."""
    call(home, _record_vast_pdf)
    with Served(home) as served, ThreadPoolExecutor(1) as pool:
        served.meter()
        viewing = pool.submit(_after, limits.EXTRACTION_SECONDS, lambda: served.viewed(URL + "a.pdf"))
        _stop_at_work(wait_for(lambda: _pdf_reader(served.child.process.pid)))
        assert "120 seconds" in viewing.result().text
        yield "EXTRACTION_SECONDS of a PDF", served.meter()
    verified(home)


def _never_end(_user):
    with until_stopped():
        try:
            wait_until_stopped()
        finally:
            print("Stuck.", flush=True)
            time.sleep(_PATIENCE)


def _stuck_ending(home):
    """No ending is known that hangs, so one is made."""
    child = Child(home, _never_end)
    for sign in ("is running", "Stuck."):
        wait_for(lambda sign=sign: sign in child.output)
        child.process.terminate()
    ended = _after(limits.STOPPING_SECONDS, child.end)
    assert ended.code == 2 and "without waiting" in ended.output
    yield "STOPPING_SECONDS", ended


def _pdf_reader(parent):
    return next((child for child in psutil.Process(parent).children() if "replay.pdf" in str(child.cmdline())), None)
