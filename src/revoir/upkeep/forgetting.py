"""Forgetting as the user meets it: saying what will go, and removing it from the archive and the files around it."""

from revoir.archive.archive import Archive
from revoir.archive.check import damaged_copies
from revoir.archive.removal.forget import begin_forgetting, discard_half_written, finish_forgetting
from revoir.archive.removal.forget_plan import Plan, plan_forgetting
from revoir.home.error_log import ErrorLog
from revoir.home.mode import Modes
from revoir.home.profile.browsing_data import clear_browsing_data, forget_in_profile
from revoir.home.user import User
from revoir.model.moments import now
from revoir.model.retention.forgetting import Target
from revoir.model.snapshot import Snapshot
from revoir.model.text import counted, visits_and_crawls
from revoir.protocol.control import user_status
from revoir.upkeep.common_archive import count_copies, withdraw_forgotten


def plan_for(user: User, archive: Archive, target: Target) -> Plan:
    """A page that was purged can live on in the common archive."""
    plan = plan_forgetting(archive, target)
    plan.damaged_copies = list(map(str, damaged_copies.kept(archive.database.path)))
    if not plan:
        plan.common_copies = count_copies(user, archive, target)
    return plan


def summary(plan: Plan) -> str:
    """What was understood, and how much will go."""
    visits = visits_and_crawls(len(plan.visit_ids) - plan.crawls, plan.crawls)
    amounts = [
        (plan.visit_ids, f"{visits} to {counted(len(plan.whole_pages + plan.partial_pages), 'page')}"),
        (plan.open_visits, f"what was shown then in {counted(len(plan.open_visits), 'tab')} already open"),
        (plan.exchange_ids, counted(len(plan.exchange_ids), "other stored exchange")),
        (plan.saved_filters, counted(len(plan.saved_filters), "saved filter")),
        (plan.common_copies, f"{counted(plan.common_copies, 'visit')} in the common archive"),
    ]
    amount = ", and ".join(text for applies, text in amounts if applies)
    return f"To be forgotten: {plan.target.description}. This deletes {amount or 'no stored page'}."


def what_goes(plan: Plan) -> list[str]:
    visits = visits_and_crawls(len(plan.visit_ids) - plan.crawls, plan.crawls)
    lines = [
        (plan.visit_ids, f"{visits}, with all that was recorded for them alone"),
        (plan.whole_pages, f"{counted(len(plan.whole_pages), 'page')} entirely"),
        (plan.annotated, f"the notes, tags and pins of {counted(plan.annotated, 'page')}"),
        (plan.partial_pages, f"some of the visits to {counted(len(plan.partial_pages), 'page')}"),
        (
            plan.open_visits,
            f"what {counted(len(plan.open_visits), 'tab')} opened earlier showed and loaded in that time "
            f"({counted(plan.states, 'state')}); text and pictures first shown then also go from later states",
        ),
        (plan.exchange_ids, f"{counted(len(plan.exchange_ids), 'stored exchange')} outside these visits"),
        (plan.losing_pages, f"a component of {counted(len(plan.losing_pages), 'other page')}, which will lack it"),
        (plan.common_copies, f"your copies of {counted(plan.common_copies, 'purged visit')} in the common archive"),
        (not plan, "the traces of any matching page that was purged"),
        *((True, f"the saved filter “{name}”") for name in plan.saved_filters),
        *((True, f"all of {file}, the damaged file that a salvage kept") for file in plan.damaged_copies),
        (not plan.target.is_timed, "any redirects that led there, and headers that name it"),
    ]
    return [line for applies, line in lines if applies]


def what_stays(plan: Plan) -> list[str]:
    site, others = plan.target.wider_site, counted(plan.other_pages, "other page")
    lines = [
        (plan.other_pages, f"The archive still holds {others} of this site. Forget {site} to remove the whole site."),
        (
            plan.needed_exchanges,
            f"Kept, because other pages need them: {counted(plan.needed_exchanges, 'matching exchange')}.",
        ),
    ]
    return [line for applies, line in lines if applies]


def what_the_browser_loses(user: User, target: Target) -> list[str]:
    if not any(user.profile_path.iterdir()):
        return []
    if target.site and not target.is_timed:
        return ["the recording browser's history, cache, cookies and storage of this site, which signs you out of it"]
    return ["the recording browser's history and cache of it"]


def forget(user: User, archive: Archive, plan: Plan) -> None:
    begin_forgetting(archive, plan)
    ErrorLog(user).clear()
    modes, visit_ids = Modes(user), set(plan.visit_ids)
    for address, stay in modes.all().items():
        if stay.snapshot.visit_id in visit_ids:
            modes.enter(address, Snapshot(stay.snapshot.moment))
    checked = now()
    if not user_status(user).sources:
        discard_half_written(archive, checked)
    finish_forgetting(archive)
    withdraw_forgotten(user, archive)


def clear_browser(user: User, target: Target | None, *, of_all_sites: bool) -> str:
    """Call it last, since it may fail. Returns what to tell the user, if anything."""
    is_done = forget_in_profile(user, target) if target else True
    if of_all_sites and clear_browsing_data(user):
        return "The recording browser's history and cache are cleared."
    if of_all_sites:
        return "The recording browser is open. Its history and cache will be cleared when you close it."
    return "" if is_done else "The recording browser is open. Its own traces of this will go when you close it."
