"""Telling browsers where the host is, and that only Revoir's extension may start it."""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from revoir.home.extension_hosts import HostFiles, HostRegistration, launcher_in, restart_hosts
from revoir.home.user import User
from revoir.hosting.extension.folder import BrowserFamily, extension_id, write_if_changed
from revoir.system.child import python_command
from revoir.system.files import write_private
from revoir.system.native_hosts import FoundBrowser, found_browsers, launcher_for, point_key, remove_key

HOST_NAME = "org.revoir.host"  # As in background/link.js.
_MANIFEST = f"{HOST_NAME}.json"


def family_of(browser_name: str) -> BrowserFamily:
    return BrowserFamily.FIREFOX if browser_name == "Firefox" else BrowserFamily.CHROME


def register(user: User, browsers: Sequence[FoundBrowser]) -> set[Path]:
    """Gives the folders of the other users, in any home, for whom these browsers recorded until now."""
    files = HostFiles(user)
    command = python_command("revoir.hosting.extension.host", str(user.home.absolute()), user.name)
    write_if_changed(files.launcher, launcher_for(command))
    files.launcher.chmod(0o700)
    manifests = earlier.manifests if (earlier := files.registration()) else {}
    replaced: set[Path] = set()
    try:
        for browser in browsers:
            family = family_of(browser.name)
            for path in (folder / _MANIFEST for folder in browser.folders or [files.folder / family]):
                replaced.update(filter(None, [launcher_in(path)]))
                write_if_changed(path, _manifest(family, files.launcher))
                keys = manifests.setdefault(str(path), [])
                if browser.key:
                    point_key(browser.key, path)
                    keys[:] = {*keys, browser.key}
    finally:
        write_private(files.registration_path, msgspec.json.encode(HostRegistration(sys.executable, manifests)))
    replaced.discard(files.launcher)
    for launcher in replaced:
        restart_hosts(launcher)
    return {launcher.parent.parent for launcher in replaced if launcher.exists()}


def unregister(user: User) -> bool:
    """Leaves a manifest that another home or user has taken over. False if there was nothing to remove."""
    files = HostFiles(user)
    manifests: dict[str, list[str]] = {
        str(folder / _MANIFEST): [] for browser in found_browsers() for folder in browser.folders
    }
    manifests |= registration.manifests if (registration := files.registration()) else {}
    ours = {Path(path): keys for path, keys in manifests.items() if files.is_named_in(path)}
    for path, keys in ours.items():
        for key in keys:
            remove_key(key, path)
        path.unlink()
    if had_launcher := files.folder.exists():
        shutil.rmtree(files.folder)
    return had_launcher or bool(ours)


def _manifest(family: BrowserFamily, launcher: Path) -> bytes:
    manifest = {"name": HOST_NAME, "description": "Revoir", "path": str(launcher), "type": "stdio"}
    ours = extension_id(family)
    allowed = (
        {"allowed_extensions": [ours]}
        if family is BrowserFamily.FIREFOX
        else {"allowed_origins": [f"chrome-extension://{ours}/"]}
    )
    return json.dumps(manifest | allowed, indent=2).encode()
