"""What a new user is told before anything is recorded, on a terminal or in the browser."""

import sys
import textwrap
from dataclasses import replace

import click

from revoir.api.base import Topic
from revoir.cli.options import echo_remark
from revoir.home.settings import excluding
from revoir.home.user import User
from revoir.model.addresses.scopes import Scope, parse_scope
from revoir.model.errors import BadInputError
from revoir.model.text import printable

QUESTION = "Other sites never to record, such as your bank or your mail"
_ENCRYPTION = (
    "The archive is not encrypted: whoever can read this computer's disk can read it. To put it under a passphrase, "
    "run `revoir encrypt` while the browser is closed."
)


def introduction(user: User) -> list[str]:
    return [
        "Revoir records every page you view in its browser: text, pictures, what you type into forms, and when and "
        "for how long you looked. That includes pages you are signed in to.",
        f"It all stays on this computer, in {printable(str(user.folder))}",
        "It does not record private windows, cookies, password and card fields, or excluded sites. The web vaults of "
        "password managers are excluded already.",
        "At any time, `revoir pause` stops recording and `revoir exclude SITE` excludes a site.",
        *([] if Topic(user).is_encrypted else [_ENCRYPTION]),
    ]


def introduce_on_terminal(user: User) -> None:
    """Asks only where someone can answer. Otherwise the user stays unintroduced, and the browser shows the same."""
    if user.settings().introduced:
        return
    for paragraph in introduction(user):
        click.echo(textwrap.fill(paragraph, 80, break_long_words=False, break_on_hyphens=False) + "\n", err=True)
    while sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        answer = click.prompt(f"{QUESTION} (Enter for none)", default="", show_default=False, err=True)
        try:
            accept_answer(user, answer)
        except BadInputError as error:
            click.echo(printable(str(error)), err=True)
        else:
            _offer_encryption(user)
            return


def _offer_encryption(user: User) -> None:
    from revoir.api.upkeep.maintenance import Maintenance
    from revoir.cli.upkeep import set_passphrase

    question = "Keep the passphrase in the system keyring, so that Revoir need not ask for it?"
    with Maintenance(user, echo_remark) as library:
        if not library.is_encrypted and click.confirm("Encrypt the archive now?", err=True):
            set_passphrase(library, library.has_keyring() and click.confirm(question, err=True))


def accept_answer(user: User, answer: str) -> None:
    words = answer.replace(",", " ").replace(";", " ").split()
    scopes = [] if answer.strip().lower() in ("n", "no", "none") else [_meant_by(word) for word in words]
    user.edit_settings(lambda settings: {"introduced": True, **(excluding(settings, scopes) if scopes else {})})


def _meant_by(word: str) -> Scope:
    """The question asks for sites, so an address pasted from the browser stands for its site."""
    scope = parse_scope(word)
    return replace(scope, path="") if "://" in word else scope
