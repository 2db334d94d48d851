"""What `revoir browse` does before a window opens."""

import os
import pty
import subprocess

import pytest

from revoir.hosting.browsing.first_run import accept_answer
from revoir.hosting.hosts import browser_address as address
from revoir.model.errors import BadInputError


@pytest.mark.parametrize(
    ("typed", "opened"),
    [
        ("example.org/a b", "https://example.org/a%20b"),
        ("HTTP://Example.org/ --no-sandbox", "http://example.org/%20--no-sandbox"),
        ("file:///tmp/a b.html", "file:///tmp/a%20b.html"),
    ],
)
def test_addresses(typed, opened):
    assert address(typed) == opened


def test_a_local_file_opens_as_a_file_url(tmp_path):
    (page := tmp_path / "a#1.html").touch()
    assert address(str(page)) == page.resolve().as_uri()


@pytest.mark.parametrize("typed", ["--no-sandbox", "-x", "javascript:alert(1)", "chrome://settings", "/no/file", ""])
def test_flags_and_other_schemes_are_refused(typed):
    with pytest.raises(BadInputError, match="not a web address"):
        address(typed)


def test_with_no_display_it_names_the_commands_that_work(revoir):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "REVOIR_BROWSER"):
        revoir.environment.pop(name, None)
    said = revoir(expect=2).stderr
    assert b"no display" in said and b"revoir serve" in said


@pytest.mark.parametrize(
    ("answer", "sites"),
    [
        ("", ()),
        (" No ", ()),
        ("Bank.example, https://www.mail.example/in;x.test", ("bank.example", "mail.example", "x.test")),
    ],
)
def test_first_run_answers(user, answer, sites):
    accept_answer(user, answer)
    assert (user.settings().introduced, user.settings().excluded) == (True, sites)


def test_the_first_run_asks_on_a_terminal_until_the_answer_is_usable(revoir, user):
    revoir.environment["REVOIR_BROWSER"] = "false"
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"mybank\nmybank.example\n\n")
    with revoir.start("browse", stdin=terminal, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"did not start" not in shown:
            shown += os.read(keyboard, 4096)
    os.close(keyboard)
    assert process.returncode == 2
    assert str(user.folder).encode() in shown and b"not a whole site name" in shown
    assert user.settings().excluded == ("mybank.example",)
    assert b"records every page" not in revoir("browse", expect=2).stderr


def test_the_first_run_does_not_wait_for_a_pipe(revoir, user):
    revoir.environment["REVOIR_BROWSER"] = "false"
    with revoir.start("browse", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"records every page" in process.stderr.read()
    assert not user.settings().introduced
