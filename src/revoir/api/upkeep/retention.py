"""`purge` and `thin`, and what a change of the settings would begin to delete."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Self

from msgspec import Struct, structs

from revoir.api.base import Topic, When, moment_of
from revoir.archive.archive import Archive
from revoir.archive.removal import purge as purges
from revoir.archive.removal.delete import in_batches
from revoir.archive.removal.purge import PurgePlan
from revoir.archive.removal.thinning import SurplusVisits, surpluses, thin
from revoir.archive.statistics.space import disk_bytes, used_bytes
from revoir.home.settings import Settings, checked
from revoir.model.errors import BadInputError
from revoir.model.moments import now, to_datetime
from revoir.model.query.filters import describe_filter
from revoir.model.retention.purge import Candidate, Purge, Ranking, describe_choice, page_ids_in, parse_weights
from revoir.model.retention.thinning import Thinning, parse_thinning, refuse_ambiguous_span, thinning_for
from revoir.model.text import counted, human_size, visits_and_crawls
from revoir.model.units import parse_size
from revoir.protocol.calls import Job, in_service
from revoir.record.intake.quota import automatic_purge_size, plan_for_quota, quota_of

DELETING_SETTINGS = ("thinning", "quota", "purge", "purge_weights")
_SENT_AT_ONCE = 50_000


class QuotaUse(Struct, frozen=True):
    """`used_bytes` is what the quota counts: the database without its free pages."""

    used_bytes: int
    quota_bytes: int | None

    @property
    def is_reached(self) -> bool:
        return self.quota_bytes is not None and self.used_bytes >= self.quota_bytes


class Purged(Struct, frozen=True):
    """Of a plan's URLs, those that were visited, pinned, tagged or noted since are `spared`."""

    urls: int
    spared: int
    smaller_bytes: int


class PurgeRow(Struct, frozen=True):
    url: str
    title: str
    is_page: bool
    physical_size: int
    last_visit: datetime
    visits: int
    freed_bytes: int
    row_bytes: int


class PurgeReport(Struct, frozen=True):
    """Plans as `revoir purge --json` prints them, with the number of URLs that were `purged`."""

    order: list[PurgeRow]
    freed_bytes: int
    row_bytes: int
    exact: bool
    purged: int

    @classmethod
    def of(cls, plans: Sequence[PurgePlan], purged: int = 0) -> Self:
        order = [_row(step.candidate, step.freed, step.overhead) for plan in plans for step in plan.steps]
        freed, rows = sum(plan.freed for plan in plans), sum(plan.overhead for plan in plans)
        return cls(order, freed, rows, all(plan.is_exact for plan in plans), purged)


def _row(each: Candidate, freed: int, overhead: int) -> PurgeRow:
    last_visit = to_datetime(each.last_visit)
    return PurgeRow(each.url, each.title, each.is_page, each.physical_size, last_visit, each.visits, freed, overhead)


class SettingsPlan(Struct, frozen=True):
    """What new settings would begin to delete. It is false if that is nothing.

    `policies` are those that are new, or that take over pages from one that was removed.
    """

    policies: list[Thinning]
    surpluses: list[SurplusVisits]
    purge: PurgePlan | None
    quota: int

    def __bool__(self) -> bool:
        return bool(self.policies or self.purge)

    @property
    def deletes_now(self) -> bool:
        return bool(self.surpluses or self.purge)

    @property
    def thinned(self) -> str:
        visits = sum(len(each.visit_ids) for each in self.surpluses)
        return visits_and_crawls(visits, sum(len(each.crawl_ids) for each in self.surpluses))

    @property
    def summary(self) -> str:
        """One line: what was understood, and how much goes."""
        sentences = []
        if self.policies:
            policies = "; and ".join(each.description for each in self.policies)
            sentences.append(f"Thinning {policies}. That deletes {self.thinned} now, and more as they age.")
        if self.purge:
            purge = f"An automatic purge at a quota of {human_size(self.quota)}"
            sentences.append(f"{purge} deletes {self.purge.amount} now, and more whenever the archive is full.")
        return " ".join(sentences)


class ThinPlan(Struct, frozen=True):
    """What starting or stopping a policy would delete. Without its own policy, a page may fall under its site's."""

    thinning: Thinning
    remove: bool
    deletes: SettingsPlan
    archive: str


class Thinned(Struct, frozen=True):
    visits: int
    crawls: int


class Retention(Topic):
    def quota(self) -> QuotaUse:
        """How much the archive takes, and how much it may."""
        return QuotaUse(used_bytes(self._archive), quota_of(self.user, self.user.settings()))

    def plan_purge(self, where: str | None = None, free: str | None = None) -> PurgePlan:
        """The pages that meet the filter, large, old and rarely visited first, until `free` ("500 MB") is freed.

        With neither, enough to get back within the quota. Pinned, tagged and noted pages are always left out.
        """
        if where is None and free is None:
            return self._plan_for_quota()
        wanted, condition = None if free is None else parse_size(free), self._filter(where)
        ranking = self._purge_ranking(None if where is None else self._archive.pages.ids(condition))
        choice = describe_choice(None if where is None else describe_filter(condition), wanted)
        return replace(purges.plan(self._archive, ranking, wanted), choice=choice, wanted=wanted)

    def _plan_for_quota(self) -> PurgePlan:
        if (quota := self.quota().quota_bytes) is None:
            raise BadInputError(
                "nothing was deleted: there is no quota. Give --free SIZE or --where EXPR, "
                "or see the ranking with --dry-run."
            )
        plan = plan_for_quota(self.user, self._archive) or purges.plan(self._archive, [])
        return replace(plan, choice=f"enough to get back within the quota of {human_size(quota)}")

    def plan_purge_ranking(self, limit: int | None = None) -> tuple[PurgePlan, int]:
        """The top of the ranking, and the length of all of it."""
        ranking = self._purge_ranking()
        plan = purges.plan(self._archive, islice(ranking, limit))
        return replace(plan, choice="the whole ranking, from its top"), len(ranking)

    def plan_purge_of(self, keys: Collection[str]) -> PurgePlan:
        """For rows that were picked from a plan, by their candidates' `key`. That of a page is `p` and its id."""
        wanted = set(keys)
        return purges.plan(
            self._archive, (each for each in self._purge_ranking(page_ids_in(wanted)) if each.key in wanted)
        )

    def _purge_ranking(self, page_ids: list[int] | None = None) -> Ranking:
        return purges.ranking(self._archive, parse_weights(self.user.settings().purge_weights), page_ids)

    def purge(self, plan: PurgePlan, *, unless_visited_after: When = None) -> Purged:
        """Deletes the plan's pages for good, but for those that were visited, pinned, tagged or noted since."""
        before, newest = disk_bytes(self.user.archive_path), moment_of(unless_visited_after).until
        batches = in_batches((each for each in plan.candidates if each.last_visit <= newest), _SENT_AT_ONCE)
        urls = sum(sum(_purge(self.user, batch)) for batch in batches)
        return Purged(urls, len(plan.steps) - urls, max(before - disk_bytes(self.user.archive_path), 0))

    def purge_in_rounds(
        self, approve: Callable[[PurgePlan], bool], where: str | None = None, free: str | None = None
    ) -> PurgeReport:
        """Plans as `plan_purge` does, and purges if `approve` returns true for the plan.

        What rows free is an estimate, so a purge for the quota has more rounds while the archive is still over it.
        """
        plans, urls = [self.plan_purge(where, free)], 0
        while approve(plan := plans[-1]) and plan.steps:
            purged = self.purge(plan)
            urls += purged.urls
            smaller = human_size(purged.smaller_bytes)
            self._remark(f"Purged {counted(purged.urls, 'URL')}. The archive is {smaller} smaller.")
            if purged.spared:
                self._remark(f"Left alone, as visited or marked since the preview: {counted(purged.spared, 'URL')}.")
            if where is not None or free is not None or not self.quota().is_reached:
                break
            self._remark("It is still over its quota.")
            plans.append(self.plan_purge())
        return PurgeReport.of(plans, urls)

    def thinning(self) -> list[str]:
        """The policies, each as a site or URL and what to keep of it."""
        return list(self.user.settings().thinning)

    def plan_thin(self, target: str, policy: str = "", *, remove: bool = False) -> ThinPlan:
        """For keeping fewer of the old visits to a site or URL, by a policy such as "all for 2 hours, weekly"."""
        chosen, present = parse_thinning(f"{target} {policy}".rstrip()), self.user.settings()
        if remove and _others(present, chosen) == list(present.thinning):
            raise BadInputError(f"{chosen.target} is not thinned. `revoir thin` lists what is.")
        if not remove:  # A policy that is given again is previewed as if it were new, and so applied now.
            present = replace(present, thinning=tuple(line for line in present.thinning if line != str(chosen)))
        deletes = self._settings_plan(present, _thinning_changes(present, chosen, remove))
        return ThinPlan(chosen, remove, deletes, str(self.user.archive_path))

    def thin(self, plan: ThinPlan) -> Thinned:
        """Saves or removes the policy, and deletes the visits that the plan names."""
        if plan.archive != str(self.user.archive_path):
            raise BadInputError("nothing was thinned: that plan was made for another archive.")
        self.user.edit_settings(lambda settings: _thinning_changes(settings, plan.thinning, plan.remove))
        found = plan.deletes.surpluses
        gone = set(_thin(self.user, found)) if found else set()
        crawls = len(gone.intersection(one for each in found for one in each.crawl_ids))
        return Thinned(len(gone) - crawls, crawls)

    def plan_settings(self, changes: Mapping[str, object]) -> SettingsPlan:
        """What `change_settings` with these changes would begin to delete."""
        return self._settings_plan(self.user.settings(), changes)

    def _settings_plan(self, present: Settings, changes: Mapping[str, object]) -> SettingsPlan:
        changed = replace(
            present, **{key: value for key, value in checked(changes).items() if key in DELETING_SETTINGS}
        )
        before, after = (list(map(parse_thinning, each.thinning)) for each in (present, changed))
        plan = SettingsPlan([each for each in after if each not in before], [], None, 0)
        for policy in plan.policies:
            refuse_ambiguous_span(policy)
        if not self.user.archive_path.exists():
            return plan
        if after and after != before:
            _add_thinning(plan, self._archive, before, after)
        may_purge = _purging(changed) not in (None, _purging(present))
        if may_purge and (size := automatic_purge_size(self.user, self._archive, changed)) is not None:
            ranking = purges.ranking(self._archive, parse_weights(changed.purge_weights))
            if (purging := purges.plan_down_to(self._archive, ranking, size)).steps:
                return structs.replace(plan, purge=purging, quota=quota_of(self.user, changed))
        return plan


@in_service
def _purge(job: Job, candidates: list[Candidate]) -> Iterator[int]:
    """In steps, so that it stops when its caller does."""
    yield from (1 for _ in purges.purging(job.archive, candidates))


@in_service
def _thin(job: Job, found: list[SurplusVisits]) -> Iterator[int]:
    yield from thin(job.archive, found)


def _others(settings: Settings, chosen: Thinning) -> list[str]:
    return [line for line in settings.thinning if parse_thinning(line).target != chosen.target]


def _thinning_changes(settings: Settings, chosen: Thinning, remove: bool) -> dict[str, object]:
    return {"thinning": _others(settings, chosen) + ([] if remove else [str(chosen)])}


def _purging(settings: Settings) -> tuple[str, str] | None:
    is_on = settings.purge is Purge.AUTOMATIC and settings.quota != "none"
    return (settings.quota, settings.purge_weights) if is_on else None


def _add_thinning(plan: SettingsPlan, archive: Archive, before: list[Thinning], after: list[Thinning]) -> None:
    for surplus in surpluses(archive, after, now()):
        if (policy := thinning_for(surplus.url, after)) and policy != thinning_for(surplus.url, before):
            plan.surpluses.append(surplus)
            if policy not in plan.policies:
                plan.policies.append(policy)
