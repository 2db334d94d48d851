"""Giving a page what it started from: the browser's environment, and its storage.

A command that is sent during a navigation may arrive after the page's first script has run. So the tab first goes to
an empty page of the same origin, which fills the storage and leads on.
"""

import json
import secrets
from importlib.resources import files

from revoir.archive.starts import StartingStorage
from revoir.browser.cdp import Command
from revoir.model.addresses.urls import absolute
from revoir.model.values import Environment
from revoir.replay.window.answers import WindowAnswer

_RESTORE = files(__package__).joinpath("restore.js").read_text("utf-8")
_HEADERS = (("Content-Type", "text/html; charset=utf-8"), ("Referrer-Policy", "no-referrer"))


def emulation(environment: Environment | None) -> list[Command]:
    """An empty value gives the browser's own back."""
    scheme, languages, time_zone = environment or ("", "", "")
    return [
        ("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        ("Emulation.setUserAgentOverride", {"userAgent": "", "acceptLanguage": languages}),
        ("Emulation.setLocaleOverride", {"locale": languages.partition(",")[0]}),
        ("Emulation.setTimezoneOverride", {"timezoneId": time_zone}),
    ]


def stopover(url: str, storage: StartingStorage) -> tuple[str, WindowAnswer]:
    """The address of that empty page on the way to `url`, and the page."""
    arguments = [[(item.area, item.key, item.value) for item in storage.items], storage.is_whole, url]
    call = json.dumps(arguments).replace("<", "\\u003c")
    page = f'<meta name="color-scheme" content="light dark"><script>{_RESTORE}restore(...{call})</script>'
    return absolute(url, f"/.revoir-{secrets.token_hex(8)}") or url, WindowAnswer(200, _HEADERS, page.encode())
