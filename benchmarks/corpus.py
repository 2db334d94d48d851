"""Build an archive of real pages with a made-up history: `python -m benchmarks.corpus FOLDER`.

The pages come from Debian's python3.11-doc, apache2-doc and debian-reference-en, -fr and -ja. They pass through the
recorder with their style sheets, scripts and images. Visits, trails, dwell times and edits are seeded. The newest
pages are recorded by `revoir save`, so they have renderings and thumbnails. Use the result as REVOIR_HOME.
"""

import dataclasses
import mimetypes
import os
import random
import re
import ssl
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from functools import cache
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urldefrag, urljoin

import click
import trustme

from revoir.home.user import User
from revoir.model.http.body import Body
from revoir.model.markup.html import parse_html
from revoir.model.moments import now
from revoir.model.values import Exchange, Kind, Request, Role, Via, Visit
from revoir.record.recorder import Recorder
from tests.support.browsers.browser import browser_script

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
DAYS = 240
PYTHON, APACHE = "https://docs.python.org/3.11/", "https://httpd.apache.org/docs/2.4/"
DEBIAN, DEBIAN_FR, DEBIAN_JA = (f"https://www.debian.{end}/doc/reference/" for end in ("org", "fr", "or.jp"))
_REFERENCE = Path("/usr/share/debian-reference")
# Each site's folder, and the patterns of its pages.
SITES = {
    PYTHON: (Path("/usr/share/doc/python3.11/html"), ["*/*.html", "index.html", "glossary.html"]),
    APACHE: (Path("/usr/share/doc/apache2-doc/manual"), ["en/**/*.html", "fr/**/*.html", "ja/**/*.html"]),
    DEBIAN: (_REFERENCE, ["*.en.html", "*.en.pdf"]),
    DEBIAN_FR: (_REFERENCE, ["*.fr.html", "*.fr.pdf"]),
    DEBIAN_JA: (_REFERENCE, ["*.ja.html", "*.ja.pdf"]),
}
FAVOURITES = [
    *(f"{PYTHON}{name}.html" for name in ("library/json", "library/pathlib", "tutorial/classes", "faq/general")),
    *(f"{APACHE}{name}.html" for name in ("fr/misc/security_tips", "ja/configuring", "en/urlmapping")),
    f"{DEBIAN_JA}ch03.ja.html",
]
SAVED = [
    *(f"{PYTHON}{name}.html" for name in ("howto/logging", "tutorial/index", "library/turtle", "howto/unicode")),
    *(f"{APACHE}{name}.html" for name in ("en/caching", "ja/filter", "fr/ssl/ssl_intro", "en/rewrite/intro")),
    *(f"{DEBIAN}ch05.en.html", f"{DEBIAN_FR}pr01.fr.html", f"{APACHE}fr/index.html", f"{PYTHON}library/heapq.html"),
    *(f"{DEBIAN_JA}index.ja.html", f"{APACHE}ja/index.html", f"{PYTHON}index.html"),
]
_KINDS = {".css": Kind.STYLE, ".js": Kind.SCRIPT, ".html": Kind.DOCUMENT, ".pdf": Kind.DOCUMENT}
_PARAGRAPH = re.compile(rb"<p>[^<]{60,}</p>")


@dataclass(frozen=True)
class Outline:
    title: str
    links: list[str]
    components: list[str]


def file_of(url: str) -> Path | None:
    paths = (
        folder / url.removeprefix(site).partition("?")[0] for site, (folder, _) in SITES.items() if url.startswith(site)
    )
    return next((path for path in paths if path.is_file()), None)


def page_urls() -> list[str]:
    """Apache's untranslated pages are links to the English ones, and are left out."""
    for folder, patterns in SITES.values():
        if not any(folder.glob(patterns[0])):
            raise click.ClickException(f"{folder} has no {patterns[0]}. Install the packages that --help names.")
    return [
        site + path.relative_to(folder).as_posix()
        for site, (folder, patterns) in SITES.items()
        for pattern in patterns
        for path in sorted(folder.glob(pattern))
        if not path.is_symlink()
    ]


@cache
def outline(url: str) -> Outline:
    if url.endswith(".pdf"):
        return Outline(url.rpartition("/")[2], [], [])
    tree = parse_html(file_of(url).read_bytes(), "text/html")

    def named(selector: str, attribute: str) -> list[str]:
        values = dict.fromkeys(urldefrag(node.attributes[attribute] or "").url for node in tree.css(selector))
        return [urljoin(url, value) for value in values]

    loaded = named("link[rel~=stylesheet]", "href") + named("script[src], img[src]", "src")
    components = [each for component in loaded for each in with_imports(component)]
    title = tree.css_first("title")
    return Outline(" ".join(title.text().split()) if title else "", named("a[href]", "href"), components)


@cache
def with_imports(url: str) -> list[str]:
    if not (path := file_of(url)):
        return []
    names = re.findall(r"""url\(["']?([^"')]+)""", path.read_text("utf-8")) if path.suffix == ".css" else []
    return [url, *(each for name in names if len(name) < 200 for each in with_imports(urljoin(url, name)))]


def exchange(url: str, data: bytes, seen: int) -> Exchange:
    path = file_of(url)
    headers = (("Content-Type", mimetypes.guess_type(path)[0] or "application/octet-stream"),)
    return Exchange(Request(url), seen, _KINDS.get(path.suffix, Kind.IMAGE), 200, headers, Body(data))


class History:
    def __init__(self, recorder: Recorder, seed: int) -> None:
        self._recorder = recorder
        self._random = random.Random(seed)
        self._pages = page_urls()
        self._unseen = dict.fromkeys(self._random.sample(self._pages, len(self._pages)))
        self._known = set(self._pages)
        self._sources: dict[str, bytes] = {}

    def record(self, end: int) -> None:
        for days_left in range(DAYS, 0, -1):
            day = end - end % DAY - days_left * DAY
            sittings = self._random.choice((0, 1, 1, 2, 3))
            for hour in sorted(self._random.sample(range(7, 23), sittings)):
                self._sitting(day + hour * HOUR + self._random.randrange(HOUR // 2))
            self._recorder.flush()
        while self._unseen:
            self._sitting(end - self._random.randrange(DAY, DAYS * DAY))

    def _sitting(self, time: int) -> None:
        trail: list[Visit] = []
        for _ in range(self._random.randint(2, 11)):
            leader = self._random.choice(trail[-3:]) if trail else None
            url = self._next_url(leader)
            dwell = min(round(self._random.lognormvariate(3.8, 1.1)), 900) + 1
            trail.append(Visit(url, time, Via.BROWSER, outline(url).title, dwell, led_by=leader and leader.uid))
            self._visit(trail[-1])
            time += dwell * SECOND

    def _next_url(self, leader: Visit | None) -> str:
        if self._random.random() < (0.07 if leader else 0.3):
            return self._random.choice(FAVOURITES)
        links = [url for url in outline(leader.url).links if url in self._known] if leader else []
        if links and self._random.random() < 0.7:
            return self._random.choice([url for url in links if url in self._unseen] or links)
        return next(iter(self._unseen), None) or self._random.choice(self._pages)

    def _visit(self, visit: Visit) -> None:
        self._unseen.pop(visit.url, None)
        self._recorder.visit(visit)
        self._recorder.exchange(exchange(visit.url, self._source(visit.url), visit.started), visit, Role.SOURCE)
        for offset, url in enumerate(outline(visit.url).components, 1):
            component = dataclasses.replace(_component(url), seen=visit.started + offset * 1000)
            self._recorder.exchange(component, visit, Role.COMPONENT)

    def _source(self, url: str) -> bytes:
        """A page that is seen again has sometimes been edited."""
        if url not in self._sources:
            self._sources[url] = file_of(url).read_bytes()
        elif url.endswith(".html") and self._random.random() < 0.3:
            self._sources[url] = edited(self._sources[url], self._random)
        return self._sources[url]


def edited(source: bytes, chance: random.Random) -> bytes:
    """One paragraph is removed, shortened or given a sentence of another; or nothing that shows has changed."""
    paragraphs = _PARAGRAPH.findall(source)
    if len(paragraphs) < 2 or chance.random() < 0.4:
        return source + b"<!-- build %d -->" % chance.randrange(10_000)
    old, other = chance.sample(paragraphs, 2)
    text = old[3:-4].decode("utf-8", "surrogateescape")
    shortened = f"<p>{text[: len(text) * 2 // 3]}.</p>".encode("utf-8", "surrogateescape")
    return source.replace(old, chance.choice((b"", shortened, old[:-4] + b" " + other[3:])), 1)


@cache
def _component(url: str) -> Exchange:
    return exchange(url, file_of(url).read_bytes(), 0)


class _Sites(SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        return str((".." not in path and file_of(f"https://{self.headers['Host']}{path}")) or "")

    def log_message(self, *_: object) -> None:
        pass


def save_in_browser(home: Path) -> None:
    """The browser takes every name to be a server on loopback, so the pages keep their addresses."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("localhost").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Sites) as server, tempfile.TemporaryDirectory() as folder:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.handle_error = lambda *_: None  # The browser drops connections that it opened in advance.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = browser_script(folder, f"--host-resolver-rules=MAP * 127.0.0.1:{server.server_port}")
        environment = os.environ | {"REVOIR_HOME": str(home), "REVOIR_BROWSER": str(browser)}
        subprocess.run([sys.executable, "-m", "revoir", "save", *SAVED], env=environment, check=True)
        server.shutdown()


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--seed", default=1)
@click.option("--browser/--no-browser", default=True, help="Whether to add the pages that need `revoir save`.")
def main(folder: Path, seed: int, browser: bool) -> None:
    if folder.exists():
        raise click.ClickException(f"{folder} exists. Name a new folder.")
    with Recorder(User(folder), print) as recorder:
        History(recorder, seed).record(now())
    if browser:
        save_in_browser(folder.absolute())


if __name__ == "__main__":
    main()
