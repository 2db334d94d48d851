"""What a change of the settings would begin to delete. The user sees this before the change is saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from revoir.archive.archive import Archive
from revoir.archive.removal.purge import Plan, plan_down_to, ranking
from revoir.archive.removal.thinning import Surplus, surpluses
from revoir.home.settings import Settings, checked
from revoir.home.user import User
from revoir.model.moments import now
from revoir.model.retention.purge import Purge, parse_weights
from revoir.model.retention.thinning import Thinning, parse_thinning, refuse_ambiguous_span, thinning_for
from revoir.model.text import human_size, visits_and_crawls
from revoir.record.intake.quota import automatic_purge_size, quota_of

DELETING = ("thinning", "quota", "purge", "purge_weights")


@dataclass(slots=True)
class Preview:
    """`policies` are those that are new, or that take over pages from one that was removed."""

    policies: list[Thinning] = field(default_factory=list)
    surpluses: list[Surplus] = field(default_factory=list)
    purge: Plan | None = None
    quota: int = 0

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


def preview_of(user: User, present: Settings, changes: Mapping[str, object]) -> Preview:
    changed = replace(present, **{name: value for name, value in checked(changes).items() if name in DELETING})
    before, after = (list(map(parse_thinning, each.thinning)) for each in (present, changed))
    preview = Preview([each for each in after if each not in before])
    for policy in preview.policies:
        refuse_ambiguous_span(policy)
    may_purge = _purging(changed) not in (None, _purging(present))
    if user.archive_path.exists() and (may_purge or (after and after != before)):
        with Archive.open(user.archive_path) as archive:
            _add_thinning(preview, archive, before, after)
            if may_purge and (size := automatic_purge_size(archive, changed)) is not None:
                plan = plan_down_to(archive, ranking(archive, parse_weights(changed.purge_weights)), size)
                preview.purge, preview.quota = plan if plan.steps else None, quota_of(archive, changed) or 0
    return preview


def _purging(settings: Settings) -> tuple[str, str] | None:
    is_on = settings.purge is Purge.AUTOMATIC and settings.quota != "none"
    return (settings.quota, settings.purge_weights) if is_on else None


def _add_thinning(preview: Preview, archive: Archive, before: list[Thinning], after: list[Thinning]) -> None:
    for surplus in surpluses(archive, after if after != before else [], now()):
        if (policy := thinning_for(surplus.url, after)) and policy != thinning_for(surplus.url, before):
            preview.surpluses.append(surplus)
            if policy not in preview.policies:
                preview.policies.append(policy)
