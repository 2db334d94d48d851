"""The filter's two errors: secrets that are left, and ordinary values that are changed."""

import html
import json
import re
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import quote_plus

from benchmarks.privacy import applications
from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.addresses.urls import without_fragment
from revoir.model.http.headers import header
from revoir.model.redaction.secrets import without_login
from revoir.record.privacy.filter import PrivacyFilter
from tests.support.archives import everything_stored
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.replayed import ReplayWindow
from tests.support.command import wait_for
from tests.support.samples import SHARED
from tests.support.warcs import load

APPLICATIONS = {
    "MediaWiki": applications.mediawiki,
    "Django's admin": applications.django,
    "JupyterLab, token typed": partial(applications.jupyterlab, types_token=True),
    "JupyterLab, token in the URL": partial(applications.jupyterlab, types_token=False),
}
_STAND_IN = re.compile(rb"redacted(?:-[0-9a-f]{16}(?:\.[\w-]+\.redacted)?|-password|(?<==redacted))")
_SEND_FORM = Path(__file__).with_name("send-form.js").read_text().replace("export ", "")


class Comparison:
    """Watches what goes into the filter and what comes out, while it is entered."""

    def __enter__(self):
        self.exchanges, self.replaced = [], {}
        self._original = original = PrivacyFilter.exchange

        def watched(privacy, exchange, settings):
            cleaned = original(privacy, exchange, settings)
            self._compare(exchange, cleaned)
            return cleaned

        PrivacyFilter.exchange = watched
        return self

    def __exit__(self, *_):
        PrivacyFilter.exchange = self._original

    def _compare(self, raw, cleaned):
        self.exchanges.append(raw)
        pairs = [(without_login(without_fragment(raw.request.url)).encode(), cleaned.request.url.encode())]
        pairs += [(raw.body.read(), cleaned.body.read())] if raw.body and cleaned.body else []
        for before, after in pairs:
            self.replaced |= _replaced(before, after) if before != after else {}

    def cookies(self):
        """The HttpOnly ones that are long enough to be more than a name or a number."""
        lines = [value for one in self.exchanges for name, value in one.headers if name.lower() == "set-cookie"]
        lines = [line for value in lines for line in value.splitlines() if "httponly" in line.lower()]
        values = {line.partition(";")[0].partition("=")[2].strip('"') for line in lines}
        return {f"cookie {number}": value for number, value in enumerate(one for one in values if len(one) >= 20)}

    def bodies(self):
        return sum(bool(one.body and header(one.headers, "content-type")) for one in self.exchanges)


def _replaced(before, after):
    """Each value that gave way to a stand-in, with what came just before it. All else must be the same."""
    first, *parts = _STAND_IN.split(after)
    assert before.startswith(first), "the filter changed something other than a value"
    found, position = {}, len(first)
    for part in parts:
        end = before.index(part, position + 1) if part else len(before)
        found[before[position:end].decode(errors="replace")] = before[max(0, position - 30) : position]
        position = end + len(part)
    assert position == len(before), "the filter changed something other than a value"
    return found


def _spellings(secret):
    return {secret, html.escape(secret), json.dumps(secret)[1:-1], quote_plus(secret)}


def _use(browser, application):
    tab = browser.open("about:blank")
    for step in application.steps:
        if isinstance(step, str):
            browser.go(tab, application.origin + step)
        else:
            before = tab.document.visit
            tab.session.send("Runtime.evaluate", expression=f"({_SEND_FORM})({json.dumps(step)})", userGesture=True)
            wait_for(lambda before=before: tab.document.visit is not before)
            browser.quiet(tab)
    if application.replayed[0] in ("/lab", *application.steps[-1:]):
        shown = f"!!document.querySelector({application.replayed[1]!r})"
        wait_for(lambda: browser.evaluate(tab.session, shown))
        browser.quiet(tab)
    browser.close(tab)


def _replays(user, application):
    path, selector = application.replayed
    with ReplayWindow(user, application.origin + path) as window:
        try:
            return bool(window.until(f"!!document.querySelector({selector!r})"))
        except AssertionError:
            return False


def measure_application(name):
    """Whether no secret was left."""
    with tempfile.TemporaryDirectory() as folder:
        user, site = User(Path(folder, "home")), Path(folder, "site")
        site.mkdir()
        with APPLICATIONS[name](site) as application, Comparison() as seen:
            with RecordedBrowser(user) as browser:
                _use(browser, application)
            known = application.secrets() | seen.cookies()
        typed = {value for step in application.steps if isinstance(step, dict) for value in step.values()}
        known |= {f"password {one[-1]}": one for one in typed & {applications.PASSWORD, applications.MISTYPED}}
        stored = everything_stored(user)
        left = [kind for kind, value in known.items() if any(one.encode() in stored for one in _spellings(value))]
        spellings = {one for value in known.values() for one in _spellings(value)}
        others = {value: lead for value, lead in seen.replaced.items() if value not in spellings}
        replay = "works" if _replays(user, application) else "FAILS"
    print(f"{name}: {seen.bodies()} bodies; {len(left)} of {len(known)} secrets left {left or ''}; replay {replay}")
    _list(others)
    return not left and seen.bodies() > 0


def measure_samples():
    """Nobody knows their secrets, so what was replaced is listed for a person to judge."""
    paths = [
        path
        for path in SHARED.glob("samples/*/*")
        if {".warc", ".arc", ".wacz", ".har", ".mhtml", ".mht"} & {*path.suffixes}
    ]
    with tempfile.TemporaryDirectory() as folder, Comparison() as seen:
        for number, path in enumerate(sorted(paths)):
            user = User(Path(folder, str(number)))
            Archive.open(user.archive_path).close()
            load(user, path)
    print(f"Public samples: {len(paths)} files, {seen.bodies()} bodies")
    _list(seen.replaced)


def _list(replaced):
    print(f"  {len(replaced)} other values replaced")
    for value, lead in replaced.items():
        print(f"    …{lead.decode(errors='replace')!r:36} {value[:60]}")
