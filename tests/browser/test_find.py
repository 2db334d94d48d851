import pytest

from revoir.browser.find import candidates, find_browser
from revoir.model.errors import BrowserError


def program(path):
    path.write_text("#!/bin/sh\n")
    path.chmod(0o700)
    return path


def test_the_chosen_browser_wins_and_a_wrong_choice_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("REVOIR_BROWSER", str(program(tmp_path / "my browser")))
    assert find_browser() == tmp_path / "my browser"
    monkeypatch.setenv("REVOIR_BROWSER", str(tmp_path))
    with pytest.raises(BrowserError, match="not an executable file"):
        find_browser()


def test_installed_browsers_are_tried_in_order(tmp_path, monkeypatch):
    monkeypatch.delenv("REVOIR_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BrowserError, match="no browser found"):
        find_browser()
    for name in ("brave-browser", "microsoft-edge", "chromium", "google-chrome"):
        program(tmp_path / name)
        assert find_browser() == tmp_path / name


def test_places_on_macos_and_windows(monkeypatch):
    monkeypatch.setenv("PROGRAMFILES(X86)", "/programs")
    assert "/Applications/Brave Browser.app/Contents/MacOS/Brave Browser" in candidates("darwin")
    assert "/programs/Microsoft/Edge/Application/msedge.exe" in candidates("win32")
