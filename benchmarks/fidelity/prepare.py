"""Fetch each site with its ordinary package client, and build the files that a static one lacks."""

import re
import tarfile
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.fidelity.catalogue import PAGES, Site
from benchmarks.fidelity.content import fractal
from benchmarks.packages import debian_version, python_programs, run


def fetch(site: Site) -> str:
    """Returns the site's version."""
    if site.npm:
        if not site.package.exists():
            _unpack_npm(site.npm, site.package)
        return site.npm.rpartition("@")[2]
    if site.pip:
        python_programs(*site.pip)
        return site.pip[0].rpartition("==")[2]
    return debian_version(*site.debian)


def _unpack_npm(package: str, folder: Path) -> None:
    """`npm pack` runs none of the package's code."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        name = run("npm", "pack", "--silent", "--pack-destination", scratch, package)
        with tarfile.open(Path(scratch, name)) as tar:
            tar.extractall(scratch, filter="data")
        Path(scratch, "package").rename(folder)


def _build_tiles(site: Site, folder: Path) -> None:
    """A map in which a tile out of place shows."""
    for zoom in (2, 3):
        side = 3 / 2**zoom
        for x, y in product(range(2**zoom), repeat=2):
            left, top = x * side - 2.2, y * side - 1.5
            path = folder / f"tiles/{zoom}/{x}/{y}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            fractal((left, top, left + side, top + side)).save(path)


def _build_reveal(site: Site, folder: Path) -> None:
    """The package's own demo, with a local picture wherever it would load from another host."""
    fractal((-2.2, -1.5, 0.8, 1.5)).save(folder / "picture.png")
    demo = (site.package / "demo.html").read_text(encoding="utf-8")
    local = re.sub(r'((?:src|data-background|data-preview)[\w-]*)="https?://[^"]*"', r'\1="picture.png"', demo)
    (folder / "demo.html").write_text(local, encoding="utf-8")


def _build_mkdocs(site: Site, folder: Path) -> None:
    run(python_programs(*site.pip) / "mkdocs", "build", "-f", PAGES / "mkdocs" / "mkdocs.yml", "-d", folder)


BUILDS = {"tiles": _build_tiles, "reveal": _build_reveal, "mkdocs": _build_mkdocs}
