"""Serve one site on loopback, for as long as it is being recorded."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.fidelity.catalogue import PAGES, Site
from benchmarks.fidelity.prepare import BUILDS
from benchmarks.fidelity.servers import SERVERS
from benchmarks.load import is_listening


@contextmanager
def serving(site: Site, folder: Path) -> Iterator[str]:
    """Yield the URL of the site's first page. Its data goes in `folder`. Nothing listens there afterwards."""
    with _files(site, folder) if site.folders else SERVERS[site.name](site, folder) as origin:
        yield origin + site.path
    if is_listening(urlsplit(origin).port):
        raise RuntimeError(f"{site.title} is still being served")


def _files(site: Site, built: Path) -> AbstractContextManager[str]:
    if site.build:
        BUILDS[site.build](site, built)
    return _folders([folder.format(package=site.package, built=built, pages=PAGES) for folder in site.folders])


@contextmanager
def _folders(folders: list[str]) -> Iterator[str]:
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
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
