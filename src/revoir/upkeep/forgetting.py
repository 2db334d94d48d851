"""Carrying out a forget: in the archive, in the files around it, and in the common archive."""

from revoir.archive.archive import Archive
from revoir.archive.removal.forget import begin_forgetting, discard_half_written, finish_forgetting
from revoir.archive.removal.forget_plan import Matches
from revoir.home.error_log import ErrorLog
from revoir.home.mode import Modes
from revoir.home.user import User
from revoir.model.addresses.commands import Snapshot
from revoir.model.moments import now
from revoir.protocol.calls import Job, in_service
from revoir.protocol.control import user_status
from revoir.upkeep.common_archive import withdraw_forgotten


def forget(user: User, archive: Archive, matches: Matches) -> None:
    _forget(user, matches)
    withdraw_forgotten(user, archive)


@in_service
def _forget(job: Job, matches: Matches) -> None:
    user, archive = job.user, job.archive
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
