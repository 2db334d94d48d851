"""`revoir status`."""

import click

from revoir.archive.archive import Archive
from revoir.cli.options import echo_json, json_option
from revoir.home.error_log import ErrorLog
from revoir.home.user import User
from revoir.model.moments import human_time
from revoir.model.text import counted, human_size, printable
from revoir.record.status import current_status


@click.command()
@click.option("--clear-errors", is_flag=True, help="Empty the list of recent errors first.")
@json_option
@click.pass_obj
def status(user: User, clear_errors: bool, as_json: bool) -> None:
    """Show whether pages are being recorded, the proxy's mode, the space used and recent errors."""
    if clear_errors:
        ErrorLog(user).clear()
    with Archive.open(user.archive_path) as archive:
        found = current_status(user, archive)
    if as_json:
        echo_json(found.as_json())
        return
    lines = [
        found.label + (f": {found.problem}" if found.problem else ""),
        f"Proxy: {found.mode}",
        *(f"Proxy for {address}: {moment}" for address, moment in found.other_devices.items()),
        f"Space used: {human_size(found.disk_bytes)}",
        f"Recent errors: {len(found.errors) or 'none'}",
        *(f"  {human_time(each.last)}, {counted(each.times, 'time')}: {each.message}" for each in found.errors),
    ]
    click.echo("\n".join(map(printable, lines)))
