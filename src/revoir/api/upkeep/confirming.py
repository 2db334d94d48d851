"""Deleting in two like calls, for a caller that cannot hold a plan, such as a client of the JSON API."""

import hashlib
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from revoir.api.upkeep.forgetting import Forgetting
from revoir.api.upkeep.retention import DELETING_SETTINGS, Retention, SettingsPlan
from revoir.api.upkeep.settings import Configuring
from revoir.home.settings import checked
from revoir.model.errors import BadInputError
from revoir.model.text import counted


class Deletion(Struct, frozen=True):
    """Unless it is `done`, it is a preview. To go ahead, make the same call again with its `confirm`."""

    summary: str
    urls: list[str]
    confirm: str
    done: bool


class ConfirmedDeleting(Configuring, Forgetting, Retention):
    def ask_to_forget(
        self, address: str | None = None, during: str | None = None, *, confirm: str | None = None
    ) -> Deletion:
        """Previews forgetting a page, a site or a time range. With the preview's `confirm`, forgets it for good."""

        def forget() -> None:
            if about_browser := self.forget(plan):
                self._remark(about_browser)

        plan = self.plan_forget(address, during)
        summary = " ".join([plan.summary, f"That is {'; '.join(plan.goes + plan.goes_from_browser)}.", *plan.stays])
        return _deletion(summary, plan.urls, (address, during, plan.fingerprint), confirm, forget)

    def ask_to_purge(
        self, where: str | None = None, free: str | None = None, *, confirm: str | None = None
    ) -> Deletion:
        """Previews purging the pages that match, until `free` is freed. With the preview's `confirm`, purges them."""
        plan = self.plan_purge(where, free)
        summary = f"Purging {plan.choice}. That deletes {plan.amount if plan.steps else 'nothing'}."
        going = sorted((each.key, each.last_visit) for each in plan.candidates)
        return _deletion(summary, [each.url for each in plan.candidates], going, confirm, lambda: self.purge(plan))

    def ask_to_thin(
        self, target: str, policy: str = "", *, remove: bool = False, confirm: str | None = None
    ) -> Deletion:
        """Previews starting or stopping the thinning of a site or URL. With the preview's `confirm`, does it."""
        plan = self.plan_thin(target, policy, remove=remove)
        return _settings_change(plan.deletes, (target, policy, remove), confirm, lambda: self.thin(plan))

    def ask_to_change_settings(self, changes: dict[str, Any], *, confirm: str | None = None) -> Deletion:
        """Saves settings, given by name. If they would begin to delete, that needs the `confirm` of a preview."""
        asked = [value for name, value in checked(changes).items() if name in DELETING_SETTINGS]
        return _settings_change(self.plan_settings(changes), asked, confirm, lambda: self.change_settings(changes))

    def ask_to_redact(self, *, confirm: str | None = None) -> Deletion:
        """Previews replacing the secrets that the archive holds. With the preview's `confirm`, replaces them."""
        plan = self.plan_redact()
        summary = f"Redacting replaces the secrets in {counted(plan.places, 'place')} with stand-ins."
        summary += " It also deletes the damaged file that a repair kept." if plan.has_damaged_copy else ""
        urls = [page.url for page in plan.pages]
        return _deletion(summary, urls, plan.sites, confirm, lambda: self.redact(plan))


def _settings_change(plan: SettingsPlan, asked: object, confirm: str | None, act: Callable[[], object]) -> Deletion:
    if not plan:
        act()
        return Deletion("This deletes nothing.", [], "", done=True)
    urls = [each.url for each in plan.surpluses] + [each.url for each in (plan.purge.candidates if plan.purge else ())]
    return _deletion(plan.summary, urls, (asked, [each.visit_ids for each in plan.surpluses]), confirm, act)


def _deletion(summary: str, urls: list[str], going: object, confirm: str | None, act: Callable[[], object]) -> Deletion:
    """The code stands for what goes, so nothing is deleted that the preview did not show."""
    code = hashlib.sha256(ascii((sorted(urls), going)).encode()).hexdigest()[:16]
    if confirm == code:
        act()
    elif confirm is not None:
        raise BadInputError("nothing was deleted: `confirm` is not that of a current preview. Ask without it for one.")
    return Deletion(summary, urls, code, done=confirm == code)
