"""`revoir users` and `revoir common`."""

import sys

import click

from revoir.api.base import as_json as plain
from revoir.api.upkeep.users import Household
from revoir.cli.options import echo_json, echo_result, json_option, pass_topic, yes_option
from revoir.model.text import counted, human_size


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def users(context: click.Context, as_json: bool) -> None:
    """List, add and remove users. Each has an archive, a browser profile, settings and a token."""
    if context.invoked_subcommand is None:
        context.invoke(list_users, as_json=as_json)


@users.command("list")
@json_option
@pass_topic(Household)
def list_users(library: Household, as_json: bool) -> None:
    """List the users, with the size of each one's archive."""
    rows = library.users()
    if as_json:
        echo_json(rows)
        return
    width = max((len(row.name) for row in rows), default=0)
    for row in rows:
        member = "  member of the common archive" if row.common else ""
        click.echo(f"{row.name:{width}}  {human_size(row.disk_bytes):>9}{member}")
    if not rows:
        click.echo("No users yet. `default` is made on first use, and `revoir users add NAME` adds others.", err=True)


@users.command("add")
@click.argument("name")
@json_option
@pass_topic(Household)
def add(library: Household, name: str, as_json: bool) -> None:
    """Add a user, and print their token."""
    added = library.add_user(name)
    click.echo(f"Added {name}. They sign in with that name and this token.", err=True)
    echo_result(added, [added.token], as_json)


@users.command("remove")
@click.argument("name")
@yes_option
@pass_topic(Household)
def remove(library: Household, name: str, yes: bool) -> None:
    """Delete a user with their archive, browser profile and settings, and their copies in the common archive."""
    plan = library.plan_remove_user(name)
    visits, size = plan.common_visits, human_size(plan.disk_bytes)
    copies = "" if visits is None else f", and {counted(visits, 'visit')} in the common archive"
    click.echo(f"Removing the user {name} deletes their archive ({size}), browser profile and settings{copies}.")
    if not yes:
        click.confirm(f"Delete {name} for good?", abort=True, err=True)
    library.remove_user(plan)
    click.echo(f"Removed {name}.", err=True)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def common(context: click.Context, as_json: bool) -> None:
    """Show the common archive's members and sites, or change them."""
    if context.invoked_subcommand is not None:
        return
    group = Household(context.obj).common()
    listed = {label.capitalize().replace("_", " "): ", ".join(names) for label, names in plain(group).items()}
    echo_result(group, (f"{label}: {names or 'none'}" for label, names in listed.items()), as_json)


@common.command("join")
@click.option("--in-plain-text", is_flag=True, help="Agree that your archive's encryption does not cover your copies.")
@pass_topic(Household)
def join_common(library: Household, in_plain_text: bool) -> None:
    """Share what you view through the proxy on the listed sites, and see what the other members share."""
    if not in_plain_text and sys.stdin.isatty() and (warning := library.plan_join_common()):
        in_plain_text = click.confirm(f"Your archive is encrypted. {warning} Join?", abort=True, err=True)
    library.join_common(in_plain_text=in_plain_text)
    sites = ", ".join(library.common().sites) or "none yet; `revoir common add SITE` lists one"
    click.echo(f"{library.user.name} is a member. The sites: {sites}.", err=True)


@common.command("leave")
@yes_option
@pass_topic(Household)
def leave_common(library: Household, yes: bool) -> None:
    """Stop sharing, and delete your copies from the common archive. Your own archive keeps them."""
    name, copies = library.user.name, counted(library.plan_leave_common(), "visit")
    click.echo(f"Leaving deletes {name}'s copies of {copies} from the common archive. Their own archive keeps them.")
    if not yes:
        click.confirm(f"Delete {name}'s copies from the common archive?", abort=True, err=True)
    library.leave_common()


@common.command("add")
@click.argument("sites", nargs=-1, required=True, metavar="SITE...")
@pass_topic(Household)
def add_sites(library: Household, sites: tuple[str, ...]) -> None:
    """List these sites, with their subdomains, or these ports or paths of them, for the common archive."""
    library.add_common_sites(sites)


@common.command("remove")
@click.argument("sites", nargs=-1, required=True, metavar="SITE...")
@pass_topic(Household)
def remove_sites(library: Household, sites: tuple[str, ...]) -> None:
    """Take these sites off the list. What is stored stays."""
    library.remove_common_sites(sites)
