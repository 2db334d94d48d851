"""`forget` and `redact`: taking things out of the archive so that no trace stays."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from revoir.api.base import Topic
from revoir.archive.check import damaged_copies
from revoir.archive.removal.forget import finish_forgetting, is_forgetting
from revoir.archive.removal.forget_plan import Matches, plan_forgetting
from revoir.home.extension_hosts import HostFiles
from revoir.home.user import User
from revoir.model.addresses.urls import lookup_key
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import Moment
from revoir.model.retention.forgetting import ForgetTarget, parse_target, target_between
from revoir.model.text import counted, visits_and_crawls
from revoir.protocol.calls import Job, in_service
from revoir.upkeep import forgetting
from revoir.upkeep.common_archive import count_copies, withdraw_forgotten

if TYPE_CHECKING:
    from revoir.record.privacy.redacting import Survey


class ForgetPlan(Struct, frozen=True):
    """What `forget` would delete, in sentences and as the pages' `urls`. It is false if nothing matches."""

    description: str
    summary: str
    goes: list[str]
    goes_from_browser: list[str]
    stays: list[str]
    urls: list[str]
    archive: str
    matches: Matches

    def __bool__(self) -> bool:
        return bool(self.matches)

    @property
    def fingerprint(self) -> str:
        """The same for two plans that delete the same, for a form that cannot hold the plan itself."""
        found = self.matches
        shown = (sorted(found.visit_ids), sorted(found.open_visits), sorted(found.losing_pages), found.saved_filters)
        # Other exchanges are not counted, or a site that polls could never be forgotten.
        return hashlib.sha256(repr((shown, found.annotated, found.damaged_copies, bool(found))).encode()).hexdigest()


class FoundSecret(Struct, frozen=True):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} ({self.name})" if self.name else self.kind


class PageSecrets(Struct, frozen=True):
    """`url` is the redacted address of a page, or of an exchange that belongs to none."""

    url: str
    secrets: list[FoundSecret]


class SecretsReport(Struct, frozen=True):
    """The secrets that were found or replaced. Damage kept `unreadable` parts from being read."""

    pages: list[PageSecrets]
    places: int
    unreadable: int
    has_damaged_copy: bool
    sites: list[str]


class Forgetting(Topic):
    def plan_forget(self, address: str | None = None, during: str | Moment | None = None) -> ForgetPlan:
        """What forgetting a page, a site or a time range would delete.

        A bare host (example.org) is a site, with its subdomains. With a scheme or a path it is one URL, and with a
        star (example.org/blog/*) all below that path. `during` is a range such as "last hour".
        """
        if isinstance(during, Moment):
            return self._forget_plan(target_between(address, during.since, during.until, self._archive.secrets))
        return self._forget_plan(parse_target(address, during, self._archive.secrets))

    def plan_forget_pages(self, page_ids: Iterable[int]) -> ForgetPlan:
        """What forgetting these pages would delete."""
        pages = filter(None, map(self._archive.pages.get, page_ids))
        if not (keys := frozenset(lookup_key(page.url) for page in pages)):
            raise NotStoredError("The archive holds no such page.")
        return self._forget_plan(ForgetTarget(keys=keys))

    def _forget_plan(self, target: ForgetTarget) -> ForgetPlan:
        found, path = plan_forgetting(self._archive, target), self.user.archive_path
        found.damaged_copies = list(map(str, damaged_copies.kept(path)))
        if not found:  # A page that was purged can live on in the common archive.
            found.common_copies = count_copies(self.user, self._archive, target)
        stays = _what_stays(self.user, found)
        sentences = _summary(found), _what_goes(found), _what_the_browser_loses(self.user, target), stays
        return ForgetPlan(target.description, *sentences, found.page_urls, str(path), found)

    def forget(self, plan: ForgetPlan, *, browser: bool | None = None) -> str:
        """Deletes what the plan names, without trace and for good. Even a plan that is false removes a purge's traces.

        The recording browser's own traces of it go too, unless `browser` is False. If it is True, so do the history and
        cache of all other sites. Returns what there is to tell about the browser, if anything.
        """
        if plan.archive != str(self.user.archive_path):
            raise BadInputError("nothing was forgotten: that plan was made for another archive.")
        forgetting.forget(self.user, self._archive, plan.matches)
        return "" if browser is False else self.clear_browser(plan, of_all_sites=bool(browser))

    def clear_browser(self, plan: ForgetPlan | None = None, *, of_all_sites: bool = False) -> str:
        """Takes what the plan is about out of the recording browser's profile. Returns what to tell, if anything."""
        from revoir.home.profile.browsing_data import clear_browsing_data, forget_in_profile  # Slow to import.

        is_done = plan is None or forget_in_profile(self.user, plan.matches.target)
        if of_all_sites and clear_browsing_data(self.user):
            return "The recording browser's history and cache are cleared."
        if of_all_sites:
            return "The recording browser is open. Its history and cache will be cleared when you close it."
        return "" if is_done else "The recording browser is open. Its own traces of this will go when you close it."

    def finish_forget(self) -> bool:
        """Finishes a forget or a redaction that was interrupted. Tells whether there was one."""
        if was_interrupted := is_forgetting(self._archive):
            forgetting.finish_interrupted(self.user)
            withdraw_forgotten(self.user, self._archive)
        return was_interrupted

    def plan_redact(self) -> SecretsReport:
        """Finds the passwords, tokens and keys that the archive holds. It reads everything."""
        from revoir.record.privacy.redacting import Redaction  # Slow to import.

        return _report(self.user, Redaction(self._archive).preview())

    def redact(self, plan: SecretsReport) -> SecretsReport:
        """Replaces the secrets on the plan's sites with stand-ins, for good, and tells which those were."""
        replaced = _redact(self.user, plan.sites)
        withdraw_forgotten(self.user, self._archive)  # A shared visit whose address has changed.
        return replaced


@in_service
def _redact(job: Job, sites: list[str]) -> SecretsReport:
    from revoir.record.privacy.redacting import Redaction

    replaced = Redaction(job.archive, set(sites)).apply()
    damaged_copies.remove(job.user.archive_path)
    finish_forgetting(job.archive)
    return _report(job.user, replaced)


def _report(user: User, survey: "Survey") -> SecretsReport:
    pages = [PageSecrets(url, [FoundSecret(*one) for one in sorted(found)]) for url, found in survey.found.items()]
    has_damaged_copy = bool(damaged_copies.kept(user.archive_path))
    return SecretsReport(pages, survey.places, survey.unreadable, has_damaged_copy, sorted(survey.sites))


def _summary(found: Matches) -> str:
    """What was understood, and how much will go."""
    visits = visits_and_crawls(len(found.visit_ids) - found.crawls, found.crawls)
    amounts = [
        (found.visit_ids, f"{visits} to {counted(len(found.whole_pages + found.partial_pages), 'page')}"),
        (found.open_visits, f"what was shown then in {counted(len(found.open_visits), 'tab')} already open"),
        (found.exchange_ids, counted(len(found.exchange_ids), "other stored exchange")),
        (found.saved_filters, counted(len(found.saved_filters), "saved filter")),
        (found.common_copies, f"{counted(found.common_copies, 'visit')} in the common archive"),
    ]
    amount = ", and ".join(text for applies, text in amounts if applies)
    return f"To be forgotten: {found.target.description}. This deletes {amount or 'no stored page'}."


def _what_goes(found: Matches) -> list[str]:
    visits = visits_and_crawls(len(found.visit_ids) - found.crawls, found.crawls)
    lines = [
        (found.visit_ids, f"{visits}, with all that was recorded for them alone"),
        (found.whole_pages, f"{counted(len(found.whole_pages), 'page')} entirely"),
        (found.annotated, f"the notes, tags and pins of {counted(found.annotated, 'page')}"),
        (found.partial_pages, f"some of the visits to {counted(len(found.partial_pages), 'page')}"),
        (
            found.open_visits,
            f"what {counted(len(found.open_visits), 'tab')} opened earlier showed and loaded in that time "
            f"({counted(found.states, 'state')}); text and pictures first shown then also go from later states",
        ),
        (found.exchange_ids, f"{counted(len(found.exchange_ids), 'stored exchange')} outside these visits"),
        (found.losing_pages, f"a component of {counted(len(found.losing_pages), 'other page')}, which will lack it"),
        (found.common_copies, f"your copies of {counted(found.common_copies, 'purged visit')} in the common archive"),
        (not found, "the traces of any matching page that was purged"),
        *((True, f"the saved filter “{name}”") for name in found.saved_filters),
        *((True, f"all of {file}, the damaged file that a salvage kept") for file in found.damaged_copies),
        (not found.target.is_timed, "any redirects that led there, and headers that name it"),
    ]
    return [line for applies, line in lines if applies]


def _what_stays(user: User, found: Matches) -> list[str]:
    site, others = found.target.wider_site, counted(found.other_pages, "other page")
    lines = [
        (found.other_pages, f"The archive still holds {others} of this site. Forget {site} to remove the whole site."),
        (
            found.needed_exchanges,
            f"Kept, because other pages need them: {counted(found.needed_exchanges, 'matching exchange')}.",
        ),
        (HostFiles(user).registration(), "Your own browser keeps its history and cache. Clear them there."),
    ]
    return [line for applies, line in lines if applies]


def _what_the_browser_loses(user: User, target: ForgetTarget) -> list[str]:
    if not any(user.profile_path.iterdir()):
        return []
    if target.site and not target.is_timed:
        return ["the recording browser's history, cache, cookies and storage of this site, which signs you out of it"]
    return ["the recording browser's history and cache of it"]
