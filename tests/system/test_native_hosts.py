"""macOS and Windows are only simulated: their folders are laid out under a HOME on Linux."""

import os
import subprocess

import pytest

from revoir.system.native_hosts import FoundBrowser, found_browsers, launcher_for, sandbox_remarks


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path


def having(home, *folders):
    for folder in folders:
        (home / folder).mkdir(parents=True)


def folders(home, platform):
    return {each.name: [str(one.relative_to(home)) for one in each.folders] for each in found_browsers(platform)}


def test_linux_has_each_channel_and_both_of_firefoxs_places(home):
    having(home / ".config", "google-chrome-beta", "microsoft-edge", "BraveSoftware/Brave-Browser", "mozilla/firefox")
    (home / ".config/chromium-flags.conf").touch()
    assert folders(home, "linux") == {
        "Firefox": [".mozilla/native-messaging-hosts", ".config/mozilla/native-messaging-hosts"],
        "Chrome": [".config/google-chrome-beta/NativeMessagingHosts"],
        "Edge": [".config/microsoft-edge/NativeMessagingHosts"],
        "Brave": [".config/BraveSoftware/Brave-Browser/NativeMessagingHosts"],
    }


def test_a_browser_that_was_never_started_is_found_unless_it_is_a_snap(home, monkeypatch):
    having(home, "bin", "snap/chromium", ".var/app/org.mozilla.firefox")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "settings"))
    for name, script in {"google-chrome": "", "chromium-browser": "exec /snap/bin/chromium"}.items():
        (home / "bin" / name).write_text(f"#!/bin/sh\n{script}")
        (home / "bin" / name).chmod(0o700)
    assert folders(home, "linux") == {"Chrome": ["settings/google-chrome/NativeMessagingHosts"]}
    assert [text.partition(",")[0] for text in sandbox_remarks()] == [
        "Your Chromium is a Snap",
        "Your Firefox is a Flatpak",
    ]


def test_brave_on_macos_is_also_given_chromes_folder(home):
    having(home / "Library/Application Support", "Firefox", "BraveSoftware/Brave-Browser")
    hosts = "Library/Application Support/{}/NativeMessagingHosts".format
    found = folders(home, "darwin")
    assert found["Firefox"] == [hosts("Mozilla")]
    assert found["Brave"] == [hosts("BraveSoftware/Brave-Browser"), hosts("Google/Chrome")]


def test_windows_has_keys(home):
    having(home / "AppData", "Roaming/Mozilla/Firefox", "Local/Microsoft/Edge")
    assert found_browsers("win32") == [
        FoundBrowser("Firefox", key=r"Software\Mozilla\NativeMessagingHosts"),
        FoundBrowser("Edge", key=r"Software\Microsoft\Edge\NativeMessagingHosts"),
    ]


def test_a_launcher_passes_any_path_as_it_is():
    odd = os.fsdecode(b"/a b/$HOME/'\"\n\xff%")
    assert subprocess.check_output(["sh"], input=launcher_for(["printf", "%s", odd], "linux")) == os.fsencode(odd)
    batch = launcher_for([r"C:\A & B\python.exe", r"C:\100%\é"], "win32").decode()
    assert batch.splitlines()[-1] == r'"C:\A & B\python.exe" "C:\100%%\é"'
