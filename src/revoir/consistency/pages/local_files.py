"""Pages that are files on this machine."""

import glob
import os
from pathlib import Path

from revoir.consistency.pages.document import LoadedPage
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError

_TYPES = dict.fromkeys((".html", ".htm", ".shtml", ".xhtml"), "text/html") | dict.fromkeys(
    (".xml", ".rss", ".atom", ".rdf"), "application/xml"
)
INDEXES = ("index.html", "index.htm", "index.shtml", "index.xhtml")


def read_file(name: str, path: Path) -> LoadedPage:
    """A folder stands for its index page."""
    try:
        if path.is_dir():
            path = _index_of(name, path)
        if not path.exists():
            raise BadInputError(f"there is no file {name}. A live page starts with http:// or https://.")
        if not path.is_file():
            raise BadInputError(f"{name} is not a plain file.")
        if path.stat().st_size > limits.PARSED_BYTES:
            raise LimitError(f"{name} is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB for a page.")
        data, changed = path.read_bytes(), path.stat().st_mtime_ns // 1000
    except OSError as error:
        raise BadInputError(f"cannot read {name}: {error.strerror}.") from None
    content_type = _TYPES.get(path.suffix.lower())
    return LoadedPage(name=name, url=path.as_uri(), data=data, content_type=content_type, path=path, seen=changed)


def _index_of(name: str, folder: Path) -> Path:
    for index in INDEXES:
        if (folder / index).is_file():
            return folder / index
    raise BadInputError(f"{name} is a folder with no index.html. Name a file in it.")


def matching(pattern: str, base: Path) -> list[str]:
    found = glob.glob(os.path.expanduser(pattern), root_dir=base, recursive=True)
    return sorted(Path(name).as_posix() for name in found if (base / name).is_file())


def pages_under(folder: Path) -> list[Path]:
    """Relative to the folder, shallowest first. Hidden files and a build's dependencies are no part of a site."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        paths = (Path(parent, name).relative_to(folder) for name in files if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in _TYPES)
    return sorted(found, key=lambda path: (len(path.parts), path))
