"""Removing the traces of what was deleted: in the archive, in the files around it, and in the common archive."""

import time
from collections.abc import Iterator

from revoir.archive.archive import Archive
from revoir.archive.removal.delete import deletions_to_clean_up, note_cleaned_up
from revoir.archive.removal.forget import begin_forgetting, discard_half_written, finish_forgetting, scrub_index
from revoir.archive.removal.forget_plan import Matches
from revoir.archive.removal.scrub import release_space
from revoir.home.error_log import ErrorLog
from revoir.home.mode import Modes
from revoir.home.user import User
from revoir.model.addresses.commands import Snapshot
from revoir.model.moments import now
from revoir.protocol.calls import Job, in_service
from revoir.protocol.control import user_status
from revoir.upkeep.common_archive import withdraw_forgotten, withdrawing_deleted

_REST_FOR_WORK = 200  # It rewrites the whole index, and thinning may delete something every few minutes.


def forget(user: User, archive: Archive, matches: Matches) -> None:
    _forget(user, matches)
    withdraw_forgotten(user, archive)


@in_service
def _forget(job: Job, matches: Matches) -> None:
    user, archive = job.user, job.archive
    with archive.borrowing_room():
        begin_forgetting(archive, matches)
        ErrorLog(user).clear()
        modes, visit_ids = Modes(user), set(matches.visit_ids)
        for address, stay in modes.all().items():
            if stay.snapshot.visit_id in visit_ids:
                modes.enter(address, Snapshot(stay.snapshot.moment))
        checked = now()
        if not user_status(user).sources:
            discard_half_written(archive, checked)
        finish_forgetting(archive)


@in_service
def finish_interrupted(job: Job) -> None:
    finish_forgetting(job.archive)


class CleanUp:
    """Removes what purged and thinned visits leave: their words in the index, and copies in the common archive."""

    def __init__(self, job: Job) -> None:
        self._job, self._archive = job, job.archive
        self._rest_until = 0.0

    def steps(self) -> Iterator[None]:
        """They may be left at any point, and begun again."""
        if time.monotonic() < self._rest_until or not (deletions := deletions_to_clean_up(self._archive)):
            return
        started = time.thread_time()
        yield from scrub_index(self._archive)
        release_space(self._archive)
        yield from withdrawing_deleted(self._job)
        note_cleaned_up(self._archive, deletions)
        self._rest_until = time.monotonic() + (time.thread_time() - started) * _REST_FOR_WORK
