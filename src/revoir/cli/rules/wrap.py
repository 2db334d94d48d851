"""`revoir wrap`: a page's items."""

import sys

import click

from revoir.api.rules.wrapping import Wrapping, as_xml
from revoir.cli.options import at_options, echo_json, echo_remark, json_option, pass_topic


@click.command()
@click.argument("page")
@click.argument("wrapper")
@at_options
@json_option
@pass_topic(Wrapping)
def wrap(wrapping: Wrapping, page: str, wrapper: str, at: str | None, clock: str, as_json: bool) -> None:
    """Print the items that WRAPPER finds on PAGE, as XML. Exit 1 if there are none.

    PAGE is a file or a URL: live, or from the archive with --at. WRAPPER is a CSS selector, and may go on:

    \b
      ul.papers li {title: i; year: %year} | key($title)
      h2 | with("Members") | section() | split(br)
      a | @href | absolute()
    """
    items = wrapping.wrap(page, wrapper, at, clock)
    if as_json:
        echo_json(items)
    else:
        click.echo(as_xml(items, page).encode())  # UTF-8, as it declares, in any locale.
    if not items:
        echo_remark(f"revoir: the wrapper matches nothing on {page}.")
        sys.exit(1)
