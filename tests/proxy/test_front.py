"""Who may use the proxy, where it goes, and what it decrypts."""

import base64
import socket
import ssl
import threading
from contextlib import closing

import pytest

from revoir.home.user import User
from revoir.web.server import Manager
from tests.support.command import wait_for
from tests.support.servers.proxy import Proxied
from tests.support.servers.raw_origin import OK, RawOrigin, read_all, read_head, read_until
from tests.support.servers.site import Site


@pytest.fixture
def proxy(user):
    with Proxied(user) as proxy:
        yield proxy


def test_only_the_users_token_is_admitted(proxy, user):
    def basic(text):
        return "Basic " + base64.b64encode(text.encode()).decode()

    token = user.token()
    wrong = ["", "Basic", "Basic é", "Basic /w==", f"Bearer {token}", basic("default:"), basic(f"default:{token}x")]
    wrong += [basic(f"{name}:{token}") for name in ("", "other", "../default", "default+other")]
    with RawOrigin(OK) as origin:
        for credential in wrong:
            for line in (f"GET {origin.url}", f"CONNECT {origin.authority}", "GET http://#date=2020#"):
                with proxy.socket() as client:
                    client.sendall(f"{line} HTTP/1.1\r\nHost: a\r\nProxy-Authorization: {credential}\r\n\r\n".encode())
                    answer = read_all(client)
                assert b" 407 " in answer and b'Proxy-Authenticate: Basic realm="Revoir"' in answer
        assert origin.connections == 0
        assert proxy.curl("--proxy-anyauth", "--proxytunnel", origin.url).stdout == b"ok"
    assert [folder.name for folder in (user.home / "users").iterdir()] == ["default"]


def test_a_new_token_shuts_out_open_tunnels(proxy, user):
    with Site(ca=proxy.origin_ca) as site, closing(proxy.connection(site.url())) as client:

        def status():
            client.request("GET", "/")
            with client.getresponse() as response:
                response.read()
                return response.status

        assert status() == 404
        (user.folder / "token").unlink()
        wait_for(lambda: status() == 407)


def test_revoirs_own_ports_are_refused(proxy, user):
    with Manager(User(user.home, "other"), 0) as manager, Proxied(User(user.home, "third")) as second:
        for port in (proxy.port, manager.port, second.port):
            for host in ("127.0.0.1", "localhost", "A.localhost.", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"):
                reply = proxy.fetch(f"http://{host}:{port}/")
                assert (reply.status, "own ports" in reply.text) == (403, True), host
            assert proxy.fetch(f"https://localhost:{port}/").status == 403
        user.change_settings(excluded=["localhost"])
        with pytest.raises(OSError, match="403"):
            proxy.fetch(f"https://localhost:{manager.port}/")
    proxy.flush()
    assert proxy.archive.exchanges.first(f"http://localhost:{manager.port}/") is None


def test_an_excluded_site_is_not_decrypted_and_not_reached_from_the_past(proxy, user):
    user.change_settings(excluded=["localhost"])
    only_the_origin = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    proxy.origin_ca.configure_trust(only_the_origin)
    with Site("vault.localhost", proxy.origin_ca) as site:
        site["/"] = "secret"
        with closing(proxy.connection(site.url(), context=only_the_origin)) as client:
            client.request("GET", "/")
            assert client.getresponse().read() == b"secret"
            proxy.fetch("http://#date=2090#")
            with pytest.raises(OSError):
                client.request("GET", "/")
                client.getresponse()
        assert proxy.fetch(site.url()).status == 404
        assert len(site.received) == 1
    proxy.flush()
    assert proxy.archive.exchanges.first(site.url()) is None


def test_an_undecrypted_tunnel_passes_a_half_close(proxy, user):
    user.change_settings(excluded=["localhost"])
    with (
        RawOrigin(lambda c: c.sendall(read_all(c).upper())) as origin,
        proxy.tunnel(f"localhost:{origin.port}") as client,
    ):
        client.sendall(b"head\r\n\r\nrest")
        client.shutdown(socket.SHUT_WR)
        assert read_all(client) == b"REST"


def test_a_client_that_does_not_trust_the_authority_is_no_fault(proxy, caplog):
    with Site(ca=proxy.origin_ca) as site:
        with pytest.raises(ssl.SSLCertVerificationError):
            proxy.connection(site.url(), context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)).request("GET", "/")
        assert proxy.fetch(site.url()).status == 404
    assert not caplog.records


def test_stopping_closes_every_connection(user, caplog):
    user.change_settings(excluded=["localhost"])
    done = threading.Event()
    with RawOrigin(lambda connection: (connection.sendall(OK[:-1]), done.wait(60))) as origin:
        with Proxied(user) as proxy:
            clients = [proxy.socket(), proxy.tunnel(origin.authority), proxy.tunnel(f"localhost:{origin.port}")]
            clients += [idle := proxy.socket(), busy := proxy.socket()]
            idle.sendall(proxy.head("GET / HTTP/1.1", "Host: a"))
            read_head(idle)
            read_until(idle, b"\n")
            busy.sendall(proxy.head(f"GET {origin.url} HTTP/1.1", "Host: a"))
            read_until(busy, b"\r\n\r\no")
        for client in clients:
            with client:
                client.settimeout(20)
                assert client.recv(1) == b""
        done.set()
    assert not caplog.records


def test_a_component_that_may_be_an_excluded_pages_is_not_stored(user):
    user.change_settings(excluded=["localhost"])
    with Proxied(user) as proxy, Site("localhost") as bank, Site() as cdn:
        cdn["/cheque.png"] = cdn["/logo.png"] = b"picture"
        with proxy.tunnel(f"localhost:{bank.port}"):
            assert proxy.fetch(cdn.url("/cheque.png"), {"Sec-Fetch-Dest": "image"}).body == b"picture"
            proxy.fetch(cdn.url("/logo.png"), {"Sec-Fetch-Dest": "image", "Referer": "https://news.test/"})
        proxy.recorded(cdn.url("/logo.png"))
        assert proxy.archive.exchanges.first(cdn.url("/cheque.png")) is None
