"""`revoir open`."""

import os
import sys
import threading
import webbrowser

import click

from revoir.archive.archive import Archive
from revoir.cli.options import moment_options
from revoir.cli.serve import until_stopped, wait_until_stopped
from revoir.home.user import User
from revoir.model.moments import Moment
from revoir.model.urls import typed_url
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver
from revoir.web import addresses
from revoir.web.server import Manager
from revoir.web.sign_in import running_link


@click.command("open")
@click.argument("url", required=False)
@moment_options
@click.pass_obj
def open_page(user: User, url: str | None, moment: Moment) -> None:
    """Show a stored page in the viewer; with no URL, the list of pages."""
    path = "/" if url is None else _viewer_address(user, typed_url(url), moment)
    if link := running_link(user, path):
        _show(link)
        return
    with until_stopped(), Manager(user, port=0) as manager:
        # A browser that was not yet running may keep its caller waiting until it closes.
        threading.Thread(target=_show, args=(manager.link(path, once=_has_display()),), daemon=True).start()
        wait_until_stopped()


def _viewer_address(user: User, url: str, moment: Moment) -> str:
    with Archive.open(user.archive_path) as archive:
        resolver = Resolver(archive)
        visit = required_page(resolver, url, moment)
        rendering, last = resolver.rendering(visit, moment), resolver.rendering(visit)
    return addresses.visit(visit.id, rendering.id if rendering and rendering != last else None)


def _show(link: str) -> None:
    if not (_has_display() and webbrowser.open(link)):
        click.echo(link)


def _has_display() -> bool:
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
