"""`revoir extension`, with no terminal, no display and no browser running."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from revoir.api.library import Library
from revoir.hosting.extension.folder import BrowserFamily, extension_id
from revoir.hosting.extension.installing import ExtensionSetup
from revoir.model.errors import BadInputError
from tests.support.command import Revoir, wait_for

WEB_EXT = Path(__file__).parents[2] / "node_modules/.bin/web-ext"
CHROME = ".config/google-chrome/NativeMessagingHosts/org.revoir.host.json"
FIREFOX = ".mozilla/native-messaging-hosts/org.revoir.host.json"


@pytest.fixture
def surroundings(tmp_path, monkeypatch):
    variables = {"HOME": str(tmp_path), "PATH": "", "XDG_CONFIG_HOME": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def revoir(surroundings, user):
    return Revoir(user.home)


@pytest.fixture
def browsers(tmp_path):
    for folder in (".config/google-chrome", ".mozilla/firefox"):
        (tmp_path / folder).mkdir(parents=True)


def test_install_tells_what_is_recorded_and_admits_only_our_extension(revoir, user, browsers, tmp_path):
    user.change_settings(introduced=True)
    done = revoir("extension", "install", "--profile", "elsewhere", cwd=tmp_path)
    assert b"records every page" in done.stderr and b"revoir exclude" in done.stderr
    assert b"In Firefox:" in done.stdout and revoir("extension", "path", "chrome").stdout.strip() in done.stdout
    manifests = [tmp_path / path for path in (CHROME, FIREFOX, "elsewhere/NativeMessagingHosts/org.revoir.host.json")]
    chrome, firefox, third = (json.loads(path.read_bytes()) for path in manifests)
    assert chrome == third
    assert chrome["allowed_origins"] == [f"chrome-extension://{extension_id(BrowserFamily.CHROME)}/"]
    assert firefox["allowed_extensions"] == [extension_id(BrowserFamily.FIREFOX)]
    assert [path for path in user.home.rglob("*") if path.stat().st_mode & 0o077] == []
    assert revoir.json("status")["extension"] == {"installed": True, "browsers": [], "problem": None}

    assert b"no longer records" in revoir("extension", "remove").stdout
    assert [path for path in [*manifests, Path(chrome["path"])] if path.exists()] == []
    assert b"not installed" in revoir("extension", "remove").stdout


def test_forgetting_says_that_the_users_own_browser_keeps_its_history(user, browsers, surroundings):
    ExtensionSetup(user).install_extension()
    with Library(user) as library:
        assert "Your own browser keeps its history" in str(library.plan_forget("example.org"))


def test_with_no_browser_it_says_so(revoir, tmp_path):
    (tmp_path / "snap/chromium").mkdir(parents=True)
    said = revoir("extension", "install", expect=2).stderr
    assert b"no browser was found" in said and b"Chromium is a Snap" in said and b"records every" not in said


def test_with_a_display_it_opens_the_page(revoir, browsers, tmp_path):
    (opener := tmp_path / "opener").write_text(f'#!/bin/sh\necho "$1" >{tmp_path}/opened\n')
    opener.chmod(0o700)
    revoir.environment |= {"DISPLAY": ":none", "BROWSER": str(opener)}
    revoir("extension", "install")
    opened = wait_for(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text().strip())
    assert "about:debugging" in Path(opened.removeprefix("file://")).read_text()


def test_the_last_install_has_the_browser(revoir, user, browsers, tmp_path):
    (first := ExtensionSetup(user)).install_extension()
    revoir("users", "add", "bob")
    assert str(user.folder).encode() in revoir("--user", "bob", "extension", "install").stderr
    assert "No browser leads" in revoir.json("status")["extension"]["problem"]
    assert first.remove_extension()
    assert Path(json.loads((tmp_path / CHROME).read_bytes())["path"]).read_text().endswith(f"{user.home} bob\n")


def test_status_names_a_python_that_has_gone(revoir, user, browsers, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", "/gone/python")
        ExtensionSetup(user).install_extension()
    assert b"/gone/python, which has gone. Run `revoir extension install` again." in revoir("status").stdout


def test_a_profile_stands_for_its_user_data_folder(surroundings, user, tmp_path):
    (tmp_path / "data/Default").mkdir(parents=True)
    for name in ("Local State", "Default/Preferences"):
        (tmp_path / "data" / name).touch()
    ExtensionSetup(user).install_extension(tmp_path / "data/Default")
    assert (tmp_path / "data/NativeMessagingHosts").is_dir()
    with pytest.raises(BadInputError, match="is a file"):
        ExtensionSetup(user).install_extension(tmp_path / "data/Local State")


def test_the_unpacked_folder_is_renewed_whole(user):
    folder = ExtensionSetup(user).extension_path("firefox")
    fresh = {file: file.read_bytes() for file in folder.rglob("*.js")}
    for name in ("main.js", "of_an_older_release.js"):
        (folder / "background" / name).write_text("stale")
    ExtensionSetup(user).extension_path("firefox")
    assert {file: file.read_bytes() for file in folder.rglob("*.js")} == fresh


def test_chromes_store_is_given_no_key(revoir, tmp_path):
    chrome, firefox = revoir("extension", "pack", cwd=tmp_path).stdout.decode().split()
    assert firefox == str(tmp_path / "revoir-firefox.xpi")
    with zipfile.ZipFile(chrome) as packed:
        manifest = json.loads(packed.read("manifest.json"))
        assert "key" not in manifest and manifest["background"]["service_worker"] in packed.namelist()


@pytest.mark.skipif(not WEB_EXT.exists(), reason="needs web-ext")
def test_firefoxs_package_passes_web_ext_lint(user, tmp_path):
    """It warns of the calls that only Chromium reaches."""
    packed = ExtensionSetup(user).pack_extension("firefox", tmp_path)
    line = [WEB_EXT, "lint", "--no-config-discovery", "--output", "json", "--source-dir", packed]
    done = subprocess.run(line, capture_output=True, env=os.environ | {"NO_UPDATE_NOTIFIER": "1"})
    report = json.loads(done.stdout)
    assert [each for each in report["errors"] + report["warnings"] if each["code"] != "UNSUPPORTED_API"] == []
    assert done.returncode == 0
