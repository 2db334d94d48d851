"""`revoir extension`: setting up the extension for the user's own browser."""

from pathlib import Path
from subprocess import DEVNULL

import click

from revoir.cli.hosting import introduce
from revoir.cli.options import echo_lines, echo_remark, pass_topic
from revoir.hosting.extension.folder import BrowserFamily
from revoir.hosting.extension.installing import ExtensionSetup
from revoir.system.child import python_command
from revoir.system.environment import has_display
from revoir.system.processes import start_apart

_FAMILIES = [family.value for family in BrowserFamily]
_FAMILY = click.Choice(_FAMILIES, case_sensitive=False)


@click.group()
def extension() -> None:
    """Record in the Firefox, Chrome, Chromium, Edge or Brave that you already use."""


@extension.command()
@click.option(
    "--profile",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Also register with the Chromium browser that has this user-data folder.",
)
@pass_topic(ExtensionSetup)
def install(setup: ExtensionSetup, profile: Path | None) -> None:
    """Let the extension record in your browsers, and show the steps that add it to each.

    It records into the home and for the user that this command is run with.
    """
    setup.plan_install_extension(profile)  # Nobody is asked anything if there is no browser.
    introduce(setup.user, is_for_extension=True)
    installed = setup.install_extension(profile)
    for browser, steps in installed.steps.items():
        echo_lines([f"In {browser}:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1)), ""])
    echo_remark(f"This page has the same steps, and turns green when a browser connects: {installed.page.as_uri()}")
    if has_display():  # Apart, since a browser that was not yet running may keep its caller waiting.
        start_apart(
            python_command("webbrowser", installed.page.as_uri()), stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL
        )


@extension.command()
@pass_topic(ExtensionSetup)
def remove(setup: ExtensionSetup) -> None:
    """Stop the extension from recording, at once. Nothing that is stored is deleted."""
    done = "The extension no longer records. Remove it on each browser's page of extensions too."
    click.echo(done if setup.remove_extension() else "It was not installed.")


@extension.command()
@click.argument("browser", type=_FAMILY)
@pass_topic(ExtensionSetup)
def path(setup: ExtensionSetup, browser: str) -> None:
    """Print the folder of the unpacked extension, ready to load. Chromium, Edge and Brave take Chrome's."""
    click.echo(setup.extension_path(browser))


@extension.command()
@click.argument("browser", type=_FAMILY, required=False)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Write into this folder.")
@pass_topic(ExtensionSetup)
def pack(setup: ExtensionSetup, browser: str | None, out: Path | None) -> None:
    """Write the file that each browser's store takes, and print its path."""
    for each in [browser] if browser else _FAMILIES:
        click.echo(setup.pack_extension(each, out))
