"""An SMTP server on loopback that keeps what it is sent."""

import email
import email.policy
import socketserver
import ssl
import threading
from base64 import b64decode
from contextlib import contextmanager, suppress


class _Session(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):  # A client that distrusts the certificate hangs up.
            self.use(self.request, secure=self.server.scheme == "smtps")
            self.connection.sendall(b"220 ready\r\n")
            while line := self.lines.readline():
                self.answer(line[:4].upper(), line)

    def finish(self):
        if hasattr(self, "lines"):
            self.lines.close()
            self.connection.close()

    def use(self, connection, secure):
        self.connection = self.server.tls.wrap_socket(connection, server_side=True) if secure else connection
        self.lines = self.connection.makefile("rb")

    def answer(self, verb, line):
        if verb == b"DATA":
            self.connection.sendall(b"354 go on\r\n")
            data = b"".join(iter(self.lines.readline, b".\r\n"))
            self.server.messages.append(email.message_from_bytes(data, policy=email.policy.default))
        elif verb == b"AUTH":
            self.server.passwords.append(b64decode(line.split()[2]).split(b"\0")[2].decode())
        offers = b"250-here\r\n" + b"250-STARTTLS\r\n" * bool(self.server.tls) + b"250 AUTH PLAIN"
        replies = {b"EHLO": offers, b"STAR": b"220 go on", b"AUTH": b"235 welcome", b"QUIT": b"221 bye"}
        replies |= self.server.replies
        self.connection.sendall(replies.get(verb, b"250 ok") + b"\r\n")
        if verb == b"STAR":
            self.lines.close()
            self.use(self.connection, secure=True)


@contextmanager
def mailbox(scheme="smtp", ca=None):
    with socketserver.TCPServer(("127.0.0.1", 0), _Session) as server:
        server.scheme, server.messages, server.passwords, server.tls = scheme, [], [], None
        server.replies = {}  # By verb, in place of the usual ones.
        server.url = f"{scheme}://127.0.0.1:{server.server_address[1]}"
        if ca:
            server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            ca.issue_cert("127.0.0.1").configure_cert(server.tls)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
