"""`revoir wrap`: a page's items."""

import sys
from pathlib import Path

import click

from revoir.cli.options import echo_json, json_option, moment_options
from revoir.consistency.pages.sources import Pages
from revoir.consistency.wrappers import output, parse_wrapper
from revoir.home.user import User
from revoir.model.moments import END, Moment
from revoir.model.text import printable


@click.command()
@click.argument("page")
@click.argument("wrapper")
@moment_options
@json_option
@click.pass_obj
def wrap(user: User, page: str, wrapper: str, moment: Moment, as_json: bool) -> None:
    """Print the items that WRAPPER finds on PAGE, as XML. Exit 1 if there are none.

    PAGE is a file or a URL: live, or from the archive with --at. WRAPPER is a CSS selector, and may go on:

    \b
      ul.papers li {title: i; year: %year} | key($title)
      h2 | with("Members") | section() | split(br)
      a | @href | absolute()
    """
    parsed = parse_wrapper(wrapper)
    with Pages(user, moment=None if moment.until == END else moment, base=Path.cwd()) as pages:
        document = pages.load(page, even_a_wall=True)
    items = parsed.items(document)
    if as_json:
        echo_json(list(map(output.as_json, items)))
    else:
        click.echo(output.as_xml(items, document.name).encode())  # UTF-8, as it declares, in any locale.
    if not items:
        click.echo(f"revoir: the wrapper matches nothing on {printable(document.name)}.", err=True)
        sys.exit(1)
