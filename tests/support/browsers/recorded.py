"""A real browser that is recorded into a real archive, driven from synchronous tests."""

from revoir.archive.archive import Archive
from revoir.archive.bodies.pieces import OPEN
from revoir.model.values import Role, Via
from revoir.record.recorder import Recorder
from revoir.record.tap import recording
from tests.support.browsers.browser import DrivenBrowser
from tests.support.command import wait_for


class RecordedBrowser(DrivenBrowser):
    """Leaving it checks that recording reported no fault."""

    def __init__(self, user, *flags, **options):
        super().__init__(*(flags or ["about:blank"]), **options)
        self.user = user
        self.notices = []

    async def _start(self):
        self.recorder = self._stack.enter_context(Recorder(self.user, self.notices.append))
        self.archive = self._stack.enter_context(Archive.open(self.user.archive_path))
        await super()._start()
        self.tap = await self._stack.enter_async_context(recording(self.browser, self.recorder, Via.BROWSER))
        downloads = str(self.user.folder / "downloads")
        self.browser.root.send(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=downloads, eventsEnabled=True
        )

    def __exit__(self, *failure):
        super().__exit__(*failure)
        assert self.notices == []

    def open(self, url):
        """A new tab, once its page is in the archive."""
        return self.quiet(self.run(self.tap.open(url)))

    def go(self, tab, url):
        self.run(tab.navigate(url))
        return self.quiet(tab)

    def quiet(self, tab):
        assert self.run(tab.quiet(60))
        self.recorder.flush()
        return tab

    def act(self, tab, script, arrives_at):
        """Runs a script in `tab`, and returns the tab that it brings to this URL."""
        before = {one.document.visit for one in tuple(self.tap.tabs.values())}
        tab.session.send("Runtime.evaluate", expression=script, userGesture=True)
        return self.quiet(self.tab_at(arrives_at, before))

    def tab_at(self, url, apart_from=()):
        def arrived():
            tabs = tuple(self.tap.tabs.values())
            return next((t for t in tabs if t.document.visited == url and t.document.visit not in apart_from), None)

        return wait_for(arrived, 30)

    def close(self, tab):
        self.call("Target.closeTarget", targetId=tab.id)
        wait_for(lambda: tab.session.closed)
        self.recorder.flush()

    def page(self, url):
        self.recorder.flush()
        return next((page for page in self.archive.pages.list() if page.url == url), None)

    def visits(self, url):
        """Oldest first."""
        page = self.page(url)
        return sorted(self.archive.visits.of_page(page.id), key=lambda visit: visit.started) if page else []

    def components(self, page_url, url=None):
        """Of the page's latest visit."""
        found = self.archive.visits.components(self.visits(page_url)[-1].id)
        return [component for component in found if url in (None, component.exchange.url)]

    def exchange(self, page_url, url):
        """Waits until it has ended."""

        def ended():
            return [one.exchange for one in self.components(page_url, url) if one.exchange.error != OPEN]

        return wait_for(ended, 20)[-1]

    def source(self, page_url):
        [source] = [component.exchange for component in self.components(page_url) if component.role is Role.SOURCE]
        return source

    def body(self, exchange):
        assert exchange.body, exchange
        return self.archive.bodies.read(exchange.body.id)
