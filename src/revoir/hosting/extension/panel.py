"""What the toolbar button, its panel and the address bar can ask for. Each action may block, and runs on a thread."""

import secrets
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlencode

from cachetools import FIFOCache

from revoir.api.base import as_json
from revoir.api.library import Library
from revoir.api.pages.glance import PageGlance
from revoir.api.upkeep.forgetting import ForgetPlan
from revoir.browser.cdp import Json
from revoir.home.extension_hosts import HostFiles
from revoir.home.settings import ALL_SITES, Settings, recording_everything
from revoir.home.user import User
from revoir.model.addresses.scopes import Scope, parse_scope
from revoir.model.addresses.urls import host_of, is_loopback, port_of
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.moments import human_time
from revoir.model.text import xml_text
from revoir.model.values import Visit
from revoir.record.recorder import Recorder
from revoir.system.listening import PortTakenError
from revoir.web import addresses
from revoir.web.guard.sign_in import running_link

_LISTED_VERSIONS = 4
_LISTED_URLS = 50
_SUGGESTIONS = 6
_SUGGESTION_CHARACTERS = 120
_HELD_PLANS = 4
_ACTIONS: dict[str, Callable[..., object]] = {}


def _action(method: Callable[..., object]) -> Callable[..., object]:
    _ACTIONS[method.__name__] = method
    return method


class PanelActions:
    """A `visit` is the one being recorded in the tab, if any. A `status` is the page's, or 0 if it did not load."""

    def __init__(self, user: User, recorder: Callable[[], Recorder | None]) -> None:
        self._user, self._recorder = user, recorder
        self._resources = ExitStack()
        self._library = self._resources.enter_context(Library(user))
        self._plans: FIFOCache[str, ForgetPlan] = FIFOCache(_HELD_PLANS)
        self._starting_manager = threading.Lock()

    def do(self, action: str, values: Json) -> Any:
        return as_json(_ACTIONS[action](self, **values))

    def close(self) -> None:
        self._resources.close()

    @_action
    def badge(self, visit: Visit | None, status: int) -> Json:
        """It is given no address, so it knows only of pages that are recorded."""
        if not visit:
            return {"isRecorded": False}
        count = self._library.count_copies(visit.url, visit.uid)
        return {
            "isRecorded": not count.was_forgotten,
            "copies": count.copies,
            "offersCopy": _has_failed(status) and count.copies > count.has_visit,
            "isFinal": count.has_visit or count.was_forgotten or _has_failed(status),
        }

    @_action
    def describe(self, url: str, visit: Visit | None, status: int, is_own: bool) -> Json:
        settings = self._user.settings()
        excluded_by = next((scope for scope in settings.exclusions if scope.covers(url)), None)
        is_own = is_own or self._is_managers(url)
        shown = {
            "recording": "own" if is_own else "excluded" if excluded_by else "recorded" if visit else "unrecorded",
            "site": _site_of(url).site,
            "excludedBy": excluded_by and str(excluded_by),
            "failure": _failure(status),
            "everything": {"site": settings.records_everything(url), "all": ALL_SITES in settings.record_everything},
        }
        try:
            return shown if is_own else shown | self._stored(url, visit if not excluded_by else None)
        except RevoirError as error:  # Pausing and excluding need no archive.
            return shown | {"problem": str(error)}

    def _stored(self, url: str, visit: Visit | None) -> Json:
        url, uid = (visit.url, visit.uid) if visit else (url, None)
        self._catch_up()
        count, glance = self._library.count_copies(url, uid), self._library.glance(url, uid, _LISTED_VERSIONS)
        forgotten = {"recording": "forgotten"} if count.was_forgotten else {}
        return {
            "copies": count.copies,
            "page": glance and _page(glance),
            "allTags": [*self._library.tags()],
            **forgotten,
        }

    def _is_managers(self, url: str) -> bool:
        return is_loopback(host_of(url)) and port_of(url) in HostFiles(self._user).manager_ports()

    def _catch_up(self) -> None:
        if recorder := self._recorder():
            recorder.catch_up()

    @_action
    def pause(self, is_on: bool) -> None:
        (self._library.pause if is_on else self._library.resume)()

    @_action
    def exclude(self, url: str) -> None:
        self._library.exclude([str(_site_of(url))])

    @_action
    def include(self, scope: str) -> None:
        self._library.exclude([scope], remove=True)

    @_action
    def record_everything(self, url: str, is_on: bool, on_all_sites: bool) -> None:
        def changes(settings: Settings) -> dict[str, object]:
            if not on_all_sites:
                return recording_everything(settings, url, is_on=is_on)
            sites = [site for site in settings.record_everything if site != ALL_SITES]
            return {"record_everything": sites + [ALL_SITES] * is_on}

        self._library.change_settings(changes)

    # Pages are named by URL: a number may go to another page once its own is forgotten.

    @_action
    def pin(self, url: str, is_on: bool) -> None:
        self._library.pin(url, remove=not is_on)

    @_action
    def offer_pictures(self, url: str) -> str | None:
        self._catch_up()
        offer = self._library.unreached_pictures(url)
        return offer.sentence if offer.urls else None

    @_action
    def fetch_pictures(self, url: str) -> str:
        return self._library.fetch_pictures(url).sentence

    @_action
    def tag(self, url: str, text: str) -> None:
        self._library.tag(url, text)

    @_action
    def untag(self, url: str, name: str) -> None:
        self._library.tag(url, [name], remove=True)

    @_action
    def note(self, url: str, text: str, was: str) -> Json:
        return {"isMerged": self._library.edit_note(url, text, was), "note": self._library.note(url).note}

    @_action
    def plan_forget(self, page: int | None = None, scope: str | None = None) -> Json:
        """Of a page, of a scope, or with neither of the last hour. The plan is held, so that only it is done."""
        self._catch_up()
        if page is not None:
            plan = self._library.plan_forget_pages([page])
        elif scope:
            plan = self._library.plan_forget(f"{scope.removesuffix('/')}/*")
        else:
            plan = self._library.plan_forget(during="last hour")
        self._plans[name := secrets.token_hex(8)] = plan
        return {
            "plan": name if plan else None,
            "summary": plan.summary,
            "goes": plan.goes + plan.goes_from_browser,
            "stays": plan.stays,
            "urls": plan.urls[:_LISTED_URLS],
            "moreUrls": len(plan.urls[_LISTED_URLS:]),
        }

    @_action
    def forget(self, plan: str) -> Json:
        if (held := self._plans.pop(plan, None)) is None:
            raise BadInputError("nothing was forgotten, because that preview is out of date. Ask again.")
        return {"remark": self._library.forget(held), "urls": held.matches.whole_pages}

    @_action
    def suggest(self, text: str) -> list[Json]:
        from revoir.web.pages.search import address_of  # Slow to import, and the badge does without it.

        return [
            {
                "url": hit.url,
                "title": _line(hit.title or hit.url),
                "snippet": _line(hit.snippet),
                "path": address_of(hit),
            }
            for hit in self._library.search(text, limit=_SUGGESTIONS, as_you_type=True)
        ]

    @_action
    def link(self, path: str) -> str:
        """One that signs the browser in. If no manager is running, this host serves one until it ends."""
        with self._starting_manager:
            link = running_link(self._user, path) or self._served_link(path)
        if recorder := self._recorder():
            recorder.ignore_port(port_of(link))
        self._catch_up()
        return link

    def _served_link(self, path: str) -> str:
        """Not on the default port, which `revoir serve` may yet want."""
        from revoir.web.server import Manager  # Slow to import.

        files = HostFiles(self._user)
        try:
            manager = self._resources.enter_context(Manager(self._user, files.manager_port()))
        except PortTakenError:
            manager = self._resources.enter_context(Manager(self._user, 0))
        files.keep_manager_port(manager.port)
        return manager.link(path, once=True)


def _site_of(url: str) -> Scope:
    return parse_scope(f"{host_of(url)}/")


def _has_failed(status: int) -> bool:
    return status in (0, 404, 410) or status >= 500


def _failure(status: int) -> str | None:
    if not _has_failed(status):
        return None
    return f"This page answered with error {status}." if status else "This page did not load."


def _line(text: str) -> str:
    return " ".join(xml_text(text).split())[:_SUGGESTION_CHARACTERS]


def _page(glance: PageGlance) -> Json:
    versions = [
        {"when": human_time(one.at), "added": one.added, "removed": one.removed, "path": addresses.visit(one.visit)}
        for one in glance.versions
    ]
    last_read = (read := glance.last_read) and {
        "when": human_time(read.at),
        "isSame": read.is_same,
        "path": f"/compare?{urlencode({'old': read.visit, 'new': read.now})}",
    }
    place = {"id": glance.id, "url": glance.url, "path": f"/pages/{glance.id}"}
    return {**place, "marks": glance.marks, "versions": versions, "lastRead": last_read}
