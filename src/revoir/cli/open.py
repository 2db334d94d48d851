"""`revoir open`."""

import asyncio
import threading
import webbrowser
from urllib.parse import urlencode

import click

from revoir.archive.archive import Archive
from revoir.archive.crypto.encryption import unlock
from revoir.cli.options import addressed, moment_options
from revoir.cli.stopping import until_stopped, wait_until_stopped
from revoir.home.user import User
from revoir.model.addresses.commands import Verb, parse_command
from revoir.model.errors import BadInputError
from revoir.model.moments import Clock, Moment, exact_stamp, local_time, now
from revoir.model.stored import StoredVisit
from revoir.model.text import printable
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver
from revoir.replay.window.answers import WindowGap
from revoir.replay.window.window import replay_window
from revoir.system.environment import has_display
from revoir.web import addresses
from revoir.web.guard.sign_in import running_link


@click.command("open")
@click.argument("url", required=False)
@moment_options
@click.option("--interactive", is_flag=True, help="Run the page with its scripts, in a window with no network.")
@click.pass_obj
def open_page(user: User, url: str | None, moment: Moment, interactive: bool) -> None:
    """Show a stored page in the viewer or the replay window; with no URL, the list of pages."""
    if interactive:
        _replay(user, url, moment)
        return
    path = "/" if url is None else _viewer_address(user, url, moment)
    if link := running_link(user, path):
        _show(link)
        return
    unlock(user.archive_path)  # The manager's thread cannot ask.
    from revoir.web.server import Manager  # Slow to import.

    with until_stopped(), Manager(user, port=0) as manager:
        # A browser that was not yet running may keep its caller waiting until it closes.
        threading.Thread(target=_show, args=(manager.link(path, once=has_display()),), daemon=True).start()
        wait_until_stopped()


def _replay(user: User, url: str | None, moment: Moment) -> None:
    if url is None:
        raise BadInputError("--interactive needs the URL of a stored page.")
    with until_stopped(), Archive.open(user.archive_path) as archive:
        url, moment = addressed(archive, url, moment)
        visit = required_page(Resolver(archive), url, moment)
        is_past = moment.clock is Clock.SEEN and moment.until <= now()
        asyncio.run(_keep_window(user, archive, visit, moment if is_past else None))


async def _keep_window(user: User, archive: Archive, visit: StoredVisit, moment: Moment | None) -> None:
    def tell(gap: WindowGap) -> None:
        click.echo(printable(f"{gap.label}: {gap.url[:300]} {gap.cause[:300]}"), err=True)

    async with replay_window(user, Resolver(archive), [visit], moment, tell) as window:
        click.echo(f"Replaying the visit of {local_time(visit.started)}. Close the window to stop.", err=True)
        await window.browser.wait_closed()


def _viewer_address(user: User, url: str, moment: Moment) -> str:
    if (command := parse_command(url)) and command.verb in (Verb.INDEX, Verb.SEARCH):
        return f"/go?{urlencode({'address': url})}"
    with Archive.open(user.archive_path) as archive:
        url, moment = addressed(archive, url, moment)
        visit = required_page(Resolver(archive), url, moment)
    is_past = moment.clock is Clock.SEEN and moment.until <= now()
    names_state = is_past and not (command and command.verb is Verb.FIRST)
    return addresses.visit(visit.id) + (f"?at={exact_stamp(moment.until)}" if names_state else "")


def _show(link: str) -> None:
    if not (has_display() and webbrowser.open(link)):
        click.echo(link)
