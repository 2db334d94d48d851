"""An origin that sends exactly the bytes that a test gives it, right or wrong."""

import socket
import socketserver
import ssl
import struct
import sys
import threading

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


class RawOrigin(socketserver.ThreadingTCPServer):
    """`script` is the bytes to send before closing, or a function of the socket, called once a head has been read."""

    daemon_threads = True
    block_on_close = False

    def __init__(self, script, ca=None):
        super().__init__(("127.0.0.1", 0), None)
        self.script, self.heads, self.connections = script, [], 0
        if ca:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            ca.issue_cert("127.0.0.1").configure_cert(context)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.port = self.server_address[1]
        self.authority = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if ca else 'http'}://{self.authority}/"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, client_address):
        self.connections += 1
        request.settimeout(60)
        self.heads.append(read_head(request))
        if callable(self.script):
            self.script(request)
        else:
            request.sendall(self.script)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def read_until(connection, end):
    data = b""
    while not data.endswith(end):
        if not (byte := connection.recv(1)):
            raise ConnectionError(f"closed after {data!r}")
        data += byte
    return data


def read_head(connection):
    return read_until(connection, b"\r\n\r\n")


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()
