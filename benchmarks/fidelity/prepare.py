"""Fetch each site with its ordinary package client, and build what it lacks, under benchmarks/.work."""

import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import unicodedata
from contextlib import closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

from benchmarks.fidelity.catalogue import PAGES, PYTHON_ENVIRONMENT, Site


def prepare(site: Site) -> str:
    """Make the site ready to serve, and return its version."""
    version = _fetch(site)
    if site.build:
        shutil.rmtree(site.built, ignore_errors=True)
        site.built.mkdir(parents=True)
        BUILDS[site.build](site)
    return version


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout.strip()


def _fetch(site: Site) -> str:
    if site.npm:
        if not site.package.exists():
            _unpack_npm(site.npm, site.package)
        return site.npm.rpartition("@")[2]
    if site.pip:
        if not PYTHON_ENVIRONMENT.exists():
            _run(sys.executable, "-m", "venv", PYTHON_ENVIRONMENT)
        _run(PYTHON_ENVIRONMENT / "bin" / "pip", "install", site.pip)
        return site.pip.rpartition("==")[2]
    if not Path(site.folders[0]).exists():
        sys.exit(f"{site.title} is not installed. Run: sudo apt-get install {site.debian}")
    return _run("dpkg-query", "--show", "--showformat=${source:Upstream-Version}", str(site.debian))


def _unpack_npm(package: str, folder: Path) -> None:
    """`npm pack` runs none of the package's code."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        name = _run("npm", "pack", "--silent", "--pack-destination", scratch, package)
        with tarfile.open(Path(scratch, name)) as tar:
            tar.extractall(scratch, filter="data")
        Path(scratch, "package").rename(folder)


def _fractal(extent: tuple[float, float, float, float]) -> Image.Image:
    return ImageOps.colorize(
        Image.effect_mandelbrot((256, 256), extent, 40), "#aad3df", "#2d5a27", "#f2efe9", midpoint=60
    )


def _build_tiles(site: Site) -> None:
    """A map in which a tile out of place shows."""
    for zoom in (2, 3):
        side = 3 / 2**zoom
        for x, y in product(range(2**zoom), repeat=2):
            left, top = x * side - 2.2, y * side - 1.5
            path = site.built / f"tiles/{zoom}/{x}/{y}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            _fractal((left, top, left + side, top + side)).save(path)


def _build_reveal(site: Site) -> None:
    """The package's own demo, with a local picture wherever it would load from another host."""
    _fractal((-2.2, -1.5, 0.8, 1.5)).save(site.built / "picture.png")
    demo = (site.package / "demo.html").read_text(encoding="utf-8")
    local = re.sub(r'((?:src|data-background|data-preview)[\w-]*)="https?://[^"]*"', r'\1="picture.png"', demo)
    (site.built / "demo.html").write_text(local, encoding="utf-8")


def _build_mkdocs(site: Site) -> None:
    _run(PYTHON_ENVIRONMENT / "bin" / "mkdocs", "build", "-f", PAGES / "mkdocs" / "mkdocs.yml", "-d", site.built)


def _build_characters(site: Site) -> None:
    """A table of the Latin, Greek and Cyrillic characters."""
    characters = [chr(code) for code in range(0x21, 0x500) if unicodedata.name(chr(code), "")]
    rows = [(ord(each), each, unicodedata.name(each), unicodedata.category(each)) for each in characters]
    with closing(sqlite3.connect(site.built / "unicode.db")) as database, database:
        database.execute("create table characters (code integer primary key, glyph text, name text, category text)")
        database.executemany("insert into characters values (?, ?, ?, ?)", rows)


BUILDS = {"tiles": _build_tiles, "reveal": _build_reveal, "mkdocs": _build_mkdocs, "characters": _build_characters}
