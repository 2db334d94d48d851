"""A WebSocket server on loopback, and what an archive holds of such sockets."""

import ssl
import threading
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from revoir.model.http.socket_log import SocketReceived, events_in
from revoir.model.values import Kind


@contextmanager
def socket_site(talk, ca=None, **options):
    """Gives its URL, without a path. `talk` is called with each connection."""
    context = None
    if ca:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        ca.issue_cert("127.0.0.1").configure_cert(context)

    def handle(connection):
        with suppress(ConnectionClosed):
            talk(connection)

    with serve(handle, "127.0.0.1", 0, ssl=context, max_size=None, close_timeout=1, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{'wss' if ca else 'ws'}://127.0.0.1:{server.socket.getsockname()[1]}"


def echo(connection):
    for message in connection:
        connection.send(message)


def stored_parts(archive, path=""):
    ids = archive.database.run("SELECT id FROM exchanges WHERE kind = ? ORDER BY seen", (Kind.SOCKET,))
    return [part for (part_id,) in ids if path in (part := archive.exchanges.get(part_id)).url]


def stored_events(archive, path=""):
    return [event for part in stored_parts(archive, path) for event in events_in(archive.bodies.read(part.body.id))]


def received(archive, path=""):
    events = (event for event in stored_events(archive, path) if isinstance(event, SocketReceived))
    return [event.data.decode() if event.is_text else event.data for event in events]
