"""A site on five HTTPS origins: the files of site/, with its pictures, font and sound made here."""

import gzip
import io
import mimetypes
import random
import select
import socket
import wave
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import brotli
import trustme
import zstandard
from PIL import Image, ImageFont

from tests.support.servers.site import Answer, Site

FILES = Path(__file__).parent / "site"
# Separate sites, not only origins, so that Chromium gives each frame a process of its own.
HOSTS = {
    "www": "www.harbour.test",
    "api": "api.harbour.test",
    "static": "static.test",
    "maps": "maps.test",
    "ads": "ads.test",
}
ENCODINGS = {".css": ("gzip", gzip.compress), ".js": ("br", brotli.compress), ".json": ("zstd", zstandard.compress)}
MEDIA_TYPES = {".js": "text/javascript", ".ttf": "font/ttf", ".wav": "audio/wav", ".webm": "video/webm"}
ON_BOTH_PAGES = {"/site.css", "/theme.css", "/type.css", "/harbour.ttf", "/pattern.png", "/photo.png"}
WORD_OF_EVERY_PART = {"naïve", "04:12", "Südwest", "22", "Shadowed", "Slotted", "Kittiwake", "Привет", "Innermost"}


class Harbour(ExitStack):
    """`bodies` maps each URL to the bytes served for it, before Content-Encoding. `close()` stops the servers."""

    def __init__(self):
        super().__init__()
        self.ca = trustme.CA()
        self.sites = {name: self.enter_context(Site(host, self.ca)) for name, host in HOSTS.items()}
        self.bodies = {}
        for file in FILES.glob("*/*"):
            self.put(f"{file.parent.name}/{file.name}", self._read(file))
        for name in ("static/photo", "static/pattern", "www/narrow", "www/buoy", "api/chart", "maps/map"):
            self.put(f"{name}.png", _picture(name))
        self.put("static/harbour.ttf", ImageFont.load_default(12).font_bytes)
        self.put("static/horn.wav", _sound())
        self.sites["www"]["/moved.png"] = Answer(status=302, headers={"Location": "/buoy.png"})

    def url(self, name):
        site, _, path = name.partition("/")
        return self.sites[site].url(f"/{path}")

    def put(self, name, body):
        site, _, path = name.partition("/")
        self.bodies[self.url(name)] = body
        suffix = Path(path).suffix
        headers = {"Access-Control-Allow-Origin": "*", "Cache-Control": "no-cache", "ETag": f'"{hash(body)}"'}
        if suffix in ENCODINGS:
            headers["Content-Encoding"], compress = ENCODINGS[suffix]
            body = compress(body)
        media_type = MEDIA_TYPES.get(suffix) or mimetypes.types_map[suffix]
        self.sites[site][f"/{path}"] = Answer(body, media_type, headers=headers)

    def repeats(self):
        """How often each path was asked for beyond once for each page that uses it. A player may ask for any ranges."""
        received = (request for site in self.sites.values() for request in site.received)
        asked = Counter(request.path for request in received if "Range" not in request.headers)
        del asked["/favicon.ico"]
        return asked - Counter([*asked, *ON_BOTH_PAGES])

    @contextmanager
    def listeners(self):
        """Bare ones on the stopped servers' ports. It gives a function that tells which of them have been reached."""
        with ExitStack() as stack:
            ports = [site.port for site in self.sites.values()]
            held = [stack.enter_context(socket.create_server(("127.0.0.1", port))) for port in ports]
            yield lambda: [listener.getsockname() for listener in select.select(held, [], [], 0)[0]]

    def _read(self, file):
        if file.suffix != ".html":
            return file.read_bytes()
        text = file.read_text(encoding="utf-8").format(**{name: site.origin for name, site in self.sites.items()})
        return text.encode("cp1251" if "windows-1251" in text else "utf-8")


def _picture(seed):
    """Coloured blocks, over 1% of the window, so that the loss of any one picture fails the comparison."""
    blocks = Image.frombytes("RGB", (8, 6), random.Random(seed).randbytes(8 * 6 * 3))
    file = io.BytesIO()
    blocks.resize((160, 120), Image.Resampling.NEAREST).save(file, "PNG")
    return file.getvalue()


def _sound():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(random.Random(0).randbytes(8000))
    return file.getvalue()
