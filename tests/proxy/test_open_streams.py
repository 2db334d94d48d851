import threading
import zlib
from itertools import chain

import brotli
import pytest
import zstandard

from revoir.archive.bodies.pieces import OPEN
from revoir.archive.check.verify import verify
from revoir.model.http.encodings import OpenDecoder
from tests.support.archives import everything_stored
from tests.support.command import Revoir, wait_for
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Answer, Site


def compressed(encoding, *events):
    """Each event can be decoded as it comes. The last piece ends the stream."""
    if encoding == "br":
        packer = brotli.Compressor()
        return [*(packer.process(event) + packer.flush() for event in events), packer.finish()]
    if encoding == "zstd":
        packer, flush = zstandard.ZstdCompressor().compressobj(), zstandard.COMPRESSOBJ_FLUSH_BLOCK
    else:
        packer, flush = zlib.compressobj(wbits=31 if encoding == "gzip" else 15), zlib.Z_SYNC_FLUSH
    return [*(packer.compress(event) + packer.flush(flush) for event in events), packer.flush()]


@pytest.mark.parametrize("encoding", ["gzip", "deflate", "br", "zstd"])
@pytest.mark.parametrize("size", [1, 7, 10**6])
def test_each_event_is_decoded_once_it_has_come(encoding, size):
    events, decoder = [b"data: 1\n\n", b"x" * 600_000, b"data: 3\n\n"], OpenDecoder(encoding)
    for event, sent in zip([*events, b""], compressed(encoding, *events), strict=True):
        assert (
            b"".join(piece for at in range(0, len(sent), size) for piece in decoder.feed(sent[at : at + size])) == event
        )
    assert not any(chain(decoder.feed(b"no such coding"), decoder.feed(b"more")))


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_an_open_stream_is_in_the_archive_and_is_replaced_when_it_ends(user, encoding):
    events = [b"data: 1\n\n", b"data: 2\n\n"]
    first, *rest = compressed(encoding, *events) if encoding == "gzip" else events
    end = threading.Event()
    with Proxied(user) as proxy, Site() as site, proxy.socket() as client:
        site["/"] = Answer(
            chain([first], iter(end.wait, True), rest), "text/event-stream", headers={"Content-Encoding": encoding}
        )
        client.sendall(proxy.head(f"GET {site.url()} HTTP/1.1", "Host: a"))
        archive = proxy.archive

        def stored():
            with archive.database.transaction(write=False):
                rows = archive.database.run("SELECT error, body_id FROM exchanges")
                return [(error, body_id and archive.bodies.read(body_id)) for error, body_id in rows]

        wait_for(stored)
        assert stored() == [(OPEN.code, None)]
        assert archive.database.value("SELECT data FROM pieces") == b"data: 1\n\n"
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
