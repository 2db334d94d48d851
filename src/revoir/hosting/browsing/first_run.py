"""What a new user is told before anything is recorded, on a terminal or in the browser."""

from dataclasses import replace

from revoir.api.base import Topic
from revoir.home.settings import excluding
from revoir.home.user import User
from revoir.model.addresses.scopes import Scope, parse_scope
from revoir.model.text import printable

QUESTION = "Other sites never to record, such as your bank or your mail"
_ENCRYPTION = (
    "The archive is not encrypted: whoever can read this computer's disk can read it. To put it under a passphrase, "
    "run `revoir encrypt` while the browser is closed."
)
_EXTENSION = (
    "This browser has a profile of its own. To record in the Firefox, Chrome, Edge or Brave that you already use, with "
    "your sign-ins and bookmarks, run `revoir extension install`."
)


def introduction(user: User, *, is_for_extension: bool = False) -> list[str]:
    browser = "a browser that has its extension" if is_for_extension else "its browser"
    return [
        f"Revoir records every page you view in {browser}: text, pictures, what you type into forms, and when and "
        "for how long you looked. That includes pages you are signed in to.",
        f"It all stays on this computer, in {printable(str(user.folder))}",
        "It does not record private windows, cookies, password and card fields, or excluded sites. The web vaults of "
        "password managers are excluded already.",
        "At any time, `revoir pause` stops recording and `revoir exclude SITE` excludes a site.",
        *([] if Topic(user).is_encrypted else [_ENCRYPTION]),
        *([] if is_for_extension else [_EXTENSION]),
    ]


def accept_answer(user: User, answer: str) -> None:
    words = answer.replace(",", " ").replace(";", " ").split()
    scopes = [] if answer.strip().lower() in ("n", "no", "none") else [_meant_by(word) for word in words]
    user.edit_settings(lambda settings: {"introduced": True, **(excluding(settings, scopes) if scopes else {})})


def _meant_by(word: str) -> Scope:
    """The question asks for sites, so an address pasted from the browser stands for its site."""
    scope = parse_scope(word)
    return replace(scope, path="") if "://" in word else scope
