"""Finding and checking the rule that a request names, and what its sender may do.

Only the owner, at the server, may name files or have pages fetched. For anyone else, pages come from their archive.
"""

from collections.abc import Mapping
from pathlib import Path

from aiohttp import web

from revoir.consistency.pages.sources import Pages
from revoir.consistency.watching.settings import read_watch_settings
from revoir.consistency.watching.watched import Watched, watched_rules
from revoir.consistency.watching.watcher import Watcher
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import END, Moment
from revoir.web.guard.access import is_at_server, is_owner
from revoir.web.reader import READER
from revoir.web.responses import redirect

SIDES = ("dependent", "referenced")
LISTED = 200


def is_from_archive(request: web.Request, values: Mapping[str, str]) -> bool:
    return "stored" in values or not is_at_server(request)


def pages_for(request: web.Request, is_stored: bool, base: Path = Path()) -> Pages:
    return Pages(request[READER].user, Moment(END) if is_stored else None, base)


def may_change(request: web.Request, watched: Watched) -> bool:
    return watched.rule is not None and (watched.is_confined or is_at_server(request))


def watched_rule(request: web.Request, key: str) -> Watched:
    user = request[READER].user
    for watched in watched_rules(user, read_watch_settings(user), is_owner=is_owner(request)):
        if watched.key == key:
            return watched
    raise NotStoredError("There is no such rule.")


def changeable_rule(request: web.Request, key: str) -> Watched:
    if not may_change(request, watched := watched_rule(request, key)):
        raise BadInputError("this rule can be changed only on the machine that runs Revoir.")
    return watched


def checked_now(request: web.Request, key: str) -> web.Response:
    """Leads to the rule's page."""
    reader = request[READER]
    watcher = Watcher(reader.user, reader.archive, is_owner=is_owner(request), on_checked=reader.note_check)
    watcher.check(watched_rule(request, key))
    return redirect(f"/rules/history?rule={key}")
