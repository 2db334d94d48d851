"""`revoir status`, `config`, `exclude`, `pause`, `resume` and `token`."""

import json
import sys
from contextlib import redirect_stdout

import click

from revoir.api.upkeep.settings import Configuring
from revoir.api.upkeep.status import Monitoring
from revoir.cli.options import confirm, echo_json, echo_lines, echo_result, json_option, pass_topic
from revoir.model.moments import human_time
from revoir.model.text import counted, human_size


@click.command()
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--yes", "-y", is_flag=True, help="Do not ask before saving a setting that deletes.")
@json_option
@pass_topic(Configuring)
def config(library: Configuring, name: str | None, value: str | None, yes: bool, as_json: bool) -> None:
    """Show the settings, show one, or set one.

    \b
    revoir config paused true
    revoir config media_limits.example.org "500 MB"
    """
    if name is None and not as_json:
        click.echo("\n".join(f"{key} = {json.dumps(setting)}" for key, setting in library.config().items()))
        return
    if name is None or value is None:
        echo_json(library.config(name))
        return
    # Slow to import, and `pause` should be quick.
    from revoir.api.upkeep.retention import Retention
    from revoir.cli.removal import show_preview

    edit = library.config_changes(name, value)
    with Retention(library.user) as retention:
        plan = retention.plan_settings(edit(library.user.settings()))
    if plan:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            show_preview(plan)
        if plan.deletes_now or sys.stdin.isatty():
            confirm("Save it? What it deletes is gone for good.", yes)
    library.change_settings(edit)


@click.command()
@click.argument("sites", nargs=-1, metavar="[SITE]...")
@click.option("--remove", is_flag=True, help="Record these again.")
@pass_topic(Configuring)
def exclude(library: Configuring, sites: tuple[str, ...], remove: bool) -> None:
    """Never record these sites, ports or paths. With none, list the excluded ones.

    \b
    revoir exclude bank.example           # with its subdomains
    revoir exclude localhost:8080         # that port
    revoir exclude example.org/r/secret   # that path, and all below it
    """
    if not sites:
        click.echo("\n".join(library.exclusions()))
        return
    echo_lines(library.exclude(sites, remove=remove), err=True)


@click.command()
@pass_topic(Configuring)
def pause(library: Configuring) -> None:
    """Stop recording, at once and until `revoir resume`."""
    library.pause()
    click.echo("Recording is paused. `revoir resume` starts it again.", err=True)


@click.command()
@pass_topic(Configuring)
def resume(library: Configuring) -> None:
    """Start recording again."""
    library.resume()
    click.echo("Recording is no longer paused.", err=True)


@click.command()
@click.option("--replace", is_flag=True, help="Make a new one. The old one, and all that it signed in, stops working.")
@click.option("--proxy", is_flag=True, help="Print the proxy password for other devices, which opens nothing stored.")
@click.option("--read-only", is_flag=True, help="Print a token for programs, which reads all and can change nothing.")
@pass_topic(Configuring)
def token(library: Configuring, replace: bool, proxy: bool, read_only: bool) -> None:
    """Print the token that opens this user's archive."""
    click.echo(library.token(replace=replace, proxy=proxy, read_only=read_only))


@click.command()
@click.option("--clear-errors", is_flag=True, help="Empty the list of recent errors first.")
@json_option
@pass_topic(Monitoring)
def status(library: Monitoring, clear_errors: bool, as_json: bool) -> None:
    """Show whether pages are being recorded, the proxy's mode, the space used and recent errors."""
    if clear_errors:
        library.clear_errors()
    found, modes = library.status(), library.proxy_modes()
    lines = [
        found.label + (f": {found.problem}" if found.problem else ""),
        *(f"Extension: {sentence}" for sentence in found.extension.sentences if found.extension.installed),
        f"Proxy: {modes.this_computer}",
        *(f"Proxy for {address}: {moment}" for address, moment in modes.other_devices.items()),
        f"Space used: {human_size(found.disk_bytes)}",
        f"Recent errors: {len(found.errors) or 'none'}",
        *(f"  {human_time(each.last)}, {counted(each.times, 'time')}: {each.message}" for each in found.errors),
    ]
    echo_result(found, lines, as_json)
