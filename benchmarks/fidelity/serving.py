"""Serve one site on loopback, for as long as it is being recorded."""

import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.fidelity.catalogue import Site
from tests.support.command import wait_for


@contextmanager
def serving(site: Site) -> Iterator[str]:
    """Yield the URL of the site's first page. Nothing listens there afterwards."""
    with _program(site) if site.command else _folders([site.expand(folder) for folder in site.folders]) as port:
        yield f"http://127.0.0.1:{port}{site.path}"
    if _listens(port):
        raise RuntimeError(f"{site.title} is still being served")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _folders(folders: list[str]) -> Iterator[int]:
    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            for self.directory in folders:
                if Path(candidate := super().translate_path(path)).exists():
                    break
            return candidate

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def _program(site: Site) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    command = [site.expand(word, port) for word in site.command]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: _listens(port))
            yield port
        finally:
            server.terminate()
