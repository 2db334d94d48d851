import pytest

from revoir.model.errors import BrowserError
from revoir.system.browsers import candidates, find_browser, require_access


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


@pytest.mark.parametrize("is_link", [True, False])
def test_a_snap_comes_last_and_is_refused_a_profile_that_it_could_not_write(tmp_path, monkeypatch, is_link):
    monkeypatch.delenv("REVOIR_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    snap = tmp_path / "chromium"
    if is_link:
        snap.symlink_to(program(tmp_path / "snap"))
    else:
        program(snap).write_text('#!/bin/sh\nexec /snap/bin/chromium "$@"\n')
    assert find_browser() == snap
    require_access(snap, tmp_path / "Revoir/profile")
    with pytest.raises(BrowserError, match="is a Snap"):
        require_access(snap, tmp_path / ".local/share/revoir/profile")
    assert program(tmp_path / "brave") == find_browser()
