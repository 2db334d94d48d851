"""`revoir rules add`, `folder`, `list`, `remove` and `watch`."""

from pathlib import Path
from typing import Any

import click

from revoir.api.base import as_json
from revoir.api.rules.files import RuleFiles
from revoir.api.rules.watching import RuleWatching
from revoir.cli.options import echo_json, echo_lines, json_option, pass_topic
from revoir.cli.rules import file_option, rule_arguments
from revoir.model.errors import BadInputError
from revoir.model.text import printable


@click.command()
@rule_arguments
@click.option("--name", help="The rule's name.  [default: made from the pages' names]")
@click.option("--fix", is_flag=True, help="Let the rule add missing items to the referenced file by itself.")
@click.option("--every", metavar="DURATION", help="How often it is checked while it is watched, such as 6h.")
@file_option
@pass_topic(RuleFiles)
def add(files: RuleFiles, /, **options: Any) -> None:
    """Keep a rule: every item on DEP is among the items on REF. Quote a pattern such as 'people/*.html'."""
    name, path = files.add_rule(**options)
    click.echo(printable(f"Added {name} to {path}."))


@click.command()
@click.argument("url", required=False)
@click.argument("source", required=False, metavar="[FOLDER]")
@click.option("--remove", "removes", is_flag=True, help="Take back what was said of URL.")
@file_option
@pass_topic(RuleFiles)
def folder(files: RuleFiles, file: Path | None, url: str | None, source: str | None, removes: bool) -> None:
    """Say that the site at URL is published from FOLDER, so that its rules can be fixed. Lists the folders."""
    if url is not None or removes:
        if url is None or removes == (source is not None):
            raise BadInputError("give a site's URL, and either its folder or --remove.")
        files.set_site_folder(url, source, file)
    echo_lines(f"{site.url}  {site.path}" for site in files.site_folders(file))


@click.command("list")
@file_option
@json_option
@pass_topic(RuleFiles)
def list_rules(files: RuleFiles, file: Path | None, as_json: bool) -> None:
    """List the rules. Without --file, also those that read only the archive."""
    if as_json:
        echo_json(files.rules(file))
        return
    for rule in files.rules(file):
        lines = [rule.name + (" (only from the archive)" if rule.archive_only else " (fixes itself)" * rule.fix)]
        lines.append(f"  each of  {rule.dependent.page}  {rule.dependent.wrapper}")
        lines.append(f"  is in    {rule.referenced.page}  {rule.referenced.wrapper}")
        lines += [f"  except   {text}" for text in rule.exceptions]
        for pair in rule.same:
            lines += [f"  same     {pair.dependent}", f"    as     {pair.referenced}"]
        echo_lines(lines)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--yes", is_flag=True, help="Do not ask.")
@file_option
@pass_topic(RuleFiles)
def remove(files: RuleFiles, file: Path | None, names: tuple[str, ...], yes: bool) -> None:
    """Remove rules. Asks first."""
    listed = printable(", ".join(files.remove_rules(names, file, dry_run=True)))
    if not yes:
        click.confirm(f"Remove {listed}?", abort=True, err=True)
    files.remove_rules(names, file)
    click.echo(f"Removed {listed}.")


@click.command()
@click.argument("files", nargs=-1, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--stop", is_flag=True, help="Stop watching FILES. With no FILES, stop watching any rule.")
@click.option("--every", metavar="DURATION", help="How often rules are checked, such as 30m.  [at first: 1h]")
@click.option("--webhook", metavar="URL", help="Post alerts here, as JSON. '' turns it off.")
@click.option("--email", metavar="ADDRESS", help="Send alerts to this address. '' turns it off.")
@click.option("--sender", metavar="ADDRESS", help="Send them from this address.  [default: --email]")
@click.option("--smtp", metavar="URL", help="smtps://HOST[:PORT] for TLS, or smtp://HOST[:PORT] for STARTTLS.")
@click.option("--login", metavar="NAME", help="Your name on the SMTP server.")
@click.option("--password", is_flag=True, help="Ask for the SMTP password, and keep it in the system's keyring.")
@click.option("--test", is_flag=True, help="Send a test alert now.")
@pass_topic(RuleWatching)
def watch(watching: RuleWatching, /, password: bool, test: bool, **options: Any) -> None:
    """Have your rules, and those in FILES, checked in the background. Say where alerts go. Prints the settings.

    From now on, checks and alerts use the proxies, SSL_CERT_FILE and REVOIR_SMTP_PASSWORD that this command has.
    """
    settings = watching.watch_rules(**options)
    if password:
        can_be_kept = settings.smtp and settings.login
        watching.keep_smtp_password(click.prompt("SMTP password", hide_input=True, err=True) if can_be_kept else "")
    for name, value in as_json(settings).items():
        click.echo(printable(f"{name}: {(', '.join(value) if name == 'files' else value) or 'none'}"))
    if test:
        click.echo(watching.send_test_alert())
