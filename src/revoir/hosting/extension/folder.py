"""The extension's files for one family of browsers: web_extension/, with the recording browser's own scripts."""

import base64
import hashlib
import json
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import Any

from revoir.record.rendering.world import watcher_script
from revoir.record.tap.attention import ATTENTION_SCRIPT
from revoir.system.files import write_private

_SOURCE = Path(__file__).with_name("web_extension")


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
        "content/attention.js": ATTENTION_SCRIPT.encode(),
        "content/world.js": f"void (globalThis.revoirWorld ??= {watcher_script()});\n".encode(),
    }


def unpacked(home: Path, family: BrowserFamily) -> Path:
    """A folder that a browser can load. It stays where it is when Revoir is moved or upgraded."""
    folder = home / "extension" / family
    for name, data in files_for(family).items():
        if not (folder / name).exists() or (folder / name).read_bytes() != data:
            write_private(folder / name, data)
    return folder
