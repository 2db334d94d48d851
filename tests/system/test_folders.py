from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from revoir.home.error_log import ErrorLog
from revoir.home.user import User, home_folder
from revoir.record.recorder import Recorder
from revoir.system import folders


@pytest.fixture
def app_data(tmp_path, monkeypatch):
    """As on Windows."""
    monkeypatch.setattr(folders, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.delenv("REVOIR_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "AppData"))
    (tmp_path / "AppData").mkdir()
    return tmp_path / "AppData/revoir"


@pytest.fixture
def in_package(app_data, monkeypatch):
    """An archive that the Store's Python has redirected."""
    real, resolve = app_data.parent / "Packages/PythonSoftwareFoundation.Python.3.12/LocalCache/revoir", Path.resolve
    User(real).archive_path.write_text("pages")
    assert User(real).profile_path.is_dir()
    (User(app_data).profile_path / "Cookies").write_text("signed in")
    monkeypatch.setattr(Path, "resolve", lambda path: real if path == app_data else resolve(path))
    return real


def test_a_new_home_on_windows_is_outside_app_data_and_an_old_one_still_opens(app_data, tmp_path):
    assert home_folder() == tmp_path / ".revoir"
    app_data.mkdir()
    assert home_folder() == app_data


def test_a_home_that_would_be_uninstalled_with_python_is_moved_out(in_package, tmp_path):
    user = User.named("default")
    assert user.home == home_folder() == tmp_path / ".revoir" and not in_package.exists()
    assert (user.archive_path.read_text(), (user.profile_path / "Cookies").read_text()) == ("pages", "signed in")


def test_one_that_is_in_use_opens_where_it_is(in_package, app_data, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "rename", refuse)
    assert home_folder() == app_data and User(in_package).archive_path.read_text() == "pages"


def test_the_nearest_mount_tells_a_network_drive(tmp_path, monkeypatch):
    mounts = tmp_path / "mounts"
    mounts.write_text("/dev/a / ext4 rw 0 0\nnas:/ /my\\040nas nfs4 rw 0 0\n/dev/b /my\\040nas/disk ext4 rw 0 0\n")
    monkeypatch.setattr(folders, "_MOUNTS", mounts)
    assert "network drive" in folders.risk_of_location(Path("/my nas/archive"))
    assert not any(folders.risk_of_location(Path(path, "archive")) for path in ("/my nas/disk", "/my nas2"))


@pytest.mark.parametrize(("kind", "options"), [("smbfs", "rw"), ("NTFS", "rw,remote")])
def test_network_drives_on_other_systems(app_data, monkeypatch, kind, options):
    disk = SimpleNamespace(mountpoint="/nas", fstype=kind, opts=options)
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [disk])
    assert folders.risk_of_location(Path("/nas/archive")) and not folders.risk_of_location(app_data)


def test_whoever_records_into_a_synced_folder_is_told(tmp_path, monkeypatch):
    monkeypatch.setenv("OneDrive", str(tmp_path / "one"))
    assert "OneDrive" in folders.risk_of_location(tmp_path / "one/archive")
    (tmp_path / ".stfolder").mkdir()
    user, said = User(tmp_path / "home"), []
    Recorder(user, said.append).close()
    assert "Syncthing" in said[0] and "revoir export" in said[0]
    assert [error.message for error in ErrorLog(user).recent()] == said


def test_what_another_python_wrote_outside_the_package_moves_with_it_or_nothing_does(in_package, app_data, monkeypatch):
    User(app_data, "ann").archive_path.write_text("her pages")
    rename = Path.rename

    def refuse_hers(path, target):
        if path.name == "ann":
            raise PermissionError
        return rename(path, target)

    with monkeypatch.context() as while_open:
        while_open.setattr(Path, "rename", refuse_hers)
        assert home_folder() == app_data and User(in_package).archive_path.read_text() == "pages"
    home = home_folder()
    assert [User(home, name).archive_path.read_text() for name in ("default", "ann")] == ["pages", "her pages"]
    assert (User(home).profile_path / "Cookies").read_text() == "signed in"
