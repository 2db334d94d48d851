"""`revoir config`, `exclude`, `pause`, `resume` and `token`."""

import json
from dataclasses import asdict

import click

from revoir.cli.options import echo_json, json_option
from revoir.home.settings import NAMES, typed_site
from revoir.home.user import User
from revoir.model.errors import BadInputError


@click.command()
@click.argument("name", required=False)
@click.argument("value", required=False)
@json_option
@click.pass_obj
def config(user: User, name: str | None, value: str | None, as_json: bool) -> None:
    """Show the settings, show one, or set one.

    \b
    revoir config paused true
    revoir config media_limits.example.org "500 MB"
    """
    settings = asdict(user.settings())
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
    else:
        from revoir.record.person import change_settings  # Slow to import, and `pause` should be quick.

        change_settings(user, {setting: settings[setting] | {typed_site(site): value} if site else value})


@click.command()
@click.argument("sites", nargs=-1, metavar="[SITE]...")
@click.option("--remove", is_flag=True, help="Record these sites again.")
@click.pass_obj
def exclude(user: User, sites: tuple[str, ...], remove: bool) -> None:
    """Never record these sites or their subdomains. With no site, list the excluded ones."""
    excluded = user.settings().excluded
    named = [typed_site(site) for site in sites]
    if not named:
        click.echo("\n".join(sorted(excluded)))
    elif not remove:
        user.change_settings(excluded=(*excluded, *named))
        click.echo(f"Not recording {', '.join(named)} from now on.", err=True)
    elif unknown := [site for site in named if site not in excluded]:
        raise BadInputError(f"{', '.join(unknown)} is not on the list. `revoir exclude` shows it.")
    else:
        user.change_settings(excluded=[site for site in excluded if site not in named])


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
@click.pass_obj
def token(user: User, replace: bool) -> None:
    """Print the token that opens this user's archive."""
    if replace:
        user.replace_token()
    click.echo(user.token())
