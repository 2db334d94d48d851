"""Where the user's Chrome, Chromium, Edge or Brave is."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from revoir.model.errors import BrowserError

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
    """REVOIR_BROWSER if it is set, else the first browser installed. Raises BrowserError if there is none."""
    if chosen := os.environ.get("REVOIR_BROWSER"):
        if found := shutil.which(os.path.expanduser(chosen)):
            return Path(found).absolute()
        raise BrowserError(f"REVOIR_BROWSER is {chosen}, which is not an executable file")
    for candidate in candidates(sys.platform):
        if found := shutil.which(candidate):
            return Path(found).absolute()
    raise BrowserError(
        "no browser found: install Chrome, Chromium, Edge or Brave, or set REVOIR_BROWSER to the path of one"
    )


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
