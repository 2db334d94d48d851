"""A browser asks the proxy about all that it has cached, and the origin hears no more than it would have."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.values import Request
from revoir.proxy.past.freshness import Freshness
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Answer, Site

IMAGE = {"Sec-Fetch-Dest": "image", "Accept-Language": "en"}
LONG_AGO, FAR_OFF = "Mon, 01 Jan 2001 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"
HOUR = {"Cache-Control": "max-age=3600", "ETag": '"e"'}


@pytest.mark.parametrize(
    ("headers", "second_request", "hits"),
    [
        (HOUR, {}, 1),
        ({"Cache-Control": "public, max-age=3600, immutable"}, {}, 1),
        ({"Expires": FAR_OFF}, {}, 1),
        ({"Last-Modified": LONG_AGO}, {}, 1),
        (HOUR, {"Cache-Control": "max-age=0"}, 2),
        (HOUR, {"Sec-Fetch-Dest": "document"}, 2),
        (HOUR, {"If-None-Match": '"other"'}, 2),
        (HOUR | {"Vary": "Accept-Language"}, {"Accept-Language": "fr"}, 2),
        (HOUR | {"Age": "3600"}, {}, 2),
        ({"Cache-Control": "no-cache", "Last-Modified": LONG_AGO}, {}, 2),
        ({"Cache-Control": "stale-while-revalidate=60", "Last-Modified": LONG_AGO}, {}, 2),
        ({"Expires": "0", "Last-Modified": LONG_AGO}, {}, 2),
    ],
)
def test_the_proxy_confirms_only_what_the_browser_would_not_have_asked_for(user, headers, second_request, hits):
    with Proxied(user) as proxy, Site() as site:
        site["/"] = Answer("x", headers=headers)
        first = proxy.fetch(site.url(), IMAGE).headers
        assert "no-cache" in first.get_all("Cache-Control")
        condition = {"If-None-Match": first["ETag"]} if first["ETag"] else {"If-Modified-Since": first["Last-Modified"]}
        second = proxy.fetch(site.url(), IMAGE | condition | second_request)
        assert (site.hits("/"), second.status == 304 or hits == 2) == (hits, True)
        assert proxy.fetch(site.url()).headers["Cache-Control"] == headers.get("Cache-Control")  # As for curl.
        assert [header for header in proxy.recorded(site.url()).headers if "revoir" in header[1]] == []


NAMES = st.sampled_from(["Cache-Control", "Expires", "Date", "Age", "Last-Modified", "Vary", "ETag", "Pragma"])
VALUES = st.text() | st.sampled_from(["max-age=²", "max-age=" + "9" * 5000, "1 Jan 99999999999 0:0", LONG_AGO, "*"])


@given(st.lists(st.tuples(NAMES, VALUES)), st.sampled_from([200, 206, 301, 304, 404]))
def test_no_answer_that_could_be_fresh_passes_unmarked(others, status):
    headers = (("Cache-Control", "max-age=60"), *others)
    added = Freshness().added_headers("::1", Request("http://a.test/", "GET", tuple(IMAGE.items())), status, headers)
    assert ("Cache-Control", "no-cache") in added
