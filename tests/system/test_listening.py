import socket
from functools import partial

import pytest

from revoir.system.listening import PortTakenError, listen
from revoir.web.server import Manager
from tests.support.servers.proxy import Proxied


def test_a_taken_port_names_the_option_that_chooses_another():
    with listen("127.0.0.1", 0, "--port") as first, pytest.raises(PortTakenError, match="with --other-port"):
        listen("127.0.0.1", first.getsockname()[1], "--other-port")


@pytest.mark.parametrize("server", [Proxied, partial(Manager, port=0)], ids=["proxy", "manager"])
def test_listening_goes_on_after_an_error_in_accept(user, monkeypatch, caplog, server):
    errors, accept = [OSError(64, "The specified network name is no longer available")] * 2, socket.socket.accept

    def failing(listener):
        if errors and listener.family == socket.AF_INET:
            raise errors.pop()
        return accept(listener)

    monkeypatch.setattr(socket.socket, "accept", failing)
    with server(user) as running, socket.create_connection(("127.0.0.1", running.port), 60) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        assert client.recv(9) == b"HTTP/1.1 "
    assert not errors and not caplog.records
