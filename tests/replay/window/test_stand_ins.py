"""An application that signs in is recorded without its tokens, and still runs in the replay window."""

import base64
import hashlib
import json
from pathlib import Path

from tests.support.archives import everything_stored
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.replayed import ReplayWindow
from tests.support.servers.site import Answer, Site

KEY, TICKET = "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE", "Vb8Nm5+Kd3Hs6/Rf1Gy0PaEq7Zt4Lw9X=="
SIGNATURE = "Xc2Vb8Nm5Kd3q7Zt4Lw9Hs6Rf1Gy0PaE"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJuYW1lIjoiQW5uYWJlbCJ9.{SIGNATURE}"
SHOWN = "document.querySelector('main').textContent"


def test_a_replayed_application_sends_its_stand_ins_back_and_gets_its_answers(user):
    inline = f'window.config = {{apiKey: "{KEY}"}}'
    policy = f"script-src 'self' 'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
    with Site("ferns.localhost") as site, RecordedBrowser(user) as live:
        page = f'<main></main><script>{inline}</script><script type="module" src="/signing-in.js"></script>'
        site["/"] = Answer(page, headers={"Content-Security-Policy": policy})
        site["/signing-in.js"] = (Path(__file__).with_name("app") / "signing-in.js").read_text()
        site["/login"] = Answer(json.dumps({"access": JWT, "ticket": TICKET}), "application/json")
        site["/by-query"], site[f"/by-path/{KEY}"], site["/by-header"], site["/by-body"] = "1", "2", "3", "4"
        tab = live.open(site.url())
        assert live.evaluate(tab.session, SHOWN) == "Annabel 1 2 3 4"
        live.close(tab)
    stored = everything_stored(user)
    assert not [secret for secret in (KEY, TICKET[:6], SIGNATURE) if secret.encode() in stored]
    with ReplayWindow(user, site.url()) as window:
        assert window.until(SHOWN) == "Annabel 1 2 3 4"
        assert not window.gaps
