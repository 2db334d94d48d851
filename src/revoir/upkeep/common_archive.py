"""Joining the common archive, and taking a member's copies back out of it."""

from collections.abc import Callable, Iterator

from revoir.archive.archive import Archive
from revoir.archive.crypto.encryption import is_encrypted
from revoir.archive.db.database import run_to_end
from revoir.archive.read.copies import contributed, deleted, no_longer_held
from revoir.archive.removal.forget import begin_forgetting, forgetting_steps
from revoir.archive.removal.forget_plan import Matches, plan_forgetting
from revoir.home.group import group_of, read_group, set_membership
from revoir.home.user import COMMON, User
from revoir.model.errors import BadInputError
from revoir.model.retention.forgetting import ForgetTarget
from revoir.protocol.calls import Job, in_service

PLAIN_TEXT = (
    "The common archive is not encrypted: the pages that you share lie there in plain text, "
    "for whoever can read the server's disk."
)


def exposes_encrypted(user: User) -> bool:
    """Whether sharing would put pages of an encrypted archive into a plain one."""
    return is_encrypted(user.archive_path) and _is_common_plain(user)


def lacks_consent(user: User) -> bool:
    return exposes_encrypted(user) and user.name not in read_group(user.home).in_plain_text


def _is_common_plain(user: User) -> bool:
    return not ((keeper := _keeper(user)) and is_encrypted(keeper.archive_path))


def join(user: User, *, accepts_plain_text: bool) -> None:
    if not accepts_plain_text and lacks_consent(user):
        raise BadInputError(
            f"your archive is encrypted. {PLAIN_TEXT} To agree to that, run `revoir common join --in-plain-text`."
        )
    set_membership(user, is_member=True, in_plain_text=accepts_plain_text)


def require_consent_to_encrypt(user: User) -> None:
    group = read_group(user.home)
    if user.name in group.members - group.in_plain_text and _is_common_plain(user):
        raise BadInputError(
            f"nothing was encrypted, because you are a member of the common archive. {PLAIN_TEXT} First run "
            "`revoir common leave`, which deletes your copies there, or agree with "
            "`revoir common join --in-plain-text`."
        )


def count_copies(user: User, own: Archive, target: ForgetTarget) -> int:
    """How many of the visits that `withdraw_forgotten` would delete now are covered by the target."""
    if not (keeper := _keeper(user)):
        return 0
    with Archive.read(keeper.archive_path) as common:
        return len(set(plan_forgetting(common, target).visit_ids).intersection(no_longer_held(common, user.name, own)))


def count_contributed(user: User) -> int:
    """How many visits `leave` would delete."""
    if not (keeper := _keeper(user)):
        return 0
    with Archive.read(keeper.archive_path) as common:
        return len(contributed(common, user.name))


def withdraw_forgotten(user: User, own: Archive) -> None:
    """Deletes the user's copies of whatever their own archive no longer holds."""
    _withdraw(user, lambda common: no_longer_held(common, user.name, own))


def leave(user: User) -> None:
    set_membership(user, is_member=False)
    _withdraw(user, lambda common: contributed(common, user.name))


def withdrawing_deleted(job: Job) -> Iterator[None]:
    """In the service, for the copies of what was purged or thinned."""
    if group_of(job.user) and (keeper := _keeper(job.user)):
        with Archive.open(keeper.archive_path) as common:
            yield from _forgetting(common, deleted(common, job.user.name, job.archive))


def unlock_common(user: User) -> None:
    """Gives the service the common archive's passphrase, if it has one, for `withdrawing_deleted`."""
    if group_of(user) and (keeper := _keeper(user)) and is_encrypted(keeper.archive_path):
        _forget_visits(keeper, [])


def _keeper(user: User) -> User | None:
    keeper = User(user.home, COMMON)
    return keeper if user.name != COMMON and keeper.exists else None


def _withdraw(user: User, choose: Callable[[Archive], list[int]]) -> None:
    if keeper := _keeper(user):
        with Archive.read(keeper.archive_path) as common:
            visit_ids = choose(common)
        _forget_visits(keeper, visit_ids)


@in_service
def _forget_visits(job: Job, visit_ids: list[int]) -> None:
    run_to_end(_forgetting(job.archive, visit_ids))


def _forgetting(common: Archive, visit_ids: list[int]) -> Iterator[None]:
    if visit_ids:
        begin_forgetting(common, Matches(ForgetTarget(), visit_ids))
    return forgetting_steps(common)
