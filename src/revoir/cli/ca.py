"""`revoir ca`."""

import click

from revoir.home.user import User
from revoir.proxy.authority import Authority


@click.command()
@click.pass_obj
def ca(user: User) -> None:
    """Print the path of the proxy's CA certificate. Revoir never installs it."""
    click.echo(Authority(user.home).certificate_path)
