"""A site on five HTTPS origins: the files of site/, with its pictures, font and sound made here."""

import gzip
import io
import mimetypes
import random
import wave
from contextlib import ExitStack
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


class Harbour(ExitStack):
    """`bodies` maps each URL to the bytes served for it, before Content-Encoding. `close()` stops the servers."""

    def __init__(self):
        super().__init__()
        ca = trustme.CA()
        self.sites = {name: self.enter_context(Site(host, ca)) for name, host in HOSTS.items()}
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
