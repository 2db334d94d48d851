"""`revoir forget`."""

import click

from revoir.archive.archive import Archive
from revoir.archive.removal.forget import finish_forgetting, is_forgetting
from revoir.archive.removal.forget_plan import Plan
from revoir.cli.options import given_once
from revoir.home.user import User
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.retention.forgetting import Target, parse_target
from revoir.model.text import printable
from revoir.upkeep import forgetting
from revoir.upkeep.common_archive import withdraw_forgotten

_LISTED = 20


@click.command()
@click.argument("address", required=False, metavar="[URL-OR-SITE]")
@click.option(
    "--during",
    metavar="RANGE",
    multiple=True,
    callback=given_once,
    help="Only what was seen then: 'last hour', yesterday, 2026-11, '14:00 to 15:30'.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would go, listing every page.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option(
    "--browser/--no-browser",
    default=None,
    help="Clear the recording browser's history and cache of all sites, or leave its profile alone.",
)
@click.pass_obj
def forget(user: User, address: str | None, during: str | None, dry_run: bool, yes: bool, browser: bool | None) -> None:
    """Remove a page, a site or a time range from the archive, without trace and for good.

    A bare host (example.org) is a site, with its subdomains. With a scheme or a path (example.org/) it is one URL,
    and with a star (example.org/blog/*) all below that path.
    Exits 1 if nothing matches.
    """
    with Archive.open(user.archive_path) as archive:
        resumed = not dry_run and is_forgetting(archive)
        if resumed:
            finish_forgetting(archive)
            withdraw_forgotten(user, archive)
            click.echo("An earlier forget had been interrupted. It is now finished.")
        if address is None and during is None and (resumed or browser) and not dry_run:
            return _clear_browser(user, None, browser)
        plan = forgetting.plan_for(user, archive, parse_target(address, during, archive.secrets))
        if plan and not (resumed and plan.losing_pages):
            in_browser = [] if browser is False else forgetting.what_the_browser_loses(user, plan.target)
            _describe(plan, in_browser, None if dry_run else _LISTED)
            if dry_run:
                return None
            _confirm(yes)
            forgetting.forget(user, archive, plan)
            click.echo(printable(" ".join(["Forgotten.", *forgetting.what_stays(plan)])))
        elif plan:  # The page that was just forgotten must not be taken for a component of the others.
            click.echo("Other pages hold this URL as a component. Run this again to take it out of them.")
        elif not resumed:
            _no_match(user, archive, plan, browser, scrub=yes and not dry_run)
    return _clear_browser(user, plan.target if plan or yes else None, browser)


def _no_match(user: User, archive: Archive, plan: Plan, browser: bool | None, scrub: bool) -> None:
    """A purge leaves traces that only forgetting removes, and the browser knows pages that were never recorded."""
    if scrub:
        forgetting.forget(user, archive, plan)
        _clear_browser(user, plan.target, browser)
    traces = "Any traces that a purge left are removed." if scrub else "If it was purged, --yes removes its traces."
    said = [f"nothing to forget matches {plan.target.description}.", *forgetting.what_stays(plan), traces]
    raise NotStoredError(" ".join(said))


def _describe(plan: Plan, in_browser: list[str], most: int | None) -> None:
    click.echo(printable(forgetting.summary(plan)))
    for line in forgetting.what_goes(plan) + in_browser:
        click.echo(f"  - {printable(line)}")
    urls = plan.page_urls
    for url in urls[:most]:
        click.echo(f"    {printable(url)}")
    if most and len(urls) > most:
        click.echo(f"    and {len(urls) - most:,} more, which --dry-run lists")
    for line in forgetting.what_stays(plan):
        click.echo(printable(line))


def _confirm(yes: bool) -> None:
    try:
        if yes or click.confirm("This cannot be undone. Forget it?"):
            return
    except click.Abort:
        click.echo()
        raise BadInputError("nothing was forgotten. To go ahead without being asked, add --yes.") from None
    raise click.Abort


def _clear_browser(user: User, target: Target | None, browser: bool | None) -> None:
    if browser is not False and (said := forgetting.clear_browser(user, target, of_all_sites=bool(browser))):
        click.echo(said)
