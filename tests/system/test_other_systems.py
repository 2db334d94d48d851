import fcntl
import os
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from revoir.system import files
from tests.support.archives import record_page
from tests.support.command import Revoir

SOURCE = Path(files.__file__).parent.parent
DEPENDS_ON_THE_SYSTEM = re.compile(
    r"sys\.platform|\bos\.name\b|platform\.system|import (fcntl|resource|msvcrt|winreg|psutil)\b|[\"']/proc/"
    r"|creationflags|start_new_session|AF_UNIX|os\.(get\w*uid|chown|fsync|replace|killpg|nice)\("
    r"|(has|get)attr\((os|socket|subprocess),"
)


def test_only_one_folder_depends_on_the_system():
    found = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if path.parent.name != "system" and DEPENDS_ON_THE_SYSTEM.search(path.read_text())
    }
    assert found == {"browser/relay.py"}  # It imports nothing of Revoir's, so as to start at once.


@pytest.mark.parametrize("refusals", [2, 100])
def test_windows_waits_a_little_for_a_file_that_a_scanner_holds(tmp_path, monkeypatch, refusals):
    path, replace, left = tmp_path / "settings", os.replace, iter(range(refusals, -1, -1))

    def held(*paths):
        if next(left):
            raise PermissionError
        replace(*paths)

    path.write_bytes(b"old")
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr(os, "replace", held)
    with nullcontext() if refusals == 2 else pytest.raises(PermissionError):
        files.write_private(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"new" if refusals == 2 else b"old"]


def test_macos_flushes_the_drive_before_a_file_is_replaced(tmp_path, monkeypatch):
    path, asked = tmp_path / "key", []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append((command, path.exists())))
    files.write_private(path, b"new")
    assert asked == [(51, False)]


def test_redirected_output_is_utf_8_whatever_the_code_page(user):
    record_page(user, "https://a.test/", title="Here → 日本")
    assert "Here → 日本" in Revoir(user.home, PYTHONIOENCODING="cp1252")("list").stdout.decode()


def test_windows_leaves_a_star_in_an_argument_alone(user, tmp_path):
    (tmp_path / "notes.txt").touch()
    record_page(user, "https://a.test/")
    revoir = Revoir(user.home)
    as_windows = "import argparse, click, os; click.core.os = argparse.Namespace(**vars(os) | {'name': 'nt'})"
    line = [sys.executable, "-c", f"{as_windows}; from revoir.cli.main import main; main()"]
    subprocess.run([*line, "note", "https://a.test/", "n*"], env=revoir.environment, cwd=tmp_path, check=True)
    assert revoir("note", "https://a.test/").stdout.strip() == b"n*"
