import signal
import threading

from revoir.model.http.headers import header
from revoir.model.moments import now
from tests.support.archives import everything_stored
from tests.support.browsers.desk import Desk
from tests.support.browsers.screen import needs_screen
from tests.support.command import wait_for
from tests.support.servers.site import Answer

pytestmark = needs_screen


def test_workers_frames_and_tabs_go_on_while_revoir_is_suspended(tmp_path):
    suspended = threading.Event()
    with Desk(tmp_path) as desk:
        desk.user.change_settings(introduced=True)
        site, elsewhere = desk.site, f"http://other.test:{desk.site.port}"
        site["/wait"] = lambda _: Answer(str(suspended.wait(120)))
        site["/worker.js"] = "fetch('/from-worker')"
        site["/frame"], site["/tab"] = "<img src=/from-frame>", "<title>Tab</title><img src=/from-tab>"
        frame = "document.body.appendChild(document.createElement('iframe'))"
        later = f"new Worker('/worker.js'); {frame}.src = '{elsewhere}/frame'"
        link = "<a href=/tab style='position: fixed; inset: 0'></a>"
        url = desk.page("Start", f"{link}<script>fetch('/wait').then(() => {{ {later} }})</script>")
        desk.start("browse", url)
        window = desk.window("Start")
        wait_for(lambda: site.hits("/wait"))
        desk.process.send_signal(signal.SIGSTOP)
        try:
            suspended.set()
            wait_for(lambda: site.hits("/from-worker") and site.hits("/from-frame"))
            desk.screen.focus(window)
            desk.screen.xdotool("mousemove", "--window", window, 600, 600)
            wait_for(lambda: site.hits("/tab") or desk.screen.xdotool("click", 2, "sleep", 1))
            wait_for(lambda: site.hits("/from-tab"))
        finally:
            continued = now()
            desk.process.send_signal(signal.SIGCONT)
        assert desk.recorded(site.url("/tab")).started < continued
        for path in ("/tab", "/from-worker"):
            assert wait_for(lambda path=path: desk.archive.exchanges.first(site.url(path))).seen < continued
        assert (
            header(wait_for(lambda: desk.archive.exchanges.first(site.url("/tab"))).request_headers, "referer") == url
        )


def test_a_pause_that_begins_and_ends_while_revoir_is_suspended_is_not_recorded(tmp_path):
    paused, resumed = threading.Event(), threading.Event()
    with Desk(tmp_path) as desk:
        desk.user.change_settings(introduced=True)
        site = desk.site
        site["/paused"] = lambda _: Answer(f"Confidential {paused.wait(120)}")
        site["/resumed"] = lambda _: Answer(str(resumed.wait(120)))
        onward = "fetch('/resumed').then(() => location = '/after')"
        site["/private"] = f"<title>Confidential</title><p>Confidential<script>{onward}</script>"
        site["/after"] = "<title>After</title>"
        script = "fetch('/paused').then((answer) => answer.text()).then(() => location = '/private')"
        desk.start("browse", url := desk.page("Start", f"<script>{script}</script>"))
        wait_for(lambda: site.hits("/paused") and desk.visits(url))
        desk.process.send_signal(signal.SIGSTOP)
        try:
            desk.user.change_settings(paused=True)
            paused.set()
            wait_for(lambda: site.hits("/resumed"))
            desk.window("Confidential")
            desk.user.change_settings(paused=False)
            resumed.set()
            desk.window("After")
        finally:
            desk.process.send_signal(signal.SIGCONT)
        desk.recorded(site.url("/after"))
        desk.stop()
        assert not desk.visits(site.url("/private"))
        assert b"Confidential" not in everything_stored(desk.user)
