import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.support.archives import record_page
from tests.support.command import Revoir, wait_for
from tests.support.servers.manager import Client

HEADLESS = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}


@contextmanager
def running(revoir, *arguments, stop=signal.SIGTERM):
    with revoir.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(stop)
            _, errors = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in errors) == (0, False), errors


def page_behind(link):
    client = Client(urlsplit(link).port, "")
    signed_in = client.send(link)
    return client.send(
        signed_in.headers["Location"], {"Cookie": signed_in.headers["Set-Cookie"].partition(";")[0]}
    ).text


def test_serve_and_open(user, tmp_path):
    revoir = Revoir(user.home, **HEADLESS)
    record_page(user, "https://a.test/", "<p>Old", "2025")
    record_page(user, "https://a.test/", "<p>New", "2026")
    assert b"not stored" in revoir("open", "b.test", expect=1).stderr
    assert b"first seen" in revoir("open", "a.test", "--at", "2024", expect=1).stderr
    with running(revoir, "open", "a.test") as link:
        assert "<p>New" in page_behind(link)
    with running(revoir, "serve", "--port", "0") as link:
        assert "a.test" in page_behind(link)
        assert b"is in use" in revoir("serve", "--port", urlsplit(link).port, expect=2).stderr
        assert "<p>Old" in page_behind(revoir("open", "a.test", "--at", "2025").stdout.decode().strip())

        browser, opened = tmp_path / "browser", tmp_path / "opened"
        browser.write_text(f'#!/bin/sh\nprintf %s "$1" > {opened}\n')
        browser.chmod(0o700)
        Revoir(user.home, DISPLAY=":0", BROWSER=str(browser))("open", "a.test")
        assert "<p>New" in page_behind(wait_for(lambda: opened.exists() and opened.read_text()))
