import threading
from itertools import chain

from revoir.archive.check.verify import verify
from revoir.archive.pieces import OPEN
from revoir.record.recorder import Recorder
from tests.support.archives import everything_stored
from tests.support.command import Revoir, wait_for
from tests.support.proxy import Proxied
from tests.support.site import Answer, Site


def test_an_open_stream_is_in_the_archive_and_is_replaced_when_it_ends(user):
    end = threading.Event()
    with Proxied(user) as proxy, Site() as site, proxy.socket() as client:
        site["/"] = Answer(chain([b"data: 1\n\n"], iter(end.wait, True), [b"data: 2\n\n"]), "text/event-stream")
        client.sendall(proxy.head(f"GET {site.url()} HTTP/1.1", "Host: a"))
        archive = proxy.archive

        def stored():
            with archive.database.transaction(write=False):
                rows = archive.database.run("SELECT error, body_id FROM exchanges")
                return [(error, body_id and archive.bodies.read(body_id)) for error, body_id in rows]

        wait_for(stored)
        Recorder(user).close()  # As the start after a crash does.
        assert stored() == [(OPEN.code, b"data: 1\n\n")]
        end.set()
        wait_for(lambda: OPEN.code not in dict(stored()))
        assert stored() == [(None, b"data: 1\n\ndata: 2\n\n")] and not list(verify(archive))


def test_a_stream_that_is_forgotten_while_open_is_not_stored_when_it_ends(user):
    end = threading.Event()
    with Proxied(user) as proxy, Site() as site, proxy.socket() as client:
        site["/"] = Answer(chain([b"data: hunter2\n\n"], iter(end.wait, True)), "text/event-stream")
        client.sendall(proxy.head(f"GET {site.url()} HTTP/1.1", "Host: a"))
        wait_for(lambda: proxy.archive.exchanges.first(site.url()))
        Revoir(user.home)("forget", site.url(), "--yes")
        end.set()
        wait_for(lambda: proxy.account.recording.is_idle)
        assert proxy.archive.exchanges.first(site.url()) is None
    assert b"hunter2" not in everything_stored(user)
