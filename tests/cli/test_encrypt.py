import json
import os
import pty
import random
import signal
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from revoir.archive.archive import Archive
from revoir.archive.crypto.encryption import is_encrypted, sole_use
from revoir.model.errors import ArchiveBusyError
from tests.support.archives import record_page
from tests.support.command import Revoir

MARKER = "quixoticmarker"
URL = f"https://example.org/{MARKER}"
PASSPHRASE = "Crème 'brûlée' &=%20 한글"
NO_KEYRING = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}

# Dies as by kill -9 on reaching the named function.
KILLED_AT = """
import os, pkgutil, sys
from revoir.cli.main import main
owner, name = sys.argv.pop(1).rsplit(".", 1)
setattr(pkgutil.resolve_name(owner), name, lambda *_, **__: os.kill(os.getpid(), 9))
main()
"""
KILLED_AFTER_A_NOTE = """
import os, pathlib, sys
from revoir.archive.archive import Archive
archive = Archive.open(pathlib.Path(sys.argv[1]))
archive.database.run("INSERT INTO notes VALUES (1, ?, 0)", (sys.argv[2],))
os.kill(os.getpid(), 9)
"""


def having(user, passphrase="", new="", **environment):
    return Revoir(user.home, REVOIR_PASSPHRASE=passphrase, REVOIR_NEW_PASSPHRASE=new, **NO_KEYRING | environment)


def killed_at(step, revoir, *arguments):
    line = [sys.executable, "-c", KILLED_AT, step, *arguments]
    assert subprocess.run(line, env=revoir.environment, timeout=150).returncode == -signal.SIGKILL


def holding(folder, marker=MARKER):
    return [path for path in folder.rglob("*") if path.is_file() and marker.encode() in path.read_bytes()]


def files(user):
    return [path.name for path in user.archive_path.parent.iterdir()]


def converse(revoir, arguments, dialogue):
    """Types each answer once its question is on the terminal, and returns the exit code and all that was shown."""
    keyboard, terminal = pty.openpty()
    shown = b""
    with revoir.start(*arguments, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True) as process:
        for question, answer in dialogue:
            start = len(shown)
            while question.encode() not in shown[start:]:
                shown += os.read(keyboard, 4096)
            if answer is not None:
                os.write(keyboard, answer.encode() + b"\n")
    os.close(terminal)
    os.close(keyboard)
    return process.returncode, shown


def test_no_file_holds_the_marker_and_all_still_works(user, tmp_path):
    large = random.Random(1).randbytes(3 << 20) + MARKER.encode() + random.Random(2).randbytes(3 << 20)
    record_page(user, URL, f"<title>{MARKER}</title><p>{MARKER}", components={"https://example.org/a.bin": large})
    for name in ("profile/Default/History", "save-1/Default/History", "browse.inbox/1.urls"):
        (user.folder / name).parent.mkdir(parents=True)
        (user.folder / name).write_text(URL)
    (tmp_path / "temp").mkdir()
    revoir = having(user, PASSPHRASE, TMPDIR=str(tmp_path / "temp"))
    found = revoir.json("search", MARKER)
    assert found and user.archive_path in holding(tmp_path)

    revoir("encrypt")
    assert files(user) == ["archive.sqlite"] and user.archive_path.stat().st_mode & 0o077 == 0
    assert holding(tmp_path) == [] and large[:64] not in user.archive_path.read_bytes()
    assert having(user, unicodedata.normalize("NFD", PASSPHRASE)).json("search", MARKER) == found
    assert revoir("cat", "https://example.org/a.bin").stdout == large
    assert b"wrong passphrase" in having(user, "other")("list", expect=2).stderr
    assert b"REVOIR_PASSPHRASE" in having(user)("list", expect=2).stderr
    assert b"REVOIR_NEW_PASSPHRASE" in revoir("encrypt", expect=2).stderr

    having(user, PASSPHRASE, "next")("encrypt")
    revoir("list", expect=2)
    having(user, "next")("verify", "--deep")
    altered = bytearray(user.archive_path.read_bytes())
    altered[len(altered) // 2 + 100] ^= 1
    user.archive_path.write_bytes(altered)
    having(user, "next")("verify", "--deep", expect=1)


def test_a_crash_leaves_an_encrypted_wal_that_a_wrong_passphrase_does_not_harm(user, monkeypatch):
    record_page(user, "https://example.org/")
    revoir = having(user, PASSPHRASE)
    revoir("encrypt")
    line = [sys.executable, "-c", KILLED_AFTER_A_NOTE, user.archive_path, MARKER]
    assert subprocess.run(line, env=revoir.environment, timeout=150).returncode == -signal.SIGKILL
    assert Path(f"{user.archive_path}-wal").stat().st_size and holding(user.home) == []
    having(user, "other")("list", expect=2)
    monkeypatch.setenv("REVOIR_PASSPHRASE", PASSPHRASE)
    with Archive.open(user.archive_path) as archive:
        assert MARKER in archive.database.row("SELECT * FROM notes")
        assert archive.database.run("PRAGMA journal_mode; PRAGMA auto_vacuum") == [("wal",), (2,)]


@pytest.mark.parametrize(
    ("step", "committed"),
    [
        ("revoir.archive.crypto.encryption._copy", False),
        ("revoir.archive.crypto.encryption._finish", False),
        ("revoir.archive.crypto.encryption.move_over", False),
        ("revoir.archive.crypto.encryption.hold", True),
    ],
)
def test_kill_at_each_step_leaves_one_whole_archive(user, step, committed):
    record_page(user, URL)
    revoir = having(user, PASSPHRASE)
    killed_at(step, revoir, "encrypt")
    assert is_encrypted(user.archive_path) == committed
    assert holding(user.home) == ([] if committed else [user.archive_path])
    assert revoir("cat", URL).stdout == b"<p>Hello"
    assert files(user) == ["archive.sqlite"]


def test_it_refuses_while_the_archive_is_open_and_keeps_others_out(user, monkeypatch):
    with Archive.open(user.archive_path):
        assert b"has the archive open" in having(user, PASSPHRASE)("encrypt", expect=2).stderr
    assert not is_encrypted(user.archive_path)
    monkeypatch.setattr("revoir.archive.db.database.BUSY_MS", 1)
    with sole_use(user.archive_path), pytest.raises(ArchiveBusyError, match="rewriting"):
        Archive.open(user.archive_path, 1)


def test_the_keyring_holds_the_passphrase_only_on_request(user, tmp_path):
    stored = tmp_path / "keyring.json"
    keyring = {
        "PYTHON_KEYRING_BACKEND": "tests.support.file_keyring.FileKeyring",
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "KEYRING_FILE": str(stored),
    }
    assert b"no system keyring" in having(user, "first")("encrypt", "--keyring", expect=2).stderr
    having(user, "first", **keyring)("encrypt")
    assert not stored.exists()
    having(user, "first", **keyring)("encrypt", "--keyring")
    having(user, new="second", **keyring)("encrypt")
    assert list(json.loads(stored.read_text()).values()) == ["second"]
    having(user, **keyring)("encrypt", "--no-keyring")
    having(user, **keyring)("list", expect=2)


def test_the_first_run_offers_it_and_later_commands_ask(user):
    revoir = having(user, REVOIR_BROWSER="false")
    offer = [("Enter for none): ", ""), ("now? [y/N]", "y"), ("New passphrase:", "a"), ("again:", "b")]
    offer += [("New passphrase:", PASSPHRASE), ("again:", PASSPHRASE), ("did not start", None)]
    assert PASSPHRASE.encode() not in converse(revoir, ["browse"], offer)[1]
    assert is_encrypted(user.archive_path)
    asked = [("Passphrase:", "other"), ("Try again:", PASSPHRASE), ("Nothing is stored", None)]
    assert converse(revoir, ["list"], asked)[0] == 0


def test_the_browser_does_not_get_the_passphrase_and_a_killed_run_is_cleared(user, tmp_path):
    wrapper = tmp_path / "browser"
    history = user.profile_path / "Default" / "History"
    wrapper.write_text(f'#!/bin/sh\n(env; echo "$@"; cat {history}) > {tmp_path}/given\n')
    wrapper.chmod(0o700)
    revoir = having(user, "hushword", REVOIR_BROWSER=str(wrapper))
    revoir("encrypt")
    history.parent.mkdir()
    history.write_text(MARKER)
    revoir("browse", expect=2)
    assert holding(tmp_path, "REVOIR_HOME") == [tmp_path / "given"]
    assert holding(tmp_path, "hushword") == holding(tmp_path) == []
