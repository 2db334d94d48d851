import fcntl
import os
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from revoir.system import files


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
