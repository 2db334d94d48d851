"""`revoir serve`."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from revoir.home.user import User
from revoir.proxy.server import DEFAULT_PROXY_PORT, LOOPBACK, Proxy
from revoir.web.server import DEFAULT_PORT, Manager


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
    "--proxy-host",
    default=LOOPBACK,
    show_default=True,
    metavar="ADDRESS",
    help="Where the proxy listens. A phone needs this machine's address on the network.",
)
@click.pass_obj
def serve(user: User, port: int, proxy_port: int | None, proxy_host: str) -> None:
    """Run the manager and the recording proxy, and print a link that signs a browser in."""
    if proxy_port is None:
        proxy_port = DEFAULT_PROXY_PORT if port else 0
    with (
        until_stopped(),
        Proxy(user, proxy_port, proxy_host, notify=_say) as proxy,
        Manager(user, port, proxy=(proxy.host, proxy.port), catch_up=proxy.catch_up) as manager,
    ):
        click.echo(manager.link())
        _say(f"The proxy is at {proxy.address}. Its login is {user.name}, with the token that `revoir token` prints.")
        wait_until_stopped()


def _say(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both end the block, and are no error."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        pass
    finally:
        signal.signal(signal.SIGTERM, previous)


def wait_until_stopped() -> None:
    click.echo("The manager is running. Ctrl-C stops it.", err=True)
    while True:
        time.sleep(1)  # Short, because a signal that lands on another thread does not end the sleep.
