"""Removing what purged and thinned visits leave behind: their words in the index, and copies in the common archive."""

import time
from collections.abc import Iterator

from revoir.archive.removal.delete import deletions_to_clean_up, note_cleaned_up
from revoir.archive.removal.forget import scrub_index
from revoir.archive.removal.scrub import release_space
from revoir.protocol.calls import Job
from revoir.upkeep.common_archive import withdrawing_deleted

_REST_FOR_WORK = 200  # It rewrites the whole index, and thinning may delete something every few minutes.


class CleanUp:
    def __init__(self, job: Job) -> None:
        self._job, self._archive = job, job.archive
        self._rest_until = 0.0

    def steps(self) -> Iterator[None]:
        """They may be left at any point, and begun again."""
        if time.monotonic() < self._rest_until or not (deletions := deletions_to_clean_up(self._archive.database)):
            return
        started = time.thread_time()
        yield from scrub_index(self._archive.database)
        release_space(self._archive)
        yield from withdrawing_deleted(self._job)
        note_cleaned_up(self._archive.database, deletions)
        self._rest_until = time.monotonic() + (time.thread_time() - started) * _REST_FOR_WORK
