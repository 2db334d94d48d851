import configparser
import shlex
import subprocess

import pytest

from revoir.home.instance import Instance
from revoir.hosting.desktop_entry import exec_line
from tests.support.command import wait_for


@pytest.fixture
def entry(revoir, tmp_path):
    """Where the entry goes, on a desktop whose xdg-settings writes down its arguments."""
    (programs := tmp_path / "bin").mkdir()
    (programs / "xdg-settings").write_text(f'#!/bin/sh\necho "$@" >{shlex.quote(str(tmp_path / "asked"))}\n')
    (programs / "xdg-settings").chmod(0o700)
    revoir.environment |= {"XDG_DATA_HOME": str(tmp_path / "share"), "PATH": f"{programs}:{revoir.environment['PATH']}"}
    return tmp_path / "share/applications/revoir.desktop"


def test_the_entry_opens_a_link_in_this_users_browser(revoir, user, entry):
    revoir("desktop")
    fields = configparser.RawConfigParser()
    fields.read(entry)
    assert "x-scheme-handler/https;" in fields["Desktop Entry"]["MimeType"]
    *command, placeholder = shlex.split(fields["Desktop Entry"]["Exec"])
    assert placeholder == "%U"

    instance = Instance(user.folder)
    with instance.claim([]):
        with subprocess.Popen([*command, "https://a.test/"]) as click:
            assert wait_for(lambda: list(instance.take_requests())) == [["https://a.test/"]]
        assert click.returncode == 0
        assert b"not a web address" in subprocess.run([*command, "--help"], capture_output=True).stderr


def test_the_default_browser_changes_only_on_request(revoir, entry, tmp_path):
    revoir("desktop")
    assert not (tmp_path / "asked").exists()
    revoir("desktop", "--default")
    assert (tmp_path / "asked").read_text() == "set default-web-browser revoir.desktop\n"
    revoir("desktop", "--remove")
    assert not entry.exists()


def test_exec_arguments_are_quoted_as_the_specification_asks():
    assert exec_line(["/usr/bin/python3", 'My "100%" $HOME\\`']) == r'/usr/bin/python3 "My \"100%%\" \$HOME\\\`"'
