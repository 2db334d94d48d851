"""The host as a browser starts it, through its launcher, with a script in the place of the extension."""

import json
import os
import shutil
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from revoir.api.service import ServiceControl
from revoir.api.upkeep.maintenance import Maintenance
from revoir.api.upkeep.status import Monitoring
from revoir.api.upkeep.users import Household
from revoir.archive.archive import Archive
from revoir.home.extension_hosts import ConnectedBrowser, HostFiles
from revoir.hosting.extension.host import PROTOCOL
from revoir.hosting.extension.installing import ExtensionSetup
from revoir.model.errors import ArchiveBusyError
from revoir.protocol.control import service_status, stop_service
from tests.support.command import Revoir, wait_for


class Host:
    def __init__(self, process):
        self.process, self.policy = process, {}
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, method, **params):
        message = json.dumps({"text": json.dumps({"method": method, "params": params}) + "\0"}).encode()
        self.process.stdin.write(struct.pack("=I", len(message)) + message)
        self.process.stdin.flush()

    def reaches(self, state):
        return wait_for(lambda: self.policy.get("state") == state and self.policy)

    def _listen(self):
        with suppress(ValueError):
            while length := self.process.stdout.read(4):
                message = json.loads(json.loads(self.process.stdout.read(*struct.unpack("=I", length)))["text"][:-1])
                if message["method"] == "Extension.setPolicy":
                    self.policy = message["params"]


@contextmanager
def started(user):
    with subprocess.Popen([HostFiles(user).launcher], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            (host := Host(process)).tell("Extension.started", protocol=PROTOCOL, browser="Edge", hasAccess=True)
            yield host
        finally:
            process.stdin.close()
            assert process.wait(60) == 0


@pytest.fixture(autouse=True)
def installed(user, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", "")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "tests.support.file_keyring.FileKeyring")
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    monkeypatch.setenv("KEYRING_FILE", str(tmp_path / "keyring.json"))
    ExtensionSetup(user).install_extension(tmp_path / "profile")
    yield
    stop_service(user.home)


def connected(user):
    with Monitoring(user) as monitoring:
        return monitoring.status().extension.browsers


def test_status_shows_the_browser_until_the_extension_is_removed(user):
    with started(user) as host:
        assert wait_for(lambda: connected(user)) == [ConnectedBrowser("Edge", "recording", None)]
        with pytest.raises(ArchiveBusyError, match="a browser with the extension"):
            Maintenance(user).encrypt("tide")
        ExtensionSetup(user).remove_extension()
        host.process.wait(60)
    assert connected(user) == [] and list(user.folder.glob("extension*")) == []


def test_a_host_that_was_killed_is_not_shown(user):
    (user.folder / "extension-1.run").write_text('{"name": "Edge", "state": "recording", "problem": null}')
    assert connected(user) == [] and list(user.folder.glob("extension-*")) == []


def test_a_user_can_be_removed_while_their_browser_is_open(user):
    with started(user) as host:
        host.reaches("recording")
        household = Household(user)
        household.remove_user(household.plan_remove_user(user.name))
        host.process.wait(60)
    assert list((user.home / "users").iterdir()) == []


def test_the_host_gives_way_when_a_backup_is_restored(user, tmp_path):
    Archive.open(user.archive_path).close()
    backup = shutil.copy(user.archive_path, tmp_path / "backup")
    with started(user) as host:
        host.reaches("recording")
        os.replace(backup, user.archive_path)
        assert host.process.wait(60) == 0


def test_a_locked_archive_is_recorded_into_only_while_it_is_unlocked(user, tmp_path):
    knowing = Revoir(user.home, REVOIR_PASSPHRASE="tide")
    knowing("encrypt")
    ExtensionSetup(user, (remarks := []).append).install_extension(tmp_path / "profile")
    assert "revoir service unlock" in remarks[-1]
    with started(user) as host:
        assert "revoir service unlock" in host.reaches("stopped")["problem"]
        knowing("service", "unlock")
        host.reaches("recording")
        assert service_status(user.home).users[user.name].sources == 1

        ServiceControl(user).stop_service()
        assert not host.reaches("stopped")["isRecording"]
        assert service_status(user.home) is None
        knowing("service", "unlock")
        assert host.reaches("recording")["isRecording"]
        assert (tmp_path / "keyring.asked").read_text().split().count(str(host.process.pid)) == 1

        knowing("encrypt", "--keyring")
        host.process.wait(60)
    ServiceControl(user).stop_service()
    with started(user) as host:
        host.reaches("recording")
