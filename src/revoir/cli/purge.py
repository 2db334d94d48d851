"""`revoir purge` and `revoir thin`."""

import sys

import click

from revoir.archive import purge as purging
from revoir.archive import thinning
from revoir.archive.archive import Archive
from revoir.archive.statistics import disk_bytes
from revoir.cli.options import echo_json, json_option, where_option
from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.model.filters import EVERYTHING, Filter
from revoir.model.moments import local_time, now, rfc3339
from revoir.model.purge import parse_weights
from revoir.model.sizes import parse_size
from revoir.model.text import counted, human_size, printable, visits_and_crawls
from revoir.model.thinning import parse_thinning, thinning_for
from revoir.record.room import plan_for_quota, quota_of

_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would be deleted.")
_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.command()
@where_option
@click.option("--free", metavar="SIZE", help="Stop once this much is freed, such as 500MB.")
@_dry_run_option
@_yes_option
@json_option
@click.pass_obj
def purge(user: User, where: Filter, free: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Delete large, old and rarely visited pages. Pinned, tagged and noted ones always stay.

    With neither --free nor a filter, it frees enough to get back within the quota.
    """
    settings, target = user.settings(), None if free is None else parse_size(free)
    with Archive.open(user.archive_path) as archive:
        is_for_quota = where == EVERYTHING and target is None
        plan = plan_for_quota(archive, settings) if is_for_quota else None
        if is_for_quota and plan is None and not dry_run:
            _say_why_nothing_goes(archive, settings)
            target = 0
        if plan is None:
            page_ids = None if where == EVERYTHING else archive.pages.ids(where)
            candidates = purging.ranking(archive, parse_weights(settings.purge_weights), page_ids)
            plan = purging.plan(archive, candidates, target)
        plans, purged = [], 0
        while plan:
            plans.append(plan)
            if not as_json:
                _show(plan)
            _summarise(plan, target)
            if dry_run or not plan.steps:
                break
            purged += _carry_out(archive, plan, yes)
            # What rows free is an estimate: the database's pages can be left half empty.
            if plan := plan_for_quota(archive, settings) if is_for_quota else None:
                click.echo("It is still over its quota.", err=True)
    if as_json:
        order = [_as_json(step) for plan in plans for step in plan.steps]
        freed, is_exact = sum(plan.freed for plan in plans), all(plan.is_exact for plan in plans)
        echo_json({"order": order, "freed_bytes": freed, "exact": is_exact, "purged": purged})


def _say_why_nothing_goes(archive: Archive, settings: Settings) -> None:
    if quota_of(archive, settings) is None:
        raise BadInputError(
            "nothing was deleted: there is no quota. Give --free SIZE or --where EXPR, "
            "or see the ranking with --dry-run."
        )
    click.echo("The archive is within its quota. To purge anyway, give --free or --where.", err=True)


def _carry_out(archive: Archive, plan: purging.Plan, yes: bool) -> int:
    _confirm("Delete them for good?", yes)
    before = disk_bytes(archive)
    purged = len(purging.purge(archive, plan.candidates))
    smaller = human_size(max(before - disk_bytes(archive), 0))
    click.echo(f"Purged {counted(purged, 'URL')}. The archive is {smaller} smaller.", err=True)
    return purged


def _confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise BadInputError("nothing was deleted: there is no terminal to ask on. Add --yes.")
    click.confirm(question, abort=True, err=True)


def _show(plan: purging.Plan) -> None:
    if plan.steps:
        click.echo(f"{'Frees':>9} {'In all':>9} {'Size':>9} {'Visits':>6}  {'Last visit':16}  URL")
    total = 0
    for each, freed in plan.steps:
        total += freed
        sizes = " ".join(f"{human_size(size):>9}" for size in (freed, total, each.physical_size))
        url = printable(each.url) + ("" if each.is_page else " (no visit)")
        click.echo(f"{sizes} {each.visits:>6}  {local_time(each.last_visit)[:16]}  {url}")


def _summarise(plan: purging.Plan, target: int | None) -> None:
    amount = ("" if plan.is_exact else "about ") + human_size(plan.freed)
    if plan.steps:
        click.echo(f"Purging {counted(len(plan.steps), 'URL')} frees {amount} of bodies.", err=True)
    if target != 0 and (not plan.steps or plan.freed < (target or 0)):
        more = "more " if plan.steps else ""
        click.echo(f"There is nothing {more}to purge. Pinned, tagged and noted pages always stay.", err=True)


def _as_json(step: purging.Step) -> dict[str, object]:
    each = step.candidate
    return {
        "url": each.url,
        "title": each.title,
        "is_page": each.is_page,
        "physical_size": each.physical_size,
        "last_visit": rfc3339(each.last_visit),
        "visits": each.visits,
        "freed_bytes": step.freed,
    }


@click.command()
@click.argument("target", required=False, metavar="[SITE-OR-URL]")
@click.argument("policy", nargs=-1)
@click.option("--remove", is_flag=True, help="Stop thinning it.")
@_dry_run_option
@_yes_option
@click.pass_obj
def thin(user: User, target: str | None, policy: tuple[str, ...], remove: bool, dry_run: bool, yes: bool) -> None:
    """Keep fewer of the old visits to a site or URL, from now on. With none, list the policies.

    \b
    revoir thin news.example.org
    revoir thin example.org/status "all for 2 hours, every 15 min for 3 days, weekly"
    """
    present = [parse_thinning(line) for line in user.settings().thinning]
    if target is None:
        if remove:
            raise BadInputError("name the site or URL to stop thinning.")
        for each in present:
            click.echo(printable(str(each)))
        return
    chosen = parse_thinning(" ".join((target, *policy)))
    others = [each for each in present if each.target != chosen.target]
    if remove:
        if others == present:
            raise BadInputError(f"{chosen.target} is not thinned. `revoir thin` lists what is.")
        if not dry_run:
            user.change_settings(thinning=list(map(str, others)))
        return
    thinnings = [*others, chosen]
    with Archive.open(user.archive_path) as archive:
        found = thinning.surpluses(archive, [chosen], now())
        surpluses = [each for each in found if thinning_for(each.url, thinnings) == chosen]
        for surplus in surpluses:
            click.echo(f"{len(surplus.visit_ids):>6} to delete {surplus.kept:>6} to keep  {printable(surplus.url)}")
        crawl_ids = {one for each in surpluses for one in each.crawl_ids}
        visits = visits_and_crawls(sum(len(each.visit_ids) for each in surpluses), len(crawl_ids))
        click.echo(f"Keeping '{chosen.policy}' deletes {visits} now, and more as they age.", err=True)
        if not dry_run:
            _confirm(f"Thin {chosen.target} from now on?", yes)
            user.change_settings(thinning=list(map(str, thinnings)))
            gone = set(thinning.thin(archive, surpluses))
            click.echo(f"Deleted {visits_and_crawls(len(gone - crawl_ids), len(gone & crawl_ids))}.", err=True)
