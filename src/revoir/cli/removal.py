"""`revoir forget`, `purge`, `thin` and `redact`."""

from typing import TYPE_CHECKING

import click

from revoir.api.upkeep.forgetting import ForgetPlan, Forgetting, SecretsReport
from revoir.api.upkeep.retention import PurgeReport, Retention, SettingsPlan
from revoir.cli.options import (
    confirm,
    during_option,
    echo_json,
    echo_lines,
    echo_remark,
    json_option,
    pass_topic,
    where_options,
    yes_option,
)
from revoir.model.errors import BadInputError, NotStoredError, UnwritableError
from revoir.model.moments import local_time
from revoir.model.text import counted, human_size, printable, visits_and_crawls

if TYPE_CHECKING:
    from revoir.archive.removal.purge import PurgePlan

_LISTED = 20
_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would go, listing every page.")


@click.command()
@click.argument("address", required=False, metavar="[URL-OR-SITE]")
@during_option("Only what was seen then: 'last hour', yesterday, 2026-11, '14:00 to 15:30'.")
@_dry_run_option
@yes_option
@click.option(
    "--browser/--no-browser",
    default=None,
    help="Clear the recording browser's history and cache of all sites, or leave its profile alone.",
)
@pass_topic(Forgetting)
def forget(
    library: Forgetting, address: str | None, during: str | None, dry_run: bool, yes: bool, browser: bool | None
) -> None:
    """Remove a page, a site or a time range from the archive, without trace and for good.

    A bare host (example.org) is a site, with its subdomains. With a scheme or a path (example.org/) it is one URL,
    and with a star (example.org/blog/*) all below that path.
    Exits 1 if nothing matches.
    """
    if resumed := not dry_run and _finish_earlier(library, is_all=address is None and during is None):
        click.echo("An earlier forget had been interrupted. It is now finished.")
    if address is None and during is None and (resumed or browser) and not dry_run:
        return _clear_browser(library, None, browser)
    plan = library.plan_forget(address, during)
    if plan and not (resumed and plan.matches.losing_pages):
        _describe(plan, [] if browser is False else plan.goes_from_browser, None if dry_run else _LISTED)
        if dry_run:
            return None
        _confirm_forgetting(yes)
        library.forget(plan, browser=False)  # The browser comes last, since it may fail.
        click.echo(printable(" ".join(["Forgotten.", *plan.stays])))
    elif plan:  # The page that was just forgotten must not be taken for a component of the others.
        click.echo("Other pages hold this URL as a component. Run this again to take it out of them.")
    elif not resumed:
        _no_match(library, plan, browser, scrub=yes and not dry_run)
    return _clear_browser(library, plan if plan or yes else None, browser)


def _finish_earlier(library: Forgetting, is_all: bool) -> bool:
    try:
        return library.finish_forget()
    except UnwritableError:
        if is_all:
            raise
        return False  # Forgetting more may free the room, and finishes the earlier one too.


def _no_match(library: Forgetting, plan: ForgetPlan, browser: bool | None, scrub: bool) -> None:
    """A purge leaves traces that only forgetting removes, and the browser knows pages that were never recorded."""
    if scrub and (said := library.forget(plan, browser=browser)):
        click.echo(said)
    traces = "Any traces that a purge left are removed." if scrub else "If it was purged, --yes removes its traces."
    raise NotStoredError(" ".join([f"nothing to forget matches {plan.description}.", *plan.stays, traces]))


def _describe(plan: ForgetPlan, in_browser: list[str], most: int | None) -> None:
    going = [f"  - {line}" for line in plan.goes + in_browser]
    echo_lines([plan.summary, *going, *_listed(plan.urls, most, "    "), *plan.stays])


def _listed(lines: list[str], most: int | None, indent: str) -> list[str]:
    rest = [f"and {len(lines) - most:,} more, which --dry-run lists"] if most and len(lines) > most else []
    return [indent + line for line in lines[:most] + rest]


def _confirm_forgetting(yes: bool) -> None:
    try:
        if yes or click.confirm("This cannot be undone. Forget it?"):
            return
    except click.Abort:
        click.echo()
        raise BadInputError("nothing was forgotten. To go ahead without being asked, add --yes.") from None
    raise click.Abort


def _clear_browser(library: Forgetting, plan: ForgetPlan | None, browser: bool | None) -> None:
    if browser is not False and (said := library.clear_browser(plan, of_all_sites=bool(browser))):
        click.echo(said)


@click.command()
@where_options
@click.option("--free", metavar="SIZE", help="Stop once this much is freed, such as 500MB.")
@_dry_run_option
@yes_option
@json_option
@pass_topic(Retention)
def purge(library: Retention, where: str | None, free: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Delete large, old and rarely visited pages. Pinned, tagged and noted ones always stay.

    With neither --free nor a filter, it frees enough to get back within the quota.
    """
    is_within_quota = where is None and free is None and not library.quota().is_reached

    def approve(plan: "PurgePlan") -> bool:
        said = f"Purging {plan.choice}. That deletes {plan.amount if plan.steps else 'nothing'}."
        click.echo(printable(said), err=as_json)
        if not as_json:
            _show_steps(plan)
        if is_within_quota and not dry_run:
            echo_remark("The archive is within its quota. To purge anyway, give --free or --where.")
        else:
            _summarise(plan)
        if plan.steps and not dry_run:
            confirm("Delete them for good?", yes)
        return not dry_run

    if is_within_quota and dry_run:
        approve(ranking := library.plan_purge_ranking()[0])
        report = PurgeReport.of([ranking])
    else:
        report = library.purge_in_rounds(approve, where, free)
    if as_json:
        echo_json(report)


def _summarise(plan: "PurgePlan") -> None:
    amount = ("" if plan.is_exact else "about ") + human_size(plan.freed)
    if plan.steps:
        rest = f"about {human_size(plan.overhead)} of rows and index"
        click.echo(f"Purging {counted(len(plan.steps), 'URL')} frees {amount} of bodies and {rest}.", err=True)
    if plan.wanted != 0 and (not plan.steps or plan.room < (plan.wanted or 0)):
        more = "more " if plan.steps else ""
        click.echo(f"There is nothing {more}to purge. Pinned, tagged and noted pages always stay.", err=True)


def _show_steps(plan: "PurgePlan") -> None:
    if plan.steps:
        click.echo(f"{'Frees':>9} {'In all':>9} {'Size':>9} {'Visits':>6}  {'Last visit':16}  URL")
    total = 0
    for step in plan.steps:
        each, total = step.candidate, total + step.room
        sizes = " ".join(f"{human_size(size):>9}" for size in (step.room, total, each.physical_size))
        url = printable(each.url) + ("" if each.is_page else " (no visit)")
        click.echo(f"{sizes} {each.visits:>6}  {local_time(each.last_visit)[:16]}  {url}")


def show_preview(preview: SettingsPlan) -> None:
    click.echo(printable(preview.summary))
    for each in preview.surpluses:
        click.echo(f"{len(each.visit_ids):>6} to delete {each.kept:>6} to keep  {printable(each.url)}")
    if preview.purge:
        _show_steps(preview.purge)


@click.command()
@click.argument("target", required=False, metavar="[SITE-OR-URL]")
@click.argument("policy", nargs=-1)
@click.option("--remove", is_flag=True, help="Stop thinning it.")
@_dry_run_option
@yes_option
@pass_topic(Retention)
def thin(
    library: Retention, target: str | None, policy: tuple[str, ...], remove: bool, dry_run: bool, yes: bool
) -> None:
    """Keep fewer of the old visits to a site or URL, from now on. With none, list the policies.

    \b
    revoir thin news.example.org
    revoir thin example.org/status "all for 2 hours, every 15 min for 3 days, weekly"
    """
    if target is None:
        if remove:
            raise BadInputError("name the site or URL to stop thinning.")
        echo_lines(library.thinning())
        return
    plan = library.plan_thin(target, " ".join(policy), remove=remove)
    if plan.deletes:
        show_preview(plan.deletes)
    if not remove:
        echo_remark(f"Keeping '{plan.thinning.policy}' deletes {plan.deletes.thinned} now, and more as they age.")
    if dry_run:
        return
    if plan.deletes:
        confirm("Go ahead?" if remove else f"Thin {plan.thinning.target} from now on?", yes)
    gone = library.thin(plan)
    if plan.deletes or not remove:
        echo_remark(f"Deleted {visits_and_crawls(gone.visits, gone.crawls)}.")


@click.command()
@click.option("--dry-run", is_flag=True, help="Only say what would be replaced, listing every address.")
@yes_option
@json_option
@pass_topic(Forgetting)
def redact(library: Forgetting, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Find the passwords, tokens and keys that the archive holds, and replace them with stand-ins for good.

    Recording does this by itself. Run it once on an archive that an earlier Revoir made.
    """
    report = library.plan_redact()
    echo_lines(_secrets_found(report, None if dry_run else _LISTED), err=as_json)
    if report.pages and not dry_run:
        confirm("This cannot be undone. Replace them?", yes)
        report = library.redact(report)
        click.echo("Replaced. Backups and earlier exports still hold them.", err=as_json)
    elif not dry_run:
        library.finish_forget()  # An interrupted run may have left only the scrubbing.
    if as_json:
        echo_json(report.pages)


def _secrets_found(report: SecretsReport, most: int | None) -> list[str]:
    lines = ["Revoir finds no secret in the archive."]
    if report.pages:
        places, addresses = counted(report.places, "place"), counted(len(report.pages), "URL")
        lines = [f"Redacting replaces the secrets in {places}, under {addresses}, with stand-ins. All else stays."]
        lines += _listed([f"{page.url}: {', '.join(map(str, page.secrets))}" for page in report.pages], most, "  ")
        if report.has_damaged_copy:
            lines.append("It also deletes the damaged file that a repair kept, which may hold them too.")
    if report.unreadable:
        lines.append(f"Damage kept {counted(report.unreadable, 'part')} from being read. Run `revoir verify`.")
    return lines
