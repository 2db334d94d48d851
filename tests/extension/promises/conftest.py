"""One browser of each family serves all these tests, with a copy kept of what it sends to the host."""

import base64
import json
import re
import shlex
import struct
from contextlib import suppress
from pathlib import Path

import pytest

from revoir.model import limits
from tests.support.browsers.everyday import EVERYDAY
from tests.support.command import wait_for
from tests.support.servers.site import Site
from tests.support.traces import all_bytes

_BASE64 = re.compile(rb"[A-Za-z0-9+/]{16,}={0,2}")
_PROBE = """
import { status as probedStatus } from "./link.js";
import { policy as probedPolicy } from "./policy.js";
let probed;
setInterval(() => {
  const known = JSON.stringify([probedStatus.state, probedPolicy.isRecording, probedPolicy.excluded.length]);
  if (probed !== known) fetch("LISTENER", { method: "POST", body: `[${Date.now()}, ${(probed = known)}]` });
}, 50);
"""


class Port:
    """From the browser's next host on."""

    def __init__(self, browser):
        self._browser, self._copies = browser, browser.folder / "port"
        self._copies.mkdir()
        manifest = next(browser.folder.rglob("org.revoir.host.json"))
        self.launcher = Path(json.loads(manifest.read_bytes())["path"])
        real, copies = self.launcher.rename(browser.folder / "launcher"), shlex.quote(str(self._copies))
        self.launcher.write_text(f'#!/bin/bash\nexec {shlex.quote(str(real))} "$@" < <(exec tee {copies}/$$)\n')
        self.launcher.chmod(0o700)

    def hosts_started(self):
        return len([*self._copies.iterdir()])

    def messages(self):
        found = []
        for copy in sorted(self._copies.iterdir(), key=lambda copy: copy.stat().st_mtime):
            with copy.open("rb") as file, suppress(struct.error, ValueError):
                pieces = []
                while True:
                    pieces.append(json.loads(file.read(*struct.unpack("=I", file.read(4))))["text"])
            found += map(json.loads, "".join(pieces).split("\0")[:-1])
        return found

    def all_bytes(self):
        text = json.dumps(self.messages()).encode()
        decoded = (base64.b64decode(run + b"==") for run in _BASE64.findall(text) if len(run.rstrip(b"=")) % 4 != 1)
        return b"\n".join([text, *decoded])


class Watched:
    """Adds what these tests ask of a browser. Its copy of the extension tells them its status and policy."""

    backlog = 8 * limits.MIB
    """In place of the real bound, which takes long to reach."""

    def _start(self, extension):
        link = extension / "background/link.js"
        link.write_text(link.read_text().replace("settings.backlog_bytes ?? backlog", str(self.backlog)))
        self._listener = self.enter_context(Site())
        with (extension / "background/main.js").open("a") as main:
            main.write(_PROBE.replace("LISTENER", self._listener.url()))
        super()._start(extension)

    def _reports(self):
        return [known for _, known in sorted(json.loads(one.body) for one in tuple(self._listener.received))]

    def states_shown(self):
        return [state for state, *_ in self._reports()]

    def await_state(self, state):
        wait_for(lambda: self.states_shown()[-1:] == [state], 40)

    def set(self, **settings):
        """Returns once the extension knows."""
        self.user.change_settings(**settings)
        wanted = self.user.settings()
        wait_for(lambda: self._reports()[-1][1:] == [not wanted.paused, len(wanted.exclusions)], 30)

    def flush(self):
        """All that has happened so far has then crossed the port, and reached the archive."""
        with Site("last.localhost") as site:
            site["/"] = "<p>The last page"
            self.visit(site.url(), "The last page")

    def stored_bytes(self):
        """Apart from the list of excluded sites."""
        return all_bytes(self.user).replace((self.user.folder / "settings.toml").read_bytes().lower(), b"")

    def traces(self, *markers):
        """Where each is found."""
        self.flush()
        places = {"port": self.port.all_bytes().lower(), "archive": self.stored_bytes()}
        found = ((name, data, marker, data.find(marker.lower())) for name, data in places.items() for marker in markers)
        return [(name, data[max(at - 150, 0) : at + 80]) for name, data, marker, at in found if at >= 0]


@pytest.fixture(scope="package", params=EVERYDAY)
def everyday(request, tmp_path_factory):
    watched = type("Browser", (Watched, EVERYDAY[request.param]), {})
    flags = ["--enable-unsafe-extension-debugging"] * (request.param == "chromium")  # To load a second extension.
    with watched(tmp_path_factory.mktemp(request.param), *flags) as browser:
        browser.await_state("recording")
        browser.port = Port(browser)  # A host ends when its launcher has changed.
        wait_for(browser.port.messages)
        browser.await_state("recording")
        yield browser


@pytest.fixture(autouse=True)
def _default_settings(everyday):
    yield
    everyday.set(paused=False, excluded=[])
