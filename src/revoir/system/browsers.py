"""Where the user's Chrome, Chromium, Edge or Brave is."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from revoir.model.errors import BrowserError

_SCRIPT_BYTES = 16_384
_COMMANDS = (
    "google-chrome-stable",
    "google-chrome",
    "chromium",
    "chromium-browser",
    "microsoft-edge-stable",
    "microsoft-edge",
    "brave-browser",
    "brave",
)
_MACOS_APPLICATIONS = ("Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser")
_WINDOWS_PROGRAMS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "BraveSoftware/Brave-Browser/Application/brave.exe",
)


def find_browser() -> Path:
    """REVOIR_BROWSER if it is set, else the first browser installed, Snaps last. Raises BrowserError if none is."""
    if chosen := os.environ.get("REVOIR_BROWSER"):
        if found := shutil.which(os.path.expanduser(chosen)):
            return Path(found).absolute()
        raise BrowserError(f"REVOIR_BROWSER is {chosen}, which is not an executable file")
    if installed := [Path(found).absolute() for found in map(shutil.which, candidates(sys.platform)) if found]:
        return min(installed, key=is_snap)
    raise BrowserError(
        "no browser found: install Chrome, Chromium, Edge or Brave, or set REVOIR_BROWSER to the path of one"
    )


def require_access(browser: Path, profile: Path) -> None:
    home, real = Path(os.path.expanduser("~")).resolve(), profile.resolve()
    if home in real.parents and real.relative_to(home).parts[0].startswith(".") and is_snap(browser):
        raise BrowserError(
            f"{browser} is a Snap, which may not keep its profile in a hidden folder such as {profile}. "
            "Install Chrome, Edge or Brave from its maker's package, or set REVOIR_HOME to a folder such as ~/Revoir"
        )


def is_snap(program: Path) -> bool:
    """Either a link to `snap` itself, or a script that starts one, as Ubuntu's chromium-browser is."""
    with suppress(OSError), program.open("rb") as file:
        start = file.read(_SCRIPT_BYTES)
        return program.resolve().name == "snap" or (start.startswith(b"#!") and b"exec /snap/bin/" in start)
    return False


def candidates(platform: str) -> Iterator[str]:
    """Paths and command names to try, best first."""
    if platform == "darwin":
        for name in _MACOS_APPLICATIONS:
            for folder in (Path("/Applications"), Path.home() / "Applications"):
                yield str(folder / f"{name}.app/Contents/MacOS/{name}")
    elif platform == "win32":
        for program in _WINDOWS_PROGRAMS:
            for variable in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"):
                if root := os.environ.get(variable):
                    yield str(Path(root, program))
    yield from _COMMANDS
