"""What a long job must remember for each exchange or body, without holding it all in memory."""

import hashlib
import os

import apsw

from revoir.model.errors import ArchiveError

Key = int | bytes


class Scratch:
    """Maps keys to integers in a file with no name, which goes with this object.

    SQLite does not encrypt such a file, so bytes stand in it only as digests under a secret that stays in memory.
    """

    def __init__(self) -> None:
        self._secret = os.urandom(32)
        self._connection = apsw.Connection(":memory:")
        # This build of SQLite keeps temporary tables in memory unless it is told otherwise.
        self._run("PRAGMA temp_store = FILE; PRAGMA temp.journal_mode = OFF")
        self._run("CREATE TEMP TABLE entries (key PRIMARY KEY, value) WITHOUT ROWID; BEGIN")

    def get(self, key: Key) -> int | None:
        return self._run("SELECT value FROM entries WHERE key = ?", self._hidden(key))

    def put(self, key: Key, value: int) -> None:
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?)", self._hidden(key), value)

    def _hidden(self, key: Key) -> Key:
        return key if isinstance(key, int) else hashlib.blake2b(key, key=self._secret, digest_size=32).digest()

    def _run(self, sql: str, *bindings: Key) -> int | None:
        try:
            found: int | None = self._connection.execute(sql, bindings).get
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
            raise ArchiveError(f"cannot write a temporary file: {error}.") from None
        return found
