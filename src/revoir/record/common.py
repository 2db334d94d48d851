"""Taking a member's copies back out of the common archive."""

from collections.abc import Callable

from revoir.archive.archive import Archive
from revoir.archive.contributions import contributed, no_longer_held
from revoir.archive.forget import begin_forgetting, finish_forgetting
from revoir.archive.forget_plan import Plan, plan_forgetting
from revoir.home.group import set_membership
from revoir.home.user import COMMON, User
from revoir.model.forgetting import Target


def count_copies(user: User, own: Archive, target: Target) -> int:
    """How many of the visits that `withdraw_forgotten` would delete now are covered by the target."""
    if not (keeper := _keeper(user)):
        return 0
    with Archive.open(keeper.archive_path) as common:
        return len(set(plan_forgetting(common, target).visit_ids).intersection(no_longer_held(common, user.name, own)))


def withdraw_forgotten(user: User, own: Archive) -> None:
    """Deletes the user's copies of whatever their own archive no longer holds."""
    _withdraw(user, lambda common: no_longer_held(common, user.name, own))


def leave(user: User) -> None:
    set_membership(user, is_member=False)
    _withdraw(user, lambda common: contributed(common, user.name))


def _keeper(user: User) -> User | None:
    keeper = User(user.home, COMMON)
    return keeper if user.name != COMMON and keeper.exists else None


def _withdraw(user: User, choose: Callable[[Archive], list[int]]) -> None:
    if not (keeper := _keeper(user)):
        return
    with Archive.open(keeper.archive_path) as common:
        if visit_ids := choose(common):
            begin_forgetting(common, Plan(Target(), visit_ids))
        finish_forgetting(common)
