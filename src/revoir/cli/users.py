"""`revoir users` and `revoir common`."""

import sys
from dataclasses import replace

import click

from revoir.archive.db.use_lock import take_alone
from revoir.cli.options import echo_json, json_option
from revoir.home.group import change_group, group_of, read_group
from revoir.home.user import COMMON, User
from revoir.home.users import add_user, all_users, delete_folder, required, shutting_out
from revoir.model.addresses.scopes import listed_scope, parse_scope
from revoir.model.errors import BadInputError
from revoir.model.text import counted, human_size
from revoir.upkeep.common_archive import PLAIN_TEXT, count_contributed, join, lacks_consent, leave

_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def users(context: click.Context, as_json: bool) -> None:
    """List, add and remove users. Each has an archive, a browser profile, settings and a token."""
    if context.invoked_subcommand is None:
        context.invoke(list_users, as_json=as_json)


@users.command("list")
@json_option
@click.pass_obj
def list_users(user: User, as_json: bool) -> None:
    """List the users, with the size of each one's archive."""
    rows = [(each.name, _archive_bytes(each), group_of(each) is not None) for each in all_users(user.home)]
    if as_json:
        echo_json([{"name": name, "disk_bytes": size, "common": is_member} for name, size, is_member in rows])
        return
    width = max((len(row[0]) for row in rows), default=0)
    for name, size, is_member in rows:
        click.echo(f"{name:{width}}  {human_size(size):>9}{'  member of the common archive' if is_member else ''}")
    if not rows:
        click.echo("No users yet. `default` is made on first use, and `revoir users add NAME` adds others.", err=True)


def _archive_bytes(user: User) -> int:
    """From the files, since the archive may be locked."""
    return sum(file.stat().st_size for file in user.folder.glob("archive/*"))


@users.command("add")
@click.argument("name")
@json_option
@click.pass_obj
def add(user: User, name: str, as_json: bool) -> None:
    """Add a user, and print their token."""
    token = add_user(user.home, name).token()
    click.echo(f"Added {name}. They sign in with that name and this token.", err=True)
    if as_json:
        echo_json({"name": name, "token": token})
    else:
        click.echo(token)


@users.command("remove")
@click.argument("name")
@_yes_option
@click.pass_obj
def remove(user: User, name: str, yes: bool) -> None:
    """Delete a user with their archive, browser profile and settings, and their copies in the common archive."""
    leaving = User(user.home, name)
    if not leaving.removal_mark.parent.exists():
        raise BadInputError(f"there is no user {name}. `revoir users` lists them.")
    copies = "" if name == COMMON else f", and {counted(count_contributed(leaving), 'visit')} in the common archive"
    size = human_size(_archive_bytes(leaving))
    click.echo(f"Removing the user {name} deletes their archive ({size}), browser profile and settings{copies}.")
    if not yes:
        click.confirm(f"Delete {name} for good?", abort=True, err=True)
    with shutting_out(leaving):
        take_alone(leaving.archive_path).close()
    if name != COMMON:
        leave(leaving)
    delete_folder(leaving)
    click.echo(f"Removed {name}.", err=True)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def common(context: click.Context, as_json: bool) -> None:
    """Show the common archive's members and sites, or change them."""
    if context.invoked_subcommand is not None:
        return
    group = read_group(context.obj.home).as_json()
    if as_json:
        echo_json(group)
    else:
        click.echo(
            "\n".join(
                f"{label.capitalize().replace('_', ' ')}: {', '.join(names) or 'none'}"
                for label, names in group.items()
            )
        )


@common.command("join")
@click.option("--in-plain-text", is_flag=True, help="Agree that your archive's encryption does not cover your copies.")
@click.pass_obj
def join_common(user: User, in_plain_text: bool) -> None:
    """Share what you view through the proxy on the listed sites, and see what the other members share."""
    required(user).token()
    if not in_plain_text and sys.stdin.isatty() and lacks_consent(user):
        in_plain_text = click.confirm(f"Your archive is encrypted. {PLAIN_TEXT} Join?", abort=True, err=True)
    join(user, accepts_plain_text=in_plain_text)
    sites = ", ".join(sorted(read_group(user.home).sites)) or "none yet; `revoir common add SITE` lists one"
    click.echo(f"{user.name} is a member. The sites: {sites}.", err=True)


@common.command("leave")
@_yes_option
@click.pass_obj
def leave_common(user: User, yes: bool) -> None:
    """Stop sharing, and delete your copies from the common archive. Your own archive keeps them."""
    copies = counted(count_contributed(user), "visit")
    click.echo(
        f"Leaving deletes {user.name}'s copies of {copies} from the common archive. Their own archive keeps them."
    )
    if not yes:
        click.confirm(f"Delete {user.name}'s copies from the common archive?", abort=True, err=True)
    leave(user)


@common.command("add")
@click.argument("sites", nargs=-1, required=True, metavar="SITE...")
@click.pass_obj
def add_sites(user: User, sites: tuple[str, ...]) -> None:
    """List these sites, with their subdomains, or these ports or paths of them, for the common archive."""
    named = {str(parse_scope(site)) for site in sites}
    change_group(user.home, lambda group: replace(group, sites=group.sites | named))


@common.command("remove")
@click.argument("sites", nargs=-1, required=True, metavar="SITE...")
@click.pass_obj
def remove_sites(user: User, sites: tuple[str, ...]) -> None:
    """Take these sites off the list. What is stored stays."""
    named = set(map(listed_scope, sites))
    if unknown := sorted(map(str, named - set(map(listed_scope, read_group(user.home).sites)))):
        raise BadInputError(f"{', '.join(unknown)} is not on the list. `revoir common` shows it.")
    change_group(
        user.home,
        lambda group: replace(group, sites=frozenset(site for site in group.sites if listed_scope(site) not in named)),
    )
