"""A proxy in the test's own process, and clients for it."""

import asyncio
import base64
import http.client
import socket
import ssl
import subprocess
from dataclasses import dataclass
from urllib.parse import urlsplit

import trustme

from revoir.archive.bodies.pieces import OPEN
from revoir.proxy.server import Proxy
from tests.support.command import wait_for
from tests.support.servers.raw_origin import read_head


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


def basic(login, token):
    return {"Proxy-Authorization": "Basic " + base64.b64encode(f"{login}:{token}".encode()).decode()}


class Proxied(Proxy):
    """`with Proxied(user) as proxy`. It trusts origins made with `Site(ca=proxy.origin_ca)`, and chains to nothing."""

    def __init__(self, user, origin_ca=None, **options):
        self.user, self.origin_ca = user, origin_ca or trustme.CA()
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.origin_ca.configure_trust(trust)
        super().__init__(user, 0, **{"trust": trust, "proxies": {}} | options)

    @property
    def account(self):
        return self.accounts.held(self.user.name)

    @property
    def archive(self):
        return self.account.archive

    def flush(self):
        """The client may have its answer a moment before the proxy's loop hands the exchange over."""
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self._loop).result()
        self.account.recording.flush()

    def login(self, name=None):
        return basic(name or self.user.name, self.user.token())

    def url(self, login=None):
        return f"http://{login or self.user.name}:{self.user.token()}@127.0.0.1:{self.port}"

    def for_playwright(self, login=None):
        """The `proxy` option of a launch or a context. Loopback goes through the proxy too."""
        server, name = f"http://127.0.0.1:{self.port}", login or self.user.name
        return {"server": server, "username": name, "password": self.user.token(), "bypass": "<-loopback>"}

    def client_context(self):
        context = ssl.create_default_context(cafile=self.authority.certificate_path)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def connection(self, url="http:", login=None, context=None):
        """An http.client connection: tunnelled for an https URL, else one for whole URLs and `login()` headers."""
        if not url.startswith("https:"):
            return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        context, parts = context or self.client_context(), urlsplit(url)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=context)
        connection.set_tunnel(parts.hostname, parts.port or 443, self.login(login))
        return connection

    def fetch(self, url, headers=None, *, method="GET", body=None, login=None):
        """One request with http.client. The URL may have the `#command#` spelling."""
        connection, headers = self.connection(url, login), dict(headers or {})
        if url.startswith("https:"):
            url = "/" + url.removeprefix("https://").partition("/")[2]
        else:
            headers = self.login(login) | headers
        try:
            connection.request(method, url, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def head(self, line, *headers):
        """A request's head as bytes, with the login."""
        lines = [line, *headers, *map(": ".join, self.login().items()), "\r\n"]
        return "\r\n".join(lines).encode(errors="surrogateescape")

    def tunnel(self, authority):
        connection = self.socket()
        connection.sendall(self.head(f"CONNECT {authority} HTTP/1.1"))
        assert read_head(connection).startswith(b"HTTP/1.1 200 ")
        return connection

    def recorded(self, url):
        """The URL's first exchange, once it has ended and is stored."""
        return wait_for(
            lambda: self.flush() or ((one := self.archive.exchanges.first(url)) and one.error != OPEN and one)
        )

    def curl(self, *arguments, login=None):
        options = ["-qsS", "--noproxy", "", "-x", self.url(login), "--cacert", self.authority.certificate_path]
        return subprocess.run(["curl", *options, *arguments], capture_output=True, timeout=100)
