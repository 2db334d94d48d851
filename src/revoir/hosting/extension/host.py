"""The program that a browser starts for the extension. It is one more source, and ends when the browser lets go of it.

Its arguments are the home and the user's name.
"""

import asyncio
import contextlib
import os
import sys
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.archive.crypto.passphrase import is_unattended
from revoir.browser.cdp import Connection, Json
from revoir.browser.launch import OWN_BROWSER_VARIABLE
from revoir.browser.native_port import connect_to_extension
from revoir.home.extension_hosts import ConnectedBrowser, HostFiles
from revoir.home.settings import ALL_SITES, Settings
from revoir.home.user import User
from revoir.home.users import required
from revoir.hosting.extension.button import Button
from revoir.hosting.extension.registration import family_of
from revoir.hosting.extension.renewal import HostRenewal
from revoir.hosting.extension.unlocking import LOCKED, UnattendedRecorder
from revoir.model.addresses.scopes import Scope, listed_scope, place_of
from revoir.model.errors import RevoirError
from revoir.record.extension.answers import KnownAnswers
from revoir.record.extension.source import ExtensionSource
from revoir.record.tap.tab_visits import keep_time

PROTOCOL = 1  # As in background/link.js.
_RETRY_SECONDS = 2
_NO_ACCESS = "The browser does not let Revoir read all sites. Allow that among the extension's permissions."


class ExtensionHost:
    """`source` is None until the archive can be written."""

    def __init__(self, user: User, connection: Connection) -> None:
        self.user, self.root = user, connection.root
        self.source: ExtensionSource | None = None
        self._recorder: UnattendedRecorder | None = None
        self._files, self._renewal = HostFiles(user), HostRenewal(user)
        self._greeting: Json = {}
        self._problem = ""
        self._policy: Json = {}
        self._told_of: object = None
        self._started: asyncio.Future[Json] = connection.loop.create_future()
        self._button = Button(user, self.root, lambda: self.source, lambda: self._recorder, self.tell_policy)
        self.root.on("Extension.started", self._started.set_result)
        self.root.on("Extension.changed", self._greeting.update)
        self.root.on("Relay.mark", lambda mark: self.root.send("Relay.marked", **mark))

    async def run(self) -> None:
        connection = self.root.connection
        work = connection.spawn(self._record())
        await connection.closed.wait()
        work.cancel()
        if self.source and self._recorder:
            await self.source.stop()
            await asyncio.to_thread(self._recorder.close)
        self._files.announce(None)
        await asyncio.to_thread(self._button.close)

    async def _record(self) -> None:
        self._greeting |= await self._started
        if revision := self._greeting.get("revision"):
            latest = await asyncio.to_thread(self._renewal.latest_revision, family_of(self._greeting["browser"]))
            if latest not in (revision, None):
                self.root.send("Extension.reloadFor", revision=latest)
        if self._greeting["protocol"] != PROTOCOL:
            self._problem = "The extension and Revoir are of different versions. Update both."
        elif not os.environ.get(OWN_BROWSER_VARIABLE):
            await self._open_archive()
        await keep_time(self.root.connection, self._tick)

    async def _open_archive(self) -> None:
        while not self._recorder:
            try:
                self._recorder = await asyncio.to_thread(lambda: UnattendedRecorder(required(self.user)))
                self._renewal.watch_archive()
            except (RevoirError, OSError) as error:
                self._problem = str(error)
                self.tell_policy()
                await asyncio.sleep(_RETRY_SECONDS)
                if self._end_if_due():
                    return
        self._problem = ""
        # A page that is open already does not show the header by which Revoir knows its own.
        for port in self._files.manager_ports():
            self._recorder.ignore_port(port)
        answers = KnownAnswers(cache(lambda: Archive.read(self.user.archive_path)))
        self.source = ExtensionSource(self.root, self._recorder, answers)
        self.tell_policy()

    def _end_if_due(self) -> bool:
        if is_due := self._renewal.is_due():
            self.root.ended().connection.closed.set()
        return is_due

    def _tick(self, seconds: float) -> None:
        if self._end_if_due():
            return
        self.tell_policy()
        if self.source:
            self.source.tick(seconds)

    def tell_policy(self) -> None:
        """Tells the extension what it may send and what its button says, if that has changed."""
        try:
            settings, problem = self.user.settings(), self._problem
        except (RevoirError, OSError) as error:  # Without the list of excluded sites, nothing is safe to record.
            settings, problem = None, str(error)
        if self.source and not self._greeting.get("hasAccess", True):
            problem = _NO_ACCESS
        if self._recorder and self._recorder.is_locked_out:
            problem = LOCKED
        is_recording = bool(self.source and settings and not (settings.paused or problem))
        problem = problem or (self._recorder and self._recorder.problem) or ""
        resumed_at = self._recorder.resumed_at if self._recorder and is_recording else 0
        if (settings, is_recording, problem, resumed_at) == self._told_of:
            return
        self._told_of = (settings, is_recording, problem, resumed_at)
        if self.source and self._policy.get("isRecording") and not is_recording:
            self.source.pause()
        state = "stopped" if problem else "standby" if not self.source else "recording" if is_recording else "paused"
        self._policy = {"state": state, "problem": problem, "isRecording": is_recording, **_rules(settings)}
        self.root.send("Extension.setPolicy", resumedAt=resumed_at / 1000, **self._policy)
        if state != "standby" and self.user.exists:
            self._files.announce(ConnectedBrowser(self._greeting.get("browser", "a browser"), state, problem or None))


def _rules(settings: Settings | None) -> Json:
    excluded, sites = (settings.exclusions, settings.record_everything) if settings else ((), ())
    everything = ALL_SITES if ALL_SITES in sites else _described(map(listed_scope, sites))
    return {"excluded": _described(excluded), "everything": everything}


def _described(scopes: Iterable[Scope]) -> list[Json]:
    return [asdict(scope) | place_of(scope.path)._asdict() for scope in scopes]


async def _serve(user: User) -> None:
    await ExtensionHost(user, connect_to_extension()).run()


if __name__ == "__main__":
    os.umask(0o077)
    is_unattended.set()
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C in the terminal that started the browser.
        asyncio.run(_serve(User(Path(sys.argv[1]), sys.argv[2])))
