"""`revoir config`, `exclude`, `pause`, `resume` and `token`."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict

import click

from revoir.cli.options import echo_json, json_option
from revoir.home.proxy_password import proxy_password
from revoir.home.settings import NAMES, Settings, excluding, no_longer_excluding
from revoir.home.user import User
from revoir.model.addresses.scopes import Scope, parse_scope, typed_site
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError


@click.command()
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--yes", "-y", is_flag=True, help="Do not ask before saving a setting that deletes.")
@json_option
@click.pass_obj
def config(user: User, name: str | None, value: str | None, yes: bool, as_json: bool) -> None:
    """Show the settings, show one, or set one.

    \b
    revoir config paused true
    revoir config media_limits.example.org "500 MB"
    """
    settings = asdict(user.settings())
    settings["excluded"] = list(map(str, user.settings().exclusions))
    if name is None:
        if as_json:
            echo_json(settings)
        else:
            click.echo("\n".join(f"{key} = {json.dumps(setting)}" for key, setting in settings.items()))
        return
    setting, _, site = name.partition(".")
    setting = setting.lower().replace("-", "_")
    if setting not in NAMES or (site and not isinstance(settings[setting], dict)):
        raise BadInputError(f"there is no setting {name!r}. The settings are {', '.join(NAMES)}.")
    if value is None:
        echo_json(settings[setting].get(typed_site(site)) if site else settings[setting])
        return
    # Slow to import, and `pause` should be quick.
    from revoir.cli.deleting import confirm, show_preview
    from revoir.record.intake.deleting_settings import preview_of
    from revoir.record.intake.person import edit_settings

    def edit(present: Settings) -> dict[str, object]:
        return {setting: getattr(present, setting) | {typed_site(site): value} if site else value}

    if preview := preview_of(user, user.settings(), edit(user.settings())):
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            show_preview(preview)
        if preview.deletes_now or sys.stdin.isatty():
            confirm("Save it? What it deletes is gone for good.", yes)
    edit_settings(user, edit)


@click.command()
@click.argument("sites", nargs=-1, metavar="[SITE]...")
@click.option("--remove", is_flag=True, help="Record these again.")
@click.pass_obj
def exclude(user: User, sites: tuple[str, ...], remove: bool) -> None:
    """Never record these sites, ports or paths. With none, list the excluded ones.

    \b
    revoir exclude bank.example           # with its subdomains
    revoir exclude localhost:8080         # that port
    revoir exclude example.org/r/secret   # that path, and all below it
    """
    scopes = [parse_scope(site) for site in sites]
    if not scopes:
        click.echo("\n".join(sorted(map(str, user.settings().exclusions))))
        return
    user.edit_settings(lambda settings: (no_longer_excluding if remove else excluding)(settings, scopes))
    for scope in scopes:
        click.echo(_recording_again(user.settings(), scope) if remove else _not_recording(scope), err=True)


def _not_recording(scope: Scope) -> str:
    rest = "" if scope.is_whole_host else f" For all of the site, exclude {Scope(scope.site)}."
    return f"Not recording {scope.description} from now on.{rest}"


def _recording_again(settings: Settings, scope: Scope) -> str:
    if wider := next((other for other in settings.exclusions if other.covers(typed_url(str(scope)))), None):
        return f"{scope} is off the list, but is still not recorded, because {wider} is on it."
    return f"Recording {scope} again."


@click.command()
@click.pass_obj
def pause(user: User) -> None:
    """Stop recording, at once and until `revoir resume`."""
    user.change_settings(paused=True)
    click.echo("Recording is paused. `revoir resume` starts it again.", err=True)


@click.command()
@click.pass_obj
def resume(user: User) -> None:
    """Start recording again."""
    user.change_settings(paused=False)
    click.echo("Recording.", err=True)


@click.command()
@click.option("--replace", is_flag=True, help="Make a new one. The old one, and all that it signed in, stops working.")
@click.option("--proxy", is_flag=True, help="Print the proxy password for other devices, which opens nothing stored.")
@click.pass_obj
def token(user: User, replace: bool, proxy: bool) -> None:
    """Print the token that opens this user's archive."""
    if replace:
        user.replace_token()
    click.echo(proxy_password(user.token()) if proxy else user.token())
