import threading
from contextlib import ExitStack

import pytest

from revoir.archive.archive import Archive
from revoir.model.errors import ArchiveBusyError
from tests.support.command import wait_for


def test_writers_take_turns_in_order_and_recording_comes_next(archive):
    db = archive.database

    def write(name):
        if name == "recording":
            db.go_first()
        with db.waiting_at_most(0):  # It is no other program that they wait for.
            db.run("INSERT INTO provenances (person, machine) VALUES (?, '')", (name,))

    with ExitStack() as threads, db.transaction():
        for waiting, name in enumerate(["forget", "purge", "recording"], 2):
            (thread := threading.Thread(target=write, args=(name,))).start()
            threads.callback(thread.join)
            wait_for(lambda waiting=waiting: len(db.write_lock._queue) == waiting)
    assert db.run("SELECT person FROM provenances ORDER BY id") == [("recording",), ("forget",), ("purge",)]


def test_another_opening_of_the_file_is_waited_for_only_so_long(user, archive):
    with Archive.open(user.archive_path, busy_ms=10) as other:
        with archive.database.transaction(), pytest.raises(ArchiveBusyError):
            other.database.run("DELETE FROM pins")
        assert other.database.change("DELETE FROM pins") == 0
