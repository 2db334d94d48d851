"""Which browsers the user has, and where each looks for a native-messaging host: in folders, or in the registry."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from revoir.system.browsers import is_snap

LAUNCHER_NAME = "host.bat" if sys.platform == "win32" else "host"
_CHROMIUM_HOSTS = "NativeMessagingHosts"
_CHROME_KEY = rf"Software\Google\Chrome\{_CHROMIUM_HOSTS}"


@dataclass(frozen=True)
class FoundBrowser:
    """It reads a host's manifest from one of `folders`, or on Windows from where a value under `key` points."""

    name: str
    folders: tuple[Path, ...] = ()
    key: str = ""


class _Product(NamedTuple):
    """`linux`, `macos` and `windows` name its user-data folder. That of another channel, such as Beta, begins alike."""

    name: str
    commands: str
    application: str
    linux: str
    macos: str
    windows: str
    key: str


_CHROMIUMS = (
    _Product(
        "Chrome",
        "google-chrome google-chrome-stable",
        "Google Chrome",
        *("google-chrome", "Google/Chrome", "Google/Chrome"),
        _CHROME_KEY,
    ),
    _Product(
        "Chromium",
        "chromium chromium-browser",
        "Chromium",
        *("chromium", "Chromium", "Chromium"),
        rf"Software\Chromium\{_CHROMIUM_HOSTS}",
    ),
    _Product(
        "Edge",
        "microsoft-edge microsoft-edge-stable",
        "Microsoft Edge",
        *("microsoft-edge", "Microsoft Edge", "Microsoft/Edge"),
        rf"Software\Microsoft\Edge\{_CHROMIUM_HOSTS}",
    ),
    _Product("Brave", "brave-browser brave", "Brave Browser", *("BraveSoftware/Brave-Browser",) * 3, _CHROME_KEY),
)
_SANDBOXED = {
    "snap/chromium": "Chromium is a Snap",
    "snap/brave": "Brave is a Snap",
    ".var/app/com.google.Chrome": "Chrome is a Flatpak",
    ".var/app/org.chromium.Chromium": "Chromium is a Flatpak",
    ".var/app/com.microsoft.Edge": "Edge is a Flatpak",
    ".var/app/com.brave.Browser": "Brave is a Flatpak",
    ".var/app/org.mozilla.firefox": "Firefox is a Flatpak",
}


def found_browsers(platform: str = sys.platform) -> list[FoundBrowser]:
    """Those that have been used under HOME, and those that are installed and have not been started yet."""
    found = [_firefox(platform), *(_chromium(product, platform) for product in _CHROMIUMS)]
    return [browser for browser in found if browser]


def browser_with_profile(user_data: Path, platform: str = sys.platform) -> FoundBrowser:
    """On Windows the folder makes no difference, and every browser of the family falls back on Chrome's key."""
    if platform == "win32":
        return FoundBrowser("Chromium", key=_CHROME_KEY)
    return FoundBrowser("Chromium", (user_data / _CHROMIUM_HOSTS,))


def sandbox_remarks() -> Iterator[str]:
    """What each Snap or Flatpak browser under HOME needs."""
    for folder, browser in _SANDBOXED.items():
        if (Path.home() / folder).is_dir():
            yield f"Your {browser}, which may not start Revoir. To record in it, install it from an ordinary package."
    if (Path.home() / "snap/firefox").is_dir():
        yield (
            "Your Firefox is a Snap. It cannot read hidden folders, so give it the file that "
            "`revoir extension pack firefox` writes, and agree when it asks whether the extension may start Revoir."
        )


def _firefox(platform: str) -> FoundBrowser | None:
    if platform == "win32":
        is_there = (_windows_folder("APPDATA", "Roaming") / "Mozilla/Firefox").is_dir()
        return FoundBrowser("Firefox", key=r"Software\Mozilla\NativeMessagingHosts") if is_there else None
    if platform == "darwin":
        is_there = (_settings(platform) / "Firefox").is_dir() or _has_application("Firefox")
        return FoundBrowser("Firefox", (_settings(platform) / "Mozilla" / _CHROMIUM_HOSTS,)) if is_there else None
    # One with its profiles in the XDG folder still reads hosts from the old one. Later versions may not.
    old, new = Path.home() / ".mozilla", _settings(platform) / "mozilla"
    folders = tuple(each / "native-messaging-hosts" for each in ((old, new) if new.is_dir() else (old,)))
    has_been_used = any(each.is_dir() for each in (old, new, Path.home() / "snap/firefox"))
    is_there = has_been_used or any(map(shutil.which, ("firefox", "firefox-esr")))
    return FoundBrowser("Firefox", folders) if is_there else None


def _chromium(product: _Product, platform: str) -> FoundBrowser | None:
    settings = _settings(platform)
    usual = {"win32": product.windows, "darwin": product.macos}.get(platform, product.linux)
    folders = [folder for folder in sorted(settings.glob(f"{usual}*")) if folder.is_dir()]
    if platform == "win32":
        return FoundBrowser(product.name, key=product.key) if folders else None
    programs = (Path(found) for found in map(shutil.which, product.commands.split()) if found)
    if _has_application(product.application) if platform == "darwin" else not all(map(is_snap, programs)):
        folders.append(settings / usual)
    if folders and (platform, product.name) == ("darwin", "Brave"):  # There it reads Chrome's hosts.
        folders.append(settings / "Google/Chrome")
    hosts = tuple(dict.fromkeys(folder / _CHROMIUM_HOSTS for folder in folders))
    return FoundBrowser(product.name, hosts) if hosts else None


def _settings(platform: str) -> Path:
    if platform == "win32":
        return _windows_folder("LOCALAPPDATA", "Local")
    if platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _windows_folder(variable: str, name: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / "AppData" / name)


def _has_application(name: str) -> bool:
    return any((folder / "Applications" / f"{name}.app").is_dir() for folder in (Path("/"), Path.home()))


def launcher_for(command: Sequence[str], platform: str = sys.platform) -> bytes:
    """A manifest names a program and no arguments, so this script gives them."""
    if platform == "win32":
        line = " ".join(f'"{word}"' for word in command).replace("%", "%%")
        return f"@echo off\r\nchcp 65001 >nul <nul\r\n{line}\r\n".encode()  # The code page is for the next line.
    return os.fsencode(f"#!/bin/sh\nexec {shlex.join(command)}\n")


def point_key(key: str, manifest: Path) -> None:
    if sys.platform == "win32":
        import winreg

        winreg.SetValue(winreg.HKEY_CURRENT_USER, rf"{key}\{manifest.stem}", winreg.REG_SZ, str(manifest))


def remove_key(key: str, manifest: Path) -> None:
    """Unless it points to another manifest by now."""
    with suppress(FileNotFoundError):
        if sys.platform == "win32":
            import winreg

            if winreg.QueryValue(winreg.HKEY_CURRENT_USER, name := rf"{key}\{manifest.stem}") == str(manifest):
                winreg.DeleteKey(winreg.HKEY_CURRENT_USER, name)
