"""One user's store."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from revoir.archive.annotations import Annotations, SavedFilters
from revoir.archive.bodies.store import Bodies
from revoir.archive.changes import Changes
from revoir.archive.crypto.keys import Key
from revoir.archive.db.database import BUSY_MS, Database
from revoir.archive.later_renderings import LaterRenderings
from revoir.archive.read.exchanges import Exchanges
from revoir.archive.read.pages import Pages
from revoir.archive.read.url_index import Index
from revoir.archive.read.visits import Visits
from revoir.archive.starts import Starts
from revoir.archive.write.derived import Derived
from revoir.archive.write.heuristics import bring_up_to_date
from revoir.archive.write.writer import Writer
from revoir.model.errors import DamageError, FileDamageError

if TYPE_CHECKING:
    from revoir.archive.fulltext.index import SearchIndex
    from revoir.model.redaction.secrets import Secrets


class Archive:
    def __init__(self, database: Database) -> None:
        self.database, self.path = database, database.path
        self.annotations = Annotations(database)
        self.saved_filters = SavedFilters(database)
        self.bodies = Bodies(database)
        self.changes = Changes(database)
        self.exchanges = Exchanges(database)
        self.index = Index(database)
        self.later_renderings = LaterRenderings(database, self.bodies)
        self.pages = Pages(database)
        self.starts = Starts(database, self.bodies)
        self.visits = Visits(database, self.bodies)

    @classmethod
    def open(cls, path: Path, busy_ms: int = BUSY_MS) -> Self:
        """Makes the archive if there is none."""
        with ExitStack() as on_failure:
            try:
                archive = cls(Database(path, busy_ms))
                on_failure.callback(archive.close)
                with suppress(DamageError):  # It must still open, to be read and repaired.
                    bring_up_to_date(archive.database)
            except FileDamageError as error:
                error.is_on_opening = True
                raise
            on_failure.pop_all()
        return archive

    @classmethod
    def read(cls, path: Path) -> Self:
        """For every process but the service. Once it is made or upgraded, SQLite refuses any write."""
        archive = cls.open(path)
        archive.database.refuse_writes()
        return archive

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def key(self) -> Key | None:
        """None unless it is encrypted."""
        return self.database.key

    def snapshot(self) -> AbstractContextManager[None]:
        """Within it, this thread reads the archive as it was at one instant."""
        return self.database.transaction(write=False)

    @cached_property
    def search_index(self) -> "SearchIndex":
        from revoir.archive.fulltext.index import SearchIndex  # Slow to import, and a listing does not need it.

        return SearchIndex(self.database)

    @cached_property
    def secrets(self) -> "Secrets":
        from revoir.model.redaction.secrets import Secrets  # Slow to import, and a listing does not need it.

        return Secrets(self.database.value("SELECT value FROM meta WHERE name = 'digest_key'"))

    @property
    def is_read_only(self) -> bool:
        return self.database.is_read_only

    def borrowing_room(self) -> AbstractContextManager[None]:
        return self.database.borrowing_room()

    def waiting_at_most(self, busy_ms: int) -> AbstractContextManager[None]:
        return self.database.waiting_at_most(busy_ms)

    def going_first(self, busy_ms: int) -> AbstractContextManager[None]:
        """For the thread that records. It has the next turn to write, and waits only so long for another program."""
        self.database.go_first()
        return self.database.waiting_at_most(busy_ms)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        """One transaction. Keep it short: recording waits for it."""
        with self.database.transaction():
            derived = Derived(self.database, self.bodies)
            yield Writer(self.database, self.bodies, self.exchanges, derived)
            derived.apply()
