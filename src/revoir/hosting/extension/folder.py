"""The extension's files for one family of browsers: web_extension/, with the recording browser's own scripts."""

import base64
import hashlib
import io
import json
import zipfile
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import Any

from revoir.record.rendering.world import watcher_script
from revoir.record.tap.attention import ATTENTION_SCRIPT
from revoir.system.files import write_private

_SOURCE = Path(__file__).with_name("web_extension")
_MANAGER_STYLES = Path(__file__).parents[2] / "web/static/revoir.css"
_REVISION = "background/revision.js"


class BrowserFamily(StrEnum):
    CHROME = "chrome"
    FIREFOX = "firefox"


def manifest_for(family: BrowserFamily) -> dict[str, Any]:
    """manifest.json, with what the family's own file adds to it."""
    shared, own = (json.loads((_SOURCE / f"{name}.json").read_bytes()) for name in ("manifest", family))
    return {**shared, **own, "version": version("revoir"), "permissions": shared["permissions"] + own["permissions"]}


def extension_id(family: BrowserFamily) -> str:
    """Chromium derives it from the manifest's public key."""
    manifest = manifest_for(family)
    if family is BrowserFamily.FIREFOX:
        return str(manifest["browser_specific_settings"]["gecko"]["id"])
    digits = hashlib.sha256(base64.b64decode(manifest["key"])).hexdigest()[:32]
    return digits.translate(str.maketrans("0123456789abcdef", "abcdefghijklmnop"))


def files_for(family: BrowserFamily) -> dict[str, bytes]:
    return {
        **{file.relative_to(_SOURCE).as_posix(): file.read_bytes() for file in sorted(_SOURCE.glob("*/*"))},
        "manifest.json": json.dumps(manifest_for(family), indent=2).encode(),
        "panel/revoir.css": _MANAGER_STYLES.read_bytes(),
        "content/attention.js": ATTENTION_SCRIPT.encode(),
        "content/world.js": f"void (globalThis.revoirWorld ??= {watcher_script()});\n".encode(),
    }


def revision_of(files: dict[str, bytes]) -> str:
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]


def unpacked(home: Path, family: BrowserFamily) -> Path:
    """A folder that a browser can load. It stays where it is when Revoir is moved or upgraded."""
    folder, files = home / "extension" / family, files_for(family)
    files[_REVISION] = f'export const REVISION = "{revision_of(files)}";\n'.encode()
    for name, data in files.items():
        write_if_changed(folder / name, data)
    for file in list(folder.glob("*/[!.]*")):  # Another host may be writing one that begins with a dot.
        if file.is_file() and file.relative_to(folder).as_posix() not in files:
            file.unlink(missing_ok=True)
    return folder


def packed(family: BrowserFamily) -> bytes:
    """Chrome's store refuses a `key`, since it makes its own. The same files give the same bytes."""
    manifest = {name: value for name, value in manifest_for(family).items() if name != "key"}
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in (files_for(family) | {"manifest.json": json.dumps(manifest, indent=2).encode()}).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def write_if_changed(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        write_private(path, data)
