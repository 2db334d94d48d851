"""`revoir desktop`."""

import shutil
import subprocess
from importlib import resources
from pathlib import Path

import click

from revoir.cli.first_run import introduce_on_terminal
from revoir.home.desktop_entry import entry_path, entry_text
from revoir.home.user import User
from revoir.model.errors import RevoirError
from revoir.system.environment import is_freedesktop
from revoir.system.files import write_private


@click.command()
@click.option("--default", "make_default", is_flag=True, help="Also make Revoir the default browser.")
@click.option("--remove", is_flag=True, help="Remove the entry.")
@click.pass_obj
def desktop(user: User, make_default: bool, remove: bool) -> None:
    """Add Revoir to the applications menu, where it can be chosen as the default browser."""
    if make_default and remove:
        raise click.UsageError("--default and --remove do not go together.")
    if not is_freedesktop():
        raise RevoirError("desktop entries exist only on Linux and the BSDs.")
    entry, icon = entry_path(user), user.folder / "icon.svg"
    if remove:
        click.echo(f"Removed {entry}" if entry.exists() else "There is no desktop entry to remove.", err=True)
        entry.unlink(missing_ok=True)
        icon.unlink(missing_ok=True)
        _refresh_menus(entry)
        return
    introduce_on_terminal(user)
    write_private(icon, resources.files("revoir.cli").joinpath("assets/revoir.svg").read_bytes())
    write_private(entry, entry_text(user, icon).encode())
    _refresh_menus(entry)
    click.echo(entry)
    if make_default:
        _make_default(entry)
        click.echo("Revoir is now the default browser.", err=True)
    else:
        click.echo("Revoir is in the applications menu. With --default it also becomes the default browser.", err=True)


def _refresh_menus(entry: Path) -> None:
    if program := shutil.which("update-desktop-database"):
        subprocess.run([program, entry.parent], capture_output=True, check=False)


def _make_default(entry: Path) -> None:
    otherwise = "Choose Revoir as the default browser in your desktop's settings."
    if not (program := shutil.which("xdg-settings")):
        raise RevoirError(f"xdg-settings (from xdg-utils) is not installed. {otherwise}")
    done = subprocess.run([program, "set", "default-web-browser", entry.name], capture_output=True, text=True)
    if done.returncode:
        raise RevoirError(f"xdg-settings failed: {done.stderr.strip() or f'status {done.returncode}'}\n{otherwise}")
