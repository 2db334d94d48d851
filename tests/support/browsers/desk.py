"""A user at a screen, who runs the real `revoir browse` and works it with keyboard and mouse."""

import signal
import subprocess

from revoir.archive.archive import Archive
from revoir.home.user import User
from tests.support.browsers.browser import browser_script
from tests.support.browsers.screen import Screen
from tests.support.command import Revoir, wait_for
from tests.support.servers.site import Answer, Site


class Desk:
    def __init__(self, folder):
        self.folder = folder
        self.user = User(folder / "home")
        self.process = None

    def __enter__(self):
        self.screen, self.site = Screen().__enter__(), Site("news.test")
        script = browser_script(self.folder, "--ozone-platform=x11")
        self.revoir = Revoir(self.user.home, DISPLAY=self.screen.display, REVOIR_BROWSER=str(script))
        self.archive = Archive.open(self.user.archive_path)
        return self

    def __exit__(self, *_):
        try:
            if self.process and self.process.poll() is None:
                self.stop()
        finally:
            if self.process:
                self.process.kill()
            self.archive.close()
            self.site.stop()
            self.screen.__exit__()

    def start(self, *arguments):
        with (self.folder / "terminal").open("wb") as terminal:
            streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal}
            self.process = self.revoir.start(*arguments, start_new_session=True, **streams)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)

    @property
    def terminal(self):
        return (self.folder / "terminal").read_text()

    def page(self, name, html="", site=None):
        """Serves a page with this title, and returns its URL."""
        site = site or self.site
        html = f"<!doctype html><title>{name}</title><h1>Text of {name}</h1>{html}"
        site[f"/{name}"] = Answer(html, headers={"Cache-Control": "no-store"})
        return site.url(f"/{name}")

    def window(self, name):
        """The window, once its front tab has this title."""
        return self.screen.window(f"^{name} - ")

    def visits(self, url):
        pages = [page for page in self.archive.pages.list() if page.url == url]
        return list(self.archive.visits.of_page(pages[0].id)) if pages else []

    def recorded(self, url, count=1):
        """The page's latest visit, once there are `count` and that one has a rendering."""

        def rendered():
            visits = sorted(self.visits(url), key=lambda visit: visit.started)
            return len(visits) >= count and self.archive.visits.renderings(visits[-1].id) and visits[-1]

        return wait_for(rendered)

    def open(self, name, html=""):
        """Opens a new page with a second `revoir browse`. Returns its URL and its window."""
        url = self.page(name, html)
        self.revoir("browse", url)
        return url, self.window(name)
