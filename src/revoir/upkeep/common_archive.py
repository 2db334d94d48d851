"""Joining the common archive, and taking a member's copies back out of it."""

from collections.abc import Callable, Iterator

from revoir.archive.archive import Archive
from revoir.archive.crypto.encryption import is_encrypted
from revoir.archive.db.database import run_to_end
from revoir.archive.read.contributions import contributed, deleted, no_longer_held
from revoir.archive.removal.forget import begin_forgetting, forgetting_steps
from revoir.archive.removal.forget_plan import Plan, plan_forgetting
from revoir.home.group import group_of, read_group, set_membership
from revoir.home.user import COMMON, User
from revoir.model.errors import BadInputError
from revoir.model.retention.forgetting import Target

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


def count_copies(user: User, own: Archive, target: Target) -> int:
    """How many of the visits that `withdraw_forgotten` would delete now are covered by the target."""
    if not (keeper := _keeper(user)):
        return 0
    with Archive.open(keeper.archive_path) as common:
        return len(set(plan_forgetting(common, target).visit_ids).intersection(no_longer_held(common, user.name, own)))


def count_contributed(user: User) -> int:
    """How many visits `leave` would delete."""
    if not (keeper := _keeper(user)):
        return 0
    with Archive.open(keeper.archive_path) as common:
        return len(contributed(common, user.name))


def withdraw_forgotten(user: User, own: Archive) -> None:
    """Deletes the user's copies of whatever their own archive no longer holds."""
    run_to_end(_withdrawing(user, lambda common: no_longer_held(common, user.name, own)))


def withdrawing_deleted(user: User, own: Archive) -> Iterator[None]:
    if group_of(user):
        yield from _withdrawing(user, lambda common: deleted(common, user.name, own))


def leave(user: User) -> None:
    set_membership(user, is_member=False)
    run_to_end(_withdrawing(user, lambda common: contributed(common, user.name)))


def _keeper(user: User) -> User | None:
    keeper = User(user.home, COMMON)
    return keeper if user.name != COMMON and keeper.exists else None


def _withdrawing(user: User, choose: Callable[[Archive], list[int]]) -> Iterator[None]:
    if not (keeper := _keeper(user)):
        return
    with Archive.open(keeper.archive_path) as common:
        if visit_ids := choose(common):
            begin_forgetting(common, Plan(Target(), visit_ids))
        yield from forgetting_steps(common)
