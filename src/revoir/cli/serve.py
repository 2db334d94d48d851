"""`revoir serve`."""

import gc
from pathlib import Path

import click

from revoir.cli.stopping import until_stopped, wait_until_stopped
from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.proxy.server import DEFAULT_PROXY_PORT, LOOPBACK, Proxy
from revoir.web.guard.exposure import Exposure
from revoir.web.guard.sign_in import DEFAULT_PORT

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
def serve(
    user: User,
    *,
    port: int,
    proxy_port: int | None,
    common_port: int,
    host: str,
    name: str | None,
    certificate: Path | None,
    key: Path | None,
) -> None:
    """Run the manager and the recording proxy for all users, and print a link that signs a browser in as you."""
    from revoir.web.server import Manager  # Slow to import.

    if key and not certificate:
        raise BadInputError("--key needs --certificate.")
    if host == LOOPBACK and (name or certificate):
        raise BadInputError("--name and --certificate need --host.")
    exposure = Exposure() if host == LOOPBACK else Exposure.over_tls(user.home, host, name, certificate, key)
    if user.is_read_only:
        with until_stopped(), Manager(user, port, exposure=exposure) as manager:
            click.echo(manager.link())
            _say(f"{user.folder} is read-only, so there is no proxy and nothing is recorded.")
            wait_until_stopped()
        return
    if proxy_port is None:
        proxy_port = DEFAULT_PROXY_PORT if port else 0
    with (
        until_stopped(),
        Proxy(user, proxy_port, exposure.address, everyone=True, notify=_say, tls=exposure.current_tls) as proxy,
        Manager(
            user,
            port,
            proxy=(proxy.host, proxy.port),
            catch_up=proxy.catch_up,
            everyone=True,
            common_port=common_port,
            exposure=exposure,
        ) as manager,
    ):
        click.echo(manager.link())
        password = "password that `revoir token --proxy`" if exposure.current_tls else "token that `revoir token`"
        _say(f"The proxy is at {proxy.address}. Its login is {user.name}, with the {password} prints.")
        if exposure.current_tls:
            _say(f"That one only records. The token, which also opens the past, is taken at {LOOPBACK} and over TLS.")
        if not proxy.accounts.held(user.name):
            _say(f"{user.name}'s archive cannot be opened; the link above says why. The other users are served.")
        gc.freeze()  # Or the collector would walk the whole program, again and again, during a burst.
        gc.set_threshold(20_000)
        wait_until_stopped()


def _say(message: str) -> None:
    click.echo(message, err=True)
