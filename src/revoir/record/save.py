"""Records given pages in a headless browser.

The browser runs on a profile that is thrown away. So this works beside `revoir browse`, and sees each page as a
stranger would, signed in to nothing.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.browser.cdp import CdpError, Json
from revoir.browser.launch import Browser, launch
from revoir.home.scratch import scratch_folder
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import lookup_key, page_url
from revoir.model.errors import BrowserError
from revoir.model.moments import LATEST, local_time
from revoir.model.outcomes import PAGE_SECONDS, Outcome, Saved, is_sign_in_address
from revoir.model.redaction.stand_ins import NOT_TO_BE_SENT, has_stand_in
from revoir.model.values import Via
from revoir.record.recorder import Recorder
from revoir.record.tap import RecordedTab, Tap, recording

_LINGER_SECONDS = 10
_LEAST_SCROLLING_SECONDS = 1
_FLAGS = ("--window-size=1280,900", "about:blank")


def save_pages(
    user: User,
    urls: Sequence[str],
    done: Callable[[Saved], None] = lambda _: None,
    seconds: float = PAGE_SECONDS,
) -> list[Saved]:
    """Records each page, loading and scrolling through it for at most `seconds`, and tells `done` once it is stored.

    It runs an event loop of its own: from a coroutine, call it through `asyncio.to_thread`.
    """
    with Recorder(user) as recorder, Archive.read(user.archive_path) as archive:
        return asyncio.run(_save_all(user, recorder, archive, urls, done, seconds))


async def _save_all(
    user: User, recorder: Recorder, archive: Archive, urls: Sequence[str], done: Callable[[Saved], None], seconds: float
) -> list[Saved]:
    results = []
    async with contextlib.AsyncExitStack() as stack:
        running: tuple[Browser, Tap] | None = None
        for url in urls:
            if refusal := _refusal(user, url):
                result = Saved(url, refusal)
            else:
                if running is None or running[0].root.closed:
                    await stack.aclose()
                    running = await _start(stack, user, recorder)
                result = await _save(user, recorder, archive, *running, url, seconds)
            results.append(result)
            done(result)
    return results


async def _start(stack: contextlib.AsyncExitStack, user: User, recorder: Recorder) -> tuple[Browser, Tap]:
    scratch = stack.enter_context(scratch_folder(user))
    browser = await stack.enter_async_context(launch(scratch / "profile", headless=True, flags=_FLAGS))
    tap = await stack.enter_async_context(recording(browser, recorder, Via.SAVE))
    downloads = str(scratch / "downloads")
    await browser.root.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=downloads, eventsEnabled=True)
    await browser.root.call("Target.createTarget", url="about:blank", background=True)  # Keeps the window open.
    return browser, tap


async def _save(
    user: User, recorder: Recorder, archive: Archive, browser: Browser, tap: Tap, url: str, seconds: float
) -> Saved:
    lost = recorder.lost
    try:
        tab = await tap.open(url)
    except BrowserError:
        return Saved(url, "the browser quit")
    tab.session.on("Page.javascriptDialogOpening", lambda event: _answer_dialog(tab, event))
    deadline = time.monotonic() + seconds
    scroll_at = deadline - min(limits.SCROLLED_SECONDS, seconds / 4)  # A page that never settles is scrolled too.
    if was_quiet := await tab.quiet(scroll_at - time.monotonic()):
        await tab.linger(min(_LINGER_SECONDS, scroll_at - time.monotonic()))
        was_quiet = await tab.quiet(scroll_at - time.monotonic())  # It may have moved on by itself.
    asked = tab.document.visit.last_request
    unscrolled = await tab.scroll_through(max(deadline - time.monotonic(), _LEAST_SCROLLING_SECONDS))
    if tab.document.visit.last_request != asked:
        await tab.linger(min(_LINGER_SECONDS, deadline - time.monotonic()))
    was_quiet |= await tab.quiet(max(deadline - time.monotonic(), _LEAST_SCROLLING_SECONDS * was_quiet))
    await tab.finish()
    result, visit = _outcome(user, url, tab, None if was_quiet else seconds), tab.document.visit.visit
    if unscrolled and not (result.problem or result.remark):
        result = replace(result, remark=f"but not to its end: {unscrolled}")
    with contextlib.suppress(CdpError):
        await browser.root.call("Target.closeTarget", targetId=tab.id)
    await asyncio.to_thread(recorder.flush)
    if recorder.problem or recorder.lost > lost:
        return Saved(url, recorder.problem or "the archive could not store all of it")
    return _as_judged(archive, result, visit.uid) if visit and not result.problem else result


def _as_judged(archive: Archive, saved: Saved, uid: bytes) -> Saved:
    """What loaded may not have been the page."""
    visit = archive.visits.by_uid(uid)
    if not visit or visit.outcome is Outcome.GOOD or (visit.is_copy and is_sign_in_address(saved.url)):
        return saved
    asked = page_url(archive.secrets.url(saved.url))
    copies = (archive.visits.as_of(page.id, LATEST, copies_only=True) for page in archive.pages.spellings(asked))
    kept = max((copy.started for copy in copies if copy and copy.id != visit.id), default=None)
    instead = f"; the copy of {local_time(kept)} still opens" if kept else ""
    if visit.outcome is Outcome.HTTP_ERROR:
        return replace(saved, remark=f"{saved.remark}{instead}", has_failed=bool(kept))
    if lookup_key(asked) != lookup_key(visit.url) and (visit.outcome is Outcome.SIGN_IN or not visit.is_copy):
        return Saved(saved.url, f"it redirects to {visit.outcome.sentence} at {visit.url}{instead}")
    if not visit.is_copy:
        return Saved(saved.url, f"it gave {visit.outcome.sentence}{instead}")
    return replace(saved, remark=saved.remark or f"it shows {visit.outcome.sentence}")


def _answer_dialog(tab: RecordedTab, event: Json) -> None:
    tab.session.send("Page.handleJavaScriptDialog", accept=event["type"] in ("alert", "beforeunload"))


def _refusal(user: User, url: str) -> str | None:
    if has_stand_in(url):
        return NOT_TO_BE_SENT
    settings = user.settings()
    if settings.paused:
        return "recording is paused; `revoir resume` starts it again"
    return "the site is excluded; see `revoir exclude`" if settings.excludes(url) else None


def _outcome(user: User, url: str, tab: RecordedTab, timed_out_after: float | None) -> Saved:
    visit, source = tab.document.visit.visit, tab.document.visit.source
    if tab.crashed or tab.session.closed:
        return Saved(url, "the page crashed" if tab.crashed else "the page or the browser closed")
    if visit is None and tab.document.url:
        return Saved(url, _refusal(user, tab.document.url) or "it leads to a page that Revoir does not record")
    if visit is None or source is None:
        return Saved(url, f"no answer in {timed_out_after:g} s" if timed_out_after else "the answer was not a page")
    if problem := _refusal(user, url) or source.error:
        return Saved(url, str(problem))
    if source.status and source.status >= 400:
        return Saved(url, remark=f"HTTP {source.status}")
    if shortfall := tab.rendering_shortfall:
        return Saved(url, remark=f"with a gap: {shortfall}")
    return Saved(url, remark=f"still loading after {timed_out_after:g} s" if timed_out_after else None)
