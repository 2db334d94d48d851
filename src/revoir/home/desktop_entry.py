"""The freedesktop.org entry that puts Revoir in the applications menu and among the web browsers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from revoir.home.user import DEFAULT_USER, User
from revoir.system.child import python_command

WINDOW_CLASS = "revoir"


def entry_path(user: User) -> Path:
    suffix = "" if user.name == DEFAULT_USER else f"-{user.name}"
    return platformdirs.user_data_path() / "applications" / f"revoir{suffix}.desktop"


def entry_text(user: User, icon: Path) -> str:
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
