"""`revoir browse`."""

import os
from pathlib import Path

import click

from revoir.cli.first_run import introduce_on_terminal
from revoir.home.instance import Instance
from revoir.home.user import User
from revoir.model.addresses.urls import absolute, typed_url
from revoir.model.errors import BrowserError
from revoir.system.environment import has_display


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--from-desktop", is_flag=True, hidden=True)
@click.pass_obj
def browse(user: User, urls: tuple[str, ...], from_desktop: bool) -> None:
    """Open the recording browser and the manager.

    If the browser is already open, the URLs open there as new tabs. Closing the browser, or Ctrl-C, stores what is
    left and exits.
    """
    addresses = [address(url) for url in urls]
    instance = Instance(user.folder)
    with instance.claim(addresses) as first:
        if not first:
            click.echo("Opened in the recording browser that is already running.", err=True)
            return
        _require_display()
        introduce_on_terminal(user)
        from revoir.cli.browsing.run import run  # Slow to import, and a link from another app should open at once.
        from revoir.cli.browsing.traces import cleared_profile, unlocked_and_traceless

        with cleared_profile(user, instance), unlocked_and_traceless(user, instance):
            run(user, instance, addresses, unattended=from_desktop)


def address(text: str) -> str:
    """A web URL, or a local file: a default browser is handed those too. They are shown but not recorded."""
    if text.lower().startswith("file:") and (url := absolute("file:///", text)):
        return url
    if os.path.isfile(text):
        return Path(text).resolve().as_uri()
    return typed_url(text)


def _require_display() -> None:
    # A browser that the user names may be a wrapper that brings its own display.
    if not (has_display() or os.environ.get("REVOIR_BROWSER")):
        raise BrowserError(
            "there is no display to open a browser on (DISPLAY and WAYLAND_DISPLAY are not set).\n"
            "Without one, `revoir save URL` records pages and `revoir serve` runs the manager."
        )
