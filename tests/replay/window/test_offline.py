"""Listeners on loopback hear an ordinary browser in every way, and the replay window in none."""

import json
import select
import shlex
import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from revoir.model.errors import BrowserError
from revoir.replay.window.offline import _dead_proxy
from tests.support.archives import record_page
from tests.support.browsers.browser import REAL_BROWSER, TEST_FLAGS, DrivenBrowser, browser_script
from tests.support.browsers.replayed import ReplayWindow
from tests.support.command import wait_for
from tests.support.servers.site import Site

WAYS = {"fetch", "websocket", "websocket_stream", "beacon", "preconnect", "stun_udp", "turn_udp", "turn_tcp"}
REACH = Path(__file__).with_name("reach.js").read_text()


@contextmanager
def listening():
    """A script that tries every way, and a function that tells which were heard."""
    with ExitStack() as stack:
        sockets = {}
        for way in WAYS:
            kind = socket.SOCK_DGRAM if way.endswith("udp") else socket.SOCK_STREAM
            sockets[way] = stack.enter_context(socket.socket(type=kind))
            sockets[way].bind(("127.0.0.1", 0))
            if kind == socket.SOCK_STREAM:
                sockets[way].listen()
        addresses = {way: f"127.0.0.1:{one.getsockname()[1]}" for way, one in sockets.items()}
        yield (
            f"({REACH})({json.dumps(addresses)})",
            lambda: {way for way, one in sockets.items() if select.select([one], [], [], 0)[0]},
        )


def flags_first(folder):
    return browser_script(folder, "--headless")


def flags_last(folder, *flags):
    script = Path(folder, "browser")
    script.write_text(f'#!/bin/sh\nexec {REAL_BROWSER} "$@" --headless {shlex.join([*TEST_FLAGS, *flags])}\n')
    script.chmod(0o700)
    return script


@pytest.mark.parametrize("wrapper", [flags_first, flags_last])
def test_nothing_leaves_the_window(user, wrapper):
    with Site() as site, listening() as (from_window, heard_window), listening() as (from_control, heard_control):
        site["/"] = "<p>Live"
        record_page(user, site.url(), "<p>Stored")
        with ReplayWindow(user, site.url(), wrapper=wrapper) as window:
            window.loaded(site.url())
            window.ask(from_window)
            assert not site.received
            # The window has had all the time that the control needs, and more.
            with DrivenBrowser("about:blank") as control:
                tab = control.attach(control.call("Target.createTarget", url="about:blank")["targetId"])
                control.call("Page.navigate", tab, url=site.url())
                wait_for(lambda: control.evaluate(tab, "document.body?.textContent") == "Live")
                control.evaluate(tab, from_control)
                wait_for(lambda: heard_control() == WAYS, 30)
            outside = window.call("Target.createTarget", url="about:blank")["targetId"]
            wait_for(
                lambda: outside not in [one["targetId"] for one in window.call("Target.getTargets")["targetInfos"]]
            )
        assert heard_window() == set()


def test_a_wrapper_that_frees_webrtc_is_refused(user):
    record_page(user, "https://a.test/")
    freeing = ReplayWindow(
        user, "https://a.test/", wrapper=lambda folder: flags_last(folder, "--webrtc-ip-handling-policy=default")
    )
    with pytest.raises(BrowserError, match="could reach the network"), freeing:
        pass
    assert not list(user.folder.glob("*/profile"))


def test_the_dead_proxy_refuses_and_cannot_be_taken():
    with _dead_proxy() as proxy:
        address = ("127.0.0.1", int(proxy.rpartition(":")[2]))
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address)
        for reuse_port in (False, True):
            with pytest.raises(OSError, match="in use"):
                socket.create_server(address, reuse_port=reuse_port)
