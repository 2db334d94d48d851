"""`revoir serve`."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from revoir.home.user import User
from revoir.web.server import DEFAULT_PORT, Manager


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks a free port."
)
@click.pass_obj
def serve(user: User, port: int) -> None:
    """Run the manager, and print a link that signs a browser in."""
    with until_stopped(), Manager(user, port) as manager:
        click.echo(manager.link())
        wait_until_stopped()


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
