import pytest

from revoir.model.http.sharing import impersonal, may_share
from revoir.model.values import Request

SITES = {"a.test"}
URL = "https://docs.a.test/page?q=ferns"


def test_a_public_exchange_of_a_listed_site_is_shared():
    request = Request(URL, headers=(("Accept", "*/*"), ("Cache-Control", "max-age=0")))
    assert may_share(request, 200, (("Cache-Control", "public, no-cache"), ("Vary", "Cookie")), SITES)


@pytest.mark.parametrize(
    "url",
    [
        "https://b.test/",
        "https://nota.test/",
        "https://a.test.b.test/",
        "https://me:pw@a.test/",
        "https://a.test/?access_token=x",
        "https://a.test/f?X-Amz-Signature=x",
        "https://a.test/p;jsessionid=x",
        "https://a.test/?next=%2Fin%3Fpassword%3Dx",
    ],
)
def test_other_sites_and_secret_urls_are_not(url):
    assert not may_share(Request(url), 200, (), SITES)


@pytest.mark.parametrize(
    "header",
    [
        ("COOKIE", "a=b"),
        ("Cookie", "redacted"),
        ("Authorization", "Basic eDp5"),
        ("X-Api-Key", "x"),
        ("X-CSRF-Token", "x"),
        ("Referer", "https://a.test/?token=x"),
        ("Cache-Control", "no-store"),
    ],
)
def test_a_request_with_a_credential_is_not(header):
    assert not may_share(Request(URL, headers=(header,)), 200, (), SITES)


@pytest.mark.parametrize(
    "header",
    [
        ("set-cookie", ""),
        ("Cache-Control", "max-age=5,Private"),
        ("Cache-Control", 'private="x"'),
        ("cache-control", "NO-STORE"),
        ("Location", "/in?token=x"),
    ],
)
def test_an_answer_for_one_person_is_not(header):
    assert not may_share(Request(URL), 200, (("Cache-Control", "public"), header), SITES)


@pytest.mark.parametrize(("method", "status"), [("POST", 200), ("GET", 401), ("GET", 304), ("GET", None)])
def test_writes_refusals_and_failures_are_not(method, status):
    assert not may_share(Request(URL, method), status, (), SITES)


def test_a_copy_does_not_tell_where_the_member_came_from():
    headers = (("Referer", "https://a.test/inbox/7"), ("Origin", "https://b.test"), ("X-Employee", "7"))
    assert impersonal(Request(URL, headers=headers), SITES).headers == (("referer", "https://a.test/"),)
