"""`revoir service run`, which is what starts at login, and unlocking an encrypted archive."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pytest

from revoir.home.managers import running_manager
from revoir.protocol import client
from revoir.protocol.control import service_status, stop_service, take_manager_port
from revoir.record.recorder import Recorder
from tests.support.archives import record_page
from tests.support.command import Revoir, wait_for
from tests.support.servers.manager import NAVIGATION, Client
from tests.support.servers.service import service_in_a_process

PASSPHRASE = "correct horse battery"


@pytest.fixture(autouse=True)
def real_process(monkeypatch, user):
    monkeypatch.setattr(client, "launch", service_in_a_process)
    yield
    stop_service(user.home)


@contextmanager
def installed(user):
    command = Revoir(user.home / "elsewhere").start("service", "run", "--home", user.home, "--port", 0)
    try:
        yield command
    finally:
        command.terminate()
        assert command.wait(30) == 0


def manager_of(user):
    return Client(wait_for(lambda: running_manager(user)).port, user.token())


def test_it_takes_over_from_a_service_that_a_source_started_and_stops_when_told(user, revoir):
    with Recorder(user) as recorder, installed(user) as command:
        assert manager_of(user).navigate("/").status == 200
        assert service_status(user.home).pid == command.pid
        assert b"running already" in revoir("service", "run", expect=2).stderr
        record_page(user, "https://a.test/")
        revoir("service", "stop")
        assert command.wait(30) == 0
    assert recorder.lost == 0


def test_it_gives_up_the_managers_port_and_comes_back(user):
    with installed(user):
        manager_of(user)
        take_manager_port(user.home)
        assert not running_manager(user)
        assert manager_of(user).navigate("/").status == 200


def test_a_locked_archive_is_said_to_record_nothing_and_is_unlocked_from_the_manager(user, revoir):
    record_page(user, "https://a.test/", title="Ferns")
    Revoir(user.home, REVOIR_PASSPHRASE=PASSPHRASE)("encrypt")
    with installed(user):
        manager = manager_of(user)
        assert b"nothing is being recorded" in revoir("service", "status").stdout
        assert "Nothing is being recorded" in manager.navigate("/sites").text

        def unlock(passphrase, credential=manager.bearer):
            headers = credential | NAVIGATION | {"Content-Type": "application/x-www-form-urlencoded"}
            return manager.send("/unlock", headers, "POST", urlencode({"passphrase": passphrase, "next": "/sites"}))

        assert unlock(PASSPHRASE, {}).status == 401
        assert "That is not the passphrase" in unlock("wrong").text
        assert unlock(PASSPHRASE).headers["Location"] == "/sites"
        assert "Ferns" in manager.navigate("/").text
        assert revoir.json("service", "status")["locked"] == []
        revoir("list", expect=2)  # Other programs still need the passphrase to read.


def test_unlocking_by_hand_keeps_the_service_until_it_is_stopped(user, revoir):
    record_page(user, "https://a.test/")
    assert b"not encrypted" in revoir("service", "unlock", expect=2).stderr
    knowing = Revoir(user.home, REVOIR_PASSPHRASE=PASSPHRASE)
    knowing("encrypt")
    revoir("service", "unlock", expect=2)
    knowing("service", "unlock")
    assert "by hand" in revoir.json("service", "status")["archives"]["default"]["kept_open"]
    revoir("service", "stop")
    assert revoir.json("service", "status")["locked"] == ["default"]


def test_install_writes_an_entry_whose_command_runs_it_and_remove_ends_it(user, tmp_path):
    revoir = Revoir(user.home, XDG_CONFIG_HOME=str(tmp_path), PATH="")
    done = revoir("service", "install")
    entry = Path(done.stdout.decode().strip())
    assert b"has not been started" in done.stderr
    assert f'"service" "run" "--home" "{user.home}"' in entry.read_text()
    assert b"`revoir service install` starts it" in revoir("service", "status").stdout
    with installed(user) as command:
        manager_of(user)
        assert b"stopped" not in revoir("service", "status").stdout
        revoir("service", "remove")
        assert command.wait(30) == 0
    assert not entry.exists()


def test_encrypting_is_not_held_up_by_the_installed_service(user):
    record_page(user, "https://a.test/")
    with installed(user):
        assert manager_of(user).navigate("/").status == 200
        Revoir(user.home, REVOIR_PASSPHRASE=PASSPHRASE)("encrypt")
        assert "Your archive is locked" in manager_of(user).navigate("/").text


def test_a_backup_that_is_restored_under_the_installed_service_takes_what_is_recorded_next(user, revoir, tmp_path):
    record_page(user, "https://a.test/")
    backup = shutil.copytree(folder := user.archive_path.parent, tmp_path / "backup")
    with installed(user):
        assert manager_of(user).navigate("/").status == 200
        wait_for(lambda: service_status(user.home).users)
        record_page(user, "https://undone.test/")
        shutil.rmtree(folder)
        shutil.copytree(backup, folder)
        record_page(user, "https://b.test/")
        wait_for(lambda: (status := service_status(user.home)) and status.is_installed)
    assert {page["url"] for page in revoir.json("list")} == {"https://a.test/", "https://b.test/"}
