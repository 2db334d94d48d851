"""`revoir purge` and `revoir thin`."""

from dataclasses import replace

import click

from revoir.archive.archive import Archive
from revoir.archive.removal import purge as purging
from revoir.archive.removal import thinning
from revoir.archive.statistics.totals import disk_bytes
from revoir.cli.deleting import confirm, show_plan, show_preview
from revoir.cli.options import echo_json, json_option, where_option
from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.model.moments import rfc3339
from revoir.model.query.filters import EVERYTHING, Filter, describe_filter
from revoir.model.retention.purge import describe_choice, parse_weights
from revoir.model.retention.thinning import parse_thinning
from revoir.model.text import counted, human_size, printable, visits_and_crawls
from revoir.model.units.sizes import parse_size
from revoir.record.intake.deleting_settings import preview_of
from revoir.record.intake.quota import plan_for_quota, quota_of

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
        is_ranking = is_for_quota and plan is None and dry_run
        is_within_quota = is_for_quota and plan is None and not dry_run
        if is_within_quota:
            _require_quota(archive, settings)
            plan = purging.plan(archive, [])
        if plan is None:
            page_ids = None if where == EVERYTHING else archive.pages.ids(where)
            candidates = purging.ranking(archive, parse_weights(settings.purge_weights), page_ids)
            plan = purging.plan(archive, candidates, target)
        choice = "the whole ranking, from its top" if is_ranking else _choice(archive, settings, where, target)
        plans, purged = [], 0
        while plan:
            plans.append(plan)
            click.echo(
                printable(f"Purging {choice}. That deletes {plan.amount if plan.steps else 'nothing'}."), err=as_json
            )
            if not as_json:
                show_plan(plan)
            if is_within_quota:
                click.echo("The archive is within its quota. To purge anyway, give --free or --where.", err=True)
            else:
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
        rows = sum(plan.overhead for plan in plans)
        echo_json({"order": order, "freed_bytes": freed, "row_bytes": rows, "exact": is_exact, "purged": purged})


def _require_quota(archive: Archive, settings: Settings) -> None:
    if quota_of(archive, settings) is None:
        raise BadInputError(
            "nothing was deleted: there is no quota. Give --free SIZE or --where EXPR, "
            "or see the ranking with --dry-run."
        )


def _choice(archive: Archive, settings: Settings, where: Filter, target: int | None) -> str:
    if where == EVERYTHING and target is None:
        return f"enough to get back within the quota of {human_size(quota_of(archive, settings) or 0)}"
    return describe_choice(None if where == EVERYTHING else describe_filter(where), target)


def _carry_out(archive: Archive, plan: purging.Plan, yes: bool) -> int:
    confirm("Delete them for good?", yes)
    before = disk_bytes(archive)
    purged = len(purging.purge(archive, plan.candidates))
    smaller = human_size(max(before - disk_bytes(archive), 0))
    click.echo(f"Purged {counted(purged, 'URL')}. The archive is {smaller} smaller.", err=True)
    if spared := len(plan.steps) - purged:
        click.echo(f"Left alone, as visited or marked since the preview: {counted(spared, 'URL')}.", err=True)
    return purged


def _summarise(plan: purging.Plan, target: int | None) -> None:
    amount = ("" if plan.is_exact else "about ") + human_size(plan.freed)
    if plan.steps:
        rest = f"about {human_size(plan.overhead)} of rows and index"
        click.echo(f"Purging {counted(len(plan.steps), 'URL')} frees {amount} of bodies and {rest}.", err=True)
    if target != 0 and (not plan.steps or plan.room < (target or 0)):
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
        "row_bytes": step.overhead,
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
    if remove and chosen.target not in (each.target for each in present):
        raise BadInputError(f"{chosen.target} is not thinned. `revoir thin` lists what is.")

    def edit(settings: Settings) -> dict[str, object]:
        others = [line for line in settings.thinning if parse_thinning(line).target != chosen.target]
        return {"thinning": others if remove else [*others, str(chosen)]}

    # A policy that is given again is previewed as if it were new, and so applied now.
    before = (
        user.settings()
        if remove
        else replace(user.settings(), thinning=tuple(str(each) for each in present if each != chosen))
    )
    preview = preview_of(user, before, edit(before))
    if preview:  # Without its own policy, a page may fall under its site's.
        show_preview(preview)
    if not remove:
        click.echo(f"Keeping '{chosen.policy}' deletes {preview.thinned} now, and more as they age.", err=True)
    if dry_run:
        return
    if preview:
        confirm("Go ahead?" if remove else f"Thin {chosen.target} from now on?", yes)
    user.edit_settings(edit)
    if not remove:
        _thin_now(user, preview.surpluses)


def _thin_now(user: User, surpluses: list[thinning.Surplus]) -> None:
    crawl_ids = {one for each in surpluses for one in each.crawl_ids}
    with Archive.open(user.archive_path) as archive:
        gone = set(thinning.thin(archive, surpluses))
    click.echo(f"Deleted {visits_and_crawls(len(gone - crawl_ids), len(gone & crawl_ids))}.", err=True)
