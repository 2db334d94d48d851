"""`revoir service run`, which is what starts at login, and unlocking an encrypted archive."""

from contextlib import contextmanager
from urllib.parse import urlencode

import pytest

from revoir.protocol import client
from revoir.protocol.control import service_status, stop_service, take_manager_port
from revoir.record.recorder import Recorder
from revoir.web.guard.sign_in import running
from tests.support.archives import record_page
from tests.support.command import Revoir, wait_for
from tests.support.manager import NAVIGATION, Client
from tests.support.service import service_in_a_process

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
    return Client(wait_for(lambda: running(user)).port, user.token())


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
        assert not running(user)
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
