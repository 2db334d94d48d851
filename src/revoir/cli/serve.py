"""`revoir serve` and `revoir ca`."""

import gc
from pathlib import Path
from typing import Any

import click

from revoir.cli.stopping import until_stopped, wait_until_stopped
from revoir.home.managers import DEFAULT_PORT
from revoir.home.user import User
from revoir.proxy.authority import Authority
from revoir.proxy.server import DEFAULT_PROXY_PORT, LOOPBACK

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks a free port."
)
@click.option(
    "--proxy-port",
    type=click.IntRange(0, 65535),
    help=f"0 picks a free port.  [default: {DEFAULT_PROXY_PORT}, or 0 with --port 0]",
)
@click.option(
    "--common-port", type=click.IntRange(0, 65535), default=0, help="For the common archive.  [default: a free port]"
)
@click.option(
    "--host",
    default=LOOPBACK,
    show_default=True,
    metavar="ADDRESS",
    help="Listen on this address of the machine, for other devices. The manager then uses TLS.",
)
@click.option("--name", metavar="HOST", help="With --host: the name by which others reach this machine.")
@click.option("--certificate", type=_FILE, help="With --host: a PEM certificate to use, not one from `revoir ca`.")
@click.option("--key", type=_FILE, help="The certificate's key, if that is in another file.")
@click.pass_obj
def serve(user: User, /, **options: Any) -> None:
    """Run the manager and the recording proxy for all users, and print a link that signs a browser in as you."""
    from revoir.hosting.serving import serving  # Slow to import.

    with until_stopped(), serving(user, notify=_say, **options) as served:
        click.echo(served.link)
        password = "password that `revoir token --proxy`" if served.is_over_tls else "token that `revoir token`"
        if served.proxy:
            _say(f"The proxy is at {served.proxy}. Its login is {user.name}, with the {password} prints.")
        else:
            _say(f"{user.folder} is read-only, so there is no proxy and nothing is recorded.")
        if served.is_over_tls:
            _say(f"That one only records. The token, which also opens the past, is taken at {LOOPBACK} and over TLS.")
        if not served.is_own_archive_open:
            _say(f"{user.name}'s archive cannot be opened; the link above says why. The other users are served.")
        gc.freeze()  # Or the collector would walk the whole program again and again.
        gc.set_threshold(20_000)
        wait_until_stopped()


@click.command()
@click.pass_obj
def ca(user: User) -> None:
    """Print the path of the proxy's CA certificate. Revoir never installs it."""
    click.echo(Authority(user.home).certificate_path)


def _say(message: str) -> None:
    click.echo(message, err=True)
