"""`users` and `common`: the users of a home, and the archive that they share."""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import Struct

from revoir.api.base import Topic
from revoir.archive.db.use_lock import take_alone
from revoir.home.group import change_group, group_of, read_group
from revoir.home.user import COMMON, User
from revoir.home.users import add_user, all_users, delete_folder, required, shutting_out
from revoir.model.addresses.scopes import listed_scope, parse_scope
from revoir.model.errors import BadInputError
from revoir.upkeep.common_archive import PLAIN_TEXT, count_contributed, join, lacks_consent, leave


class UserSummary(Struct, frozen=True):
    """`common` tells whether they are a member of the common archive."""

    name: str
    disk_bytes: int
    common: bool


class NewUser(Struct, frozen=True):
    name: str
    token: str


class UserRemovalPlan(Struct, frozen=True):
    """`common_visits` are their copies in the common archive. It is None for that archive itself."""

    name: str
    disk_bytes: int
    common_visits: int | None


class CommonArchive(Struct, frozen=True, omit_defaults=True):
    """`in_plain_text` are the members who agreed that their copies are not encrypted."""

    members: list[str]
    sites: list[str]
    in_plain_text: list[str] = []


class Household(Topic):
    def users(self) -> list[UserSummary]:
        """The users of this home, with the size of each one's archive."""
        found = all_users(self.user.home)
        return [UserSummary(each.name, _archive_bytes(each), group_of(each) is not None) for each in found]

    def add_user(self, name: str) -> NewUser:
        """Adds a user, who signs in with that name and the token."""
        return NewUser(name, add_user(self.user.home, name).token())

    def plan_remove_user(self, name: str) -> UserRemovalPlan:
        """What removing a user would delete."""
        if not (leaving := User(self.user.home, name)).removal_mark.parent.exists():
            raise BadInputError(f"there is no user {name}. `revoir users` lists them.")
        return UserRemovalPlan(name, _archive_bytes(leaving), None if name == COMMON else count_contributed(leaving))

    def remove_user(self, plan: UserRemovalPlan) -> None:
        """Deletes a user with their archive, browser profile and settings, and their copies in the common archive."""
        with shutting_out(leaving := User(self.user.home, plan.name)):
            take_alone(leaving.archive_path).close()
        if plan.name != COMMON:
            leave(leaving)
        delete_folder(leaving)

    def common(self) -> CommonArchive:
        """The common archive's members and sites."""
        group = read_group(self.user.home)
        return CommonArchive(sorted(group.members), sorted(group.sites), sorted(group.in_plain_text))

    def plan_join_common(self) -> str | None:
        """What the user must agree to with `in_plain_text`, if their archive is encrypted and the common one is not."""
        return PLAIN_TEXT if lacks_consent(required(self.user)) else None

    def join_common(self, *, in_plain_text: bool = False) -> None:
        """Shares what the user views through the proxy on the listed sites, and shows them what the others share."""
        required(self.user).token()
        join(self.user, accepts_plain_text=in_plain_text)

    def plan_leave_common(self) -> int:
        """How many visits leaving would delete from the common archive."""
        return count_contributed(self.user)

    def leave_common(self) -> None:
        """Stops sharing, and deletes the user's copies from the common archive. Their own archive keeps them."""
        leave(self.user)

    def add_common_sites(self, sites: Iterable[str]) -> None:
        """Lists these sites, with their subdomains, or these ports or paths of them, for the common archive."""
        named = {str(parse_scope(site)) for site in sites}
        change_group(self.user.home, lambda group: replace(group, sites=group.sites | named))

    def remove_common_sites(self, sites: Iterable[str]) -> None:
        """Takes these sites off the list. What is stored stays."""
        named, listed = set(map(listed_scope, sites)), self.common().sites
        if unknown := sorted(map(str, named - set(map(listed_scope, listed)))):
            raise BadInputError(f"{', '.join(unknown)} is not on the list. `revoir common` shows it.")
        going = {site for site in listed if listed_scope(site) in named}
        change_group(self.user.home, lambda group: replace(group, sites=group.sites - going))


def _archive_bytes(user: User) -> int:
    """From the files, since the archive may be locked."""
    return sum(file.stat().st_size for file in user.folder.glob("archive/*"))
