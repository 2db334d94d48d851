"""What the memory cache revalidates is stored, even if its first load was not."""

from revoir.model.values import Role
from tests.support.servers.site import Answer

COMPONENTS = {
    "/app.js": ("/* café */".encode("latin-1"), "text/javascript; charset=iso-8859-1"),
    "/site.css": (b"p { color: teal }", "text/css"),
    "/dot.svg": (b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>', "image/svg+xml"),
}


def test_a_304_for_what_first_loaded_during_a_pause(browser, site):
    site["/paused"] = site["/resumed"] = (
        "<link rel=stylesheet href=/site.css><script src=/app.js></script><img src=/dot.svg>"
    )
    for path, (body, content_type) in COMPONENTS.items():
        site[path] = Answer(body, content_type, headers={"Cache-Control": "no-cache", "ETag": '"1"'})
    browser.user.change_settings(paused=True)
    try:
        tab = browser.open(site.url("/paused"))
    finally:
        browser.user.change_settings(paused=False)

    browser.go(tab, site.url("/resumed"))

    stored = {
        one.exchange.url.removeprefix(site.origin): one.exchange.problem or browser.body(one.exchange)
        for one in browser.components(site.url("/resumed"))
        if one.role is Role.COMPONENT
    }
    assert stored == {path: body for path, (body, _) in COMPONENTS.items()}
    assert [request.path for request in site.received if "If-None-Match" in request.headers].count("/app.js") == 1
    assert {site.hits(path) for path in COMPONENTS} == {2}
    assert browser.page(site.url("/paused")) is None
