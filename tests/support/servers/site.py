"""A web site on loopback that a test fills, changes and stops."""

import mimetypes
import re
import ssl
import sys
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes


@dataclass
class Answer:
    """`body` may be an iterable of bytes, which is streamed in chunks."""

    body: object = b""
    content_type: str | None = "text/html; charset=utf-8"
    status: int = 200
    headers: dict = field(default_factory=dict)


class Site:
    """`site["/a.css"] = "p {}"` serves text or bytes; an Answer, or a function from Received to one, does the rest.

    Give a trustme CA for HTTPS. `host` is the name in its URLs; it always listens on 127.0.0.1.
    """

    def __init__(self, host="127.0.0.1", ca: trustme.CA | None = None):
        self.routes = {}
        self.received = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self._server.connections = set()
        if ca:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            ca.issue_cert(host).configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, True, do_handshake_on_connect=False)
        self.port = self._server.server_address[1]
        self.origin = f"{'https' if ca else 'http'}://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __setitem__(self, path, answer):
        if isinstance(answer, str | bytes):
            guessed = mimetypes.guess_type(path.partition("?")[0])[0] or "text/html"
            answer = Answer(answer, f"{guessed}; charset=utf-8" if isinstance(answer, str) else guessed)
        self.routes[path] = answer

    def url(self, path="/"):
        return self.origin + path

    def hits(self, path):
        return sum(request.path == path for request in self.received)

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            self._server.shutdown_request(connection)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # Browsers hang up at any point.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def answer(self):
        site = self.server.site
        received = Received(self.command, self.path, self.headers, self._read_body())
        site.received.append(received)
        answer = (
            site.routes.get(self.path) or site.routes.get(self.path.partition("?")[0]) or Answer("gone", status=404)
        )
        self._send(answer(received) if callable(answer) else answer)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = answer

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def _send(self, answer):
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        status, headers = answer.status, dict(answer.headers)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if "ETag" in headers and headers["ETag"] == self.headers.get("If-None-Match"):
            status, body = 304, b""
        elif wanted and status == 200 and isinstance(body, bytes):
            start, end = int(wanted[1]), min(int(wanted[2] or len(body)), len(body) - 1)
            headers["Content-Range"] = f"bytes {start}-{end}/{len(body)}"
            status, body = 206, body[start : end + 1]
        if answer.content_type:
            headers.setdefault("Content-Type", answer.content_type)
        if not isinstance(body, bytes):
            headers["Transfer-Encoding"] = "chunked"
        elif status not in (204, 304):
            headers.setdefault("Content-Length", len(body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self._write(body)

    def _write(self, body):
        if isinstance(body, bytes):
            self.wfile.write(body)
            return
        for chunk in body:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
