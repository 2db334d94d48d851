"""The real `revoir serve` under the cap, reached only through its sockets."""

import http.client
import re
import socket
from html import unescape

from benchmarks.faults.child import Child, command
from benchmarks.processes import Meter
from revoir.archive.archive import Archive
from revoir.archive.bodies.pieces import OPEN
from revoir.home.user import User
from tests.support.command import wait_for
from tests.support.servers.manager import Client, Reply
from tests.support.servers.proxy import basic


class Served:
    def __init__(self, home):
        self.user = User(home)

    def __enter__(self):
        self.child = Child(self.user.home, command, "serve", "--port", "0")
        wait_for(lambda: "manager is running" in self.child.output or not self.child.process.is_alive())
        assert self.child.process.is_alive(), self.child.end().output
        output, self.meter = self.child.output, Meter(self.user.home, self.child.process.pid)
        link, port = re.search(r"http://[\d.]+:(\d+)/sign-in\S+", output).group(0, 1)
        self.client = Client(int(port), "")
        self.client.bearer = self.client.cookie_from(link)  # A read-only folder may hold no token.
        if proxy := re.search(r"proxy is at \S+:(\d+)", output):
            self.proxy_port = int(proxy[1])
        return self

    def __exit__(self, *_):
        self.child.process.terminate()
        self.child.end()

    def viewed(self, url):
        """The document that the viewer shows in its frame."""
        reply = self.client.navigate(f"/web/last/{url}")
        while reply.status in (302, 303, 307):
            reply = self.client.navigate(reply.headers["Location"])
        self.frame = unescape(re.search(r'"(/replay/[^"]+/page[^"]*)"', reply.text)[1])
        return self.client.get(self.frame, {"Accept": "text/html"})

    def send(self, line, *headers, login=None, seconds=60):
        """A connection to the proxy on which a request's head has been sent."""
        connection = socket.create_connection(("127.0.0.1", self.proxy_port), seconds)
        credential = map(": ".join, basic(login or self.user.name, self.user.token()).items())
        connection.sendall("\r\n".join([line, "Host: a", "Connection: close", *credential, *headers, "\r\n"]).encode())
        return connection

    def fetch(self, url, *headers, body=None, **options):
        """Through the proxy."""
        sized = () if body is None else (f"Content-Length: {len(body)}",)
        with self.send(f"{'POST' if sized else 'GET'} {url} HTTP/1.1", *headers, *sized, **options) as connection:
            connection.sendall(body or b"")
            answer = answer_on(connection)
            return Reply(answer.status, answer.headers, answer.read())

    def stored(self, url):
        with Archive.open(self.user.archive_path) as archive:
            return wait_for(lambda: (found := archive.exchanges.last(url)) and found.error != OPEN and found, 120)


def answer_on(connection):
    answer = http.client.HTTPResponse(connection)
    answer.begin()
    return answer
