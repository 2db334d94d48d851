"""Each system's manager is a script on PATH that writes down what it is asked."""

import os
import plistlib
import shutil
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from revoir.model.errors import BadInputError, RevoirError
from revoir.system import autostart

ODD = '/data/Ann\'s "100%h" $HOME <&> {é}\\n ;'
COMMAND = ["/opt/Ann's 100% python", "-m", "revoir", "--home", ODD]
ANALYZE = shutil.which("systemd-analyze")
SYSTEMS = {"linux": "systemctl", "darwin": "launchctl", "win32": "schtasks"}


@pytest.fixture
def system(tmp_path, monkeypatch):
    def become(platform, then=""):
        monkeypatch.setattr(autostart, "sys", SimpleNamespace(platform=platform))
        manager = tmp_path / SYSTEMS[platform]
        manager.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n{then}\n')
        manager.chmod(0o700)
        return lambda: (tmp_path / "asked").read_text().splitlines()

    for name in ("PATH", "HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    return become


@pytest.mark.parametrize("platform", SYSTEMS)
def test_each_home_has_one_entry_until_it_is_removed(system, tmp_path, platform):
    asked = system(platform)
    home, other = tmp_path / "a", tmp_path / "b"
    first, second = autostart.install(home, COMMAND), autostart.install(other, COMMAND)
    assert first.not_started is None and first.path != second.path
    assert autostart.install(tmp_path / "b/../a", COMMAND) == first
    assert first.path.stem in asked()[-1] and autostart.is_installed(home)
    assert autostart.remove(home) and not autostart.remove(home)
    assert not autostart.is_installed(home) and autostart.is_installed(other)
    assert not list(tmp_path.rglob(first.path.name))


def test_a_unit_is_enabled_though_systemd_cannot_be_reached(system, tmp_path):
    system("linux", "echo Failed to connect to bus >&2; exit 1")
    installed = autostart.install(tmp_path, COMMAND)
    assert "not been started (systemctl: Failed to connect to bus)" in installed.not_started
    assert (installed.path.parent / "default.target.wants" / installed.path.name).resolve() == installed.path
    (tmp_path / "systemctl").unlink()
    assert "there is no systemctl" in autostart.install(tmp_path, COMMAND).not_started


@pytest.mark.skipif(not ANALYZE, reason="systemd is not installed")
def test_systemd_reads_the_command_as_it_was_given(system, tmp_path):
    system("linux")
    unit = autostart.install(tmp_path, ["/usr/bin/printf", "%s\\n", *COMMAND]).path
    variables = os.environ | {"SYSTEMD_LOG_LEVEL": "debug", "XDG_RUNTIME_DIR": str(tmp_path)}
    check = [ANALYZE, "--user", "--man=no", "--generators=no", "verify", unit]
    dump = subprocess.run(check, env=variables, capture_output=True, text=True, check=True).stdout
    assert "Restart: on-failure" in dump
    line = dump.partition("Command Line: ")[2].partition("\n")[0]
    assert subprocess.check_output(line, shell=True, text=True).splitlines() == COMMAND


def test_an_agent_holds_the_command_as_it_was_given(system, tmp_path):
    asked = system("darwin")
    path = autostart.install(tmp_path, COMMAND).path
    agent = plistlib.loads(path.read_bytes())
    assert (agent["Label"], agent["ProgramArguments"]) == (path.stem, COMMAND)
    assert agent["RunAtLoad"] and agent["KeepAlive"] == {"SuccessfulExit": False}
    assert asked()[-1] == f"bootstrap gui/{os.getuid()} {tmp_path}/Library/LaunchAgents/{path.name}"


def test_a_task_runs_the_command_with_no_console_and_no_time_limit(system, tmp_path):
    system("win32")
    command = [r"C:\Ann's & Bo's\python.exe", "--home", "D:\\100% é\\"]
    task = ElementTree.parse(autostart.install(tmp_path, command).path)
    assert task.findtext(".//{*}Command") == "\"C:\\Ann's & Bo's\\pythonw.exe\""
    assert task.findtext(".//{*}Arguments") == '--home "D:\\100% é\\\\"'
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    assert task.findtext(".//{*}LogonTrigger/{*}UserId") and task.findtext(".//{*}RestartOnFailure/{*}Count")
    with pytest.raises(BadInputError, match="%PATH%"):
        autostart.install(tmp_path, [sys.executable, r"D:\%PATH%"])


def test_a_task_that_is_refused_is_not_installed(system, tmp_path):
    system("win32", "echo ERROR: Access is denied. >&2; exit 1")
    with pytest.raises(RevoirError, match="Access is denied"):
        autostart.install(tmp_path, COMMAND)
    assert not autostart.is_installed(tmp_path)


def test_a_line_break_cannot_add_to_an_entry(system, tmp_path):
    system("linux")
    with pytest.raises(BadInputError, match="control character"):
        autostart.install(tmp_path, [sys.executable, "/a\nExecStop=/bin/false"])
