"""The freedesktop.org entry that puts Revoir in the applications menu and among the web browsers."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import platformdirs

from revoir.home.user import DEFAULT_USER, User
from revoir.model.errors import RevoirError
from revoir.system.child import python_command
from revoir.system.environment import is_freedesktop
from revoir.system.files import write_private

WINDOW_CLASS = "revoir"


def add(user: User, *, as_default: bool) -> Path:
    entry, icon = _entry_path(user), user.folder / "icon.svg"
    write_private(icon, resources.files(__package__).joinpath("browsing/assets/revoir.svg").read_bytes())
    write_private(entry, _entry_text(user, icon).encode())
    _refresh_menus(entry)
    if as_default:
        _make_default(entry)
    return entry


def remove(user: User) -> Path | None:
    was_there = (entry := _entry_path(user)).exists()
    entry.unlink(missing_ok=True)
    (user.folder / "icon.svg").unlink(missing_ok=True)
    _refresh_menus(entry)
    return entry if was_there else None


def _refresh_menus(entry: Path) -> None:
    if program := shutil.which("update-desktop-database"):
        subprocess.run([program, entry.parent], capture_output=True, check=False)


def _make_default(entry: Path) -> None:
    otherwise = "Choose Revoir as the default browser in your desktop's settings."
    if not (program := shutil.which("xdg-settings")):
        raise RevoirError(f"xdg-settings (from xdg-utils) is not installed. {otherwise}")
    done = subprocess.run([program, "set", "default-web-browser", entry.name], capture_output=True, text=True)
    if done.returncode:
        raise RevoirError(f"xdg-settings failed: {done.stderr.strip() or f'status {done.returncode}'}\n{otherwise}")


def _entry_path(user: User) -> Path:
    if not is_freedesktop():
        raise RevoirError("desktop entries exist only on Linux and the BSDs.")
    suffix = "" if user.name == DEFAULT_USER else f"-{user.name}"
    return platformdirs.user_data_path() / "applications" / f"revoir{suffix}.desktop"


def _entry_text(user: User, icon: Path) -> str:
    fields = {
        "Type": "Application",
        "Name": "Revoir" if user.name == DEFAULT_USER else f"Revoir ({user.name})",
        "GenericName": "Web Browser",
        "Comment": "Browse the web, and keep every page you view",
        "Exec": exec_line(_command(user)) + " %U",
        "Icon": str(icon),
        "Terminal": "false",
        "Categories": "Network;WebBrowser;",
        "MimeType": "x-scheme-handler/http;x-scheme-handler/https;text/html;",
        "StartupWMClass": WINDOW_CLASS,
    }
    return "[Desktop Entry]\n" + "".join(f"{key}={_escaped(value)}\n" for key, value in fields.items())


def exec_line(words: Sequence[str]) -> str:
    return " ".join(map(_quoted, words)).replace("%", "%%")


def _command(user: User) -> list[str]:
    # A desktop session does not see the shell's variables, so the entry carries Revoir's own.
    variables = []
    if home := os.environ.get("REVOIR_HOME"):
        variables.append(f"REVOIR_HOME={Path(home).expanduser().absolute()}")
    if browser := os.environ.get("REVOIR_BROWSER"):
        variables.append(f"REVOIR_BROWSER={os.path.abspath(browser) if os.sep in browser else browser}")
    # -P keeps the working folder (often Downloads) off the import path; after `--`, no URL is read as an option.
    revoir = python_command("revoir", "--user", user.name, "browse", "--from-desktop", "--")
    return ["env", *variables, *revoir] if variables else revoir


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.=:+,@-]+", word):
        return word
    return '"' + re.sub(r'["`$\\]', r"\\\g<0>", word) + '"'


def _escaped(value: str) -> str:
    return value.translate({ord("\\"): r"\\", ord("\n"): r"\n", ord("\r"): r"\r", ord("\t"): r"\t"})
