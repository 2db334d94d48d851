"""Forgetting as the user meets it: saying what will go, and removing it from the archive and the files around it."""

from revoir.archive.archive import Archive
from revoir.archive.forget import begin_forgetting, discard_half_written, finish_forgetting
from revoir.archive.forget_plan import Plan, plan_forgetting
from revoir.home.browsing_data import clear_browsing_data
from revoir.home.error_log import ErrorLog
from revoir.home.mode import Modes
from revoir.home.status import is_recorder_running
from revoir.home.user import User
from revoir.model.forgetting import Target
from revoir.model.moments import Moment, now
from revoir.model.snapshot import Snapshot, named
from revoir.model.text import counted, visits_and_crawls
from revoir.record.common import count_copies, withdraw_forgotten

BROWSER_OFFER = (
    "The recording browser has a history and cache of its own. They can only be cleared whole, for all sites and all "
    "time. Sign-ins, bookmarks and what sites have stored stay."
)


def plan_for(user: User, archive: Archive, target: Target) -> Plan:
    """A page that was purged can live on in the common archive."""
    plan = plan_forgetting(archive, target)
    if not plan:
        plan.common_copies = count_copies(user, archive, target)
    return plan


def what_goes(plan: Plan) -> list[str]:
    target = plan.target
    visits = visits_and_crawls(len(plan.visit_ids) - plan.crawls, plan.crawls)
    lines = [
        (plan.visit_ids, f"{visits}, with all that was recorded for them alone"),
        (plan.whole_pages, f"{counted(len(plan.whole_pages), 'page')} entirely"),
        (plan.annotated, f"the notes, tags and pins of {counted(plan.annotated, 'page')}"),
        (plan.partial_pages, f"some of the visits to {counted(len(plan.partial_pages), 'page')}"),
        (plan.exchange_ids, f"{counted(len(plan.exchange_ids), 'stored exchange')} outside these visits"),
        (plan.losing_pages, f"a component of {counted(len(plan.losing_pages), 'other page')}, which will lack it"),
        (plan.common_copies, f"your copies of {counted(plan.common_copies, 'purged visit')} in the common archive"),
        (not plan, "no stored page, since none matches; only the traces of any that was purged"),
        *((True, f"the saved filter “{name}”") for name in plan.saved_filters),
    ]
    if target.is_timed:
        last = f"only what began from {named(Moment(target.until, target.since))}"
    else:
        last = "any redirects that led there, and headers that name it"
    return [*(line for applies, line in lines if applies), last]


def what_stays(plan: Plan) -> str | None:
    if not plan.needed_exchanges:
        return None
    return f"Kept, because other pages need them: {counted(plan.needed_exchanges, 'matching exchange')}."


def forget(user: User, archive: Archive, plan: Plan) -> None:
    begin_forgetting(archive, plan)
    ErrorLog(user).clear()
    modes, visit_ids = Modes(user), set(plan.visit_ids)
    for address, stay in modes.all().items():
        if stay.snapshot.visit_id in visit_ids:
            modes.enter(address, Snapshot(stay.snapshot.moment))
    checked = now()
    if not is_recorder_running(user):
        discard_half_written(archive, checked)
    finish_forgetting(archive)
    withdraw_forgotten(user, archive)


def clear_browser(user: User) -> str:
    """Returns what to tell the user."""
    if clear_browsing_data(user):
        return "The recording browser's history and cache are cleared."
    return "The recording browser is open. Its history and cache will be cleared when you close it."
