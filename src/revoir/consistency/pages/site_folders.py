"""The file that a URL is published from, as a rule file's [folders] says."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from revoir.consistency.pages.local_files import INDEXES
from revoir.consistency.rules import SiteFolder
from revoir.model.addresses.urls import lookup_key
from revoir.model.errors import BadInputError

_EXTENSIONS = (".html", ".htm", ".shtml", ".xhtml")


def folder_of(url: str, folders: Sequence[SiteFolder]) -> SiteFolder | None:
    """The innermost that holds the page."""
    key = lookup_key(url).partition("?")[0] + "/"
    holding = (folder for folder in folders if key.startswith(lookup_key(folder.url)))
    return max(holding, key=lambda folder: len(lookup_key(folder.url)), default=None)


def file_for(url: str, folders: Sequence[SiteFolder], base: Path) -> str:
    """Spelled from `base`. It is never outside the site's folder, by `..` or by a symbolic link."""
    key, _, query = lookup_key(url).partition("?")
    if not (folder := folder_of(url, folders)):
        raise BadInputError(f"{url} is not a local file. `revoir rules folder` says which folder its site comes from")
    if query:
        raise BadInputError(f"{url} has a query, so no one file stands for it")
    steps = [unquote(step, errors="surrogateescape") for step in key[len(lookup_key(folder.url)) :].split("/") if step]
    if any(step == ".." or not set("/\\\0").isdisjoint(step) for step in steps):
        raise BadInputError(f"{url} names no file inside {folder.path}")
    root = Path(os.path.expanduser(folder.path))
    path = root.joinpath(*steps)
    indexes = [path / index for index in INDEXES]
    plain = [path.with_name(path.name + extension) for extension in ("", *_EXTENSIONS)] if steps else []
    for candidate in indexes + plain if key.endswith("/") else plain + indexes:
        if os.path.isfile(base / candidate):
            if not (base / candidate).resolve().is_relative_to((base / root).resolve()):
                raise BadInputError(f"{candidate} leads out of {folder.path}")
            return candidate.as_posix()
    raise BadInputError(f"{folder.path} has no file for {url}")
