from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.redaction.secrets import Secrets
from revoir.model.values import Request

SECRETS = Secrets(b"key")
MARKER = "MARKERmarker0123456789"


@pytest.mark.parametrize(
    "url",
    [
        f"https://a.test/?access_token={MARKER}",
        f"https://a.test/cb?code={MARKER}&state=1",
        f"https://a.test/#id_token={MARKER}&x=1",
        f"https://a.test/#/route?apiKey={MARKER}",
        f"https://a.test/x;jsessionid={MARKER}?a=1",
        f"https://ann:{MARKER}@a.test/",
        f"https://a.test/?user%5Bpassword%5D={MARKER}",
        f"https://a.test/o?X-Amz-Signature={MARKER}",
        f"https://a.test/verify/eyJhbGciOiJIUzI1NiJ9.eyJ{MARKER}.c2ln",
        "https://a.test/login?next=" + quote(f"https://b.test/?token={MARKER}", safe=""),
        f"https://a.test/reset/MQ/{MARKER}/",
        f"https://a.test/accounts/password-reset/confirm/MQ/{MARKER}",
        f"https://a.test/api.php?wlowner=Ann&wltoken={MARKER}",
        f"https://a.test/login?next=/b?token={MARKER}",
    ],
)
def test_secrets_leave_urls_and_the_headers_that_hold_urls(url):
    cleaned = SECRETS.url(url)
    assert MARKER not in cleaned
    assert SECRETS.url(cleaned) == cleaned
    assert MARKER not in repr(SECRETS.headers((("Referer", url), ("Link", f"<{url}>; rel=next"))))


@pytest.mark.parametrize(
    "query",
    [
        *("q=password", "code=FR&key=title", "author=ann&design=x", "a=%zz&&b", "next=%2Fa%3Fb%3D1"),
        *("key=PROJECT-ALPHA-10234", "code=US&state=CA", "token=ETH", "pwd=/home/ann", "pwd=%2Fhome%2Fbob"),
        *(f"pageToken={MARKER}", "token=wrapped-bitcoin", "auth=1", "session=2026-autumn-plenary", "pin=560001"),
        *("pass=gotthard", "show_password=1", "password_reset=done", "key=uploads/3f9a8c7b6d5e4f3a3f9a8c7b.jpg"),
    ],
)
def test_other_urls_are_untouched(query):
    assert SECRETS.url(f"https://a.test/@ann?{query}") == f"https://a.test/@ann?{query}"


def test_tokens_stay_distinct_and_passwords_cannot_be_guessed():
    assert SECRETS.url(f"https://a.test/?token={MARKER}1") != SECRETS.url(f"https://a.test/?token={MARKER}2")
    assert SECRETS.url("https://a.test/?pin=1111") != SECRETS.url("https://a.test/?pin=2222")
    assert SECRETS.url("https://a.test/?user=ann&pin=1111") == SECRETS.url("https://a.test/?user=ann&pin=2222")
    assert SECRETS.url("https://a.test/?password=1") == SECRETS.url("https://a.test/?password=2")


@pytest.mark.parametrize(
    "name",
    ["Cookie", "set-cookie", "Authorization", "Proxy-Authorization", "X-API-Key", "X-CSRF-Token", "X-Auth", "apikey"],
)
def test_credential_headers_lose_their_values(name):
    [(kept, value)] = SECRETS.headers(((name, MARKER),))
    assert kept == name
    assert value.startswith("redacted")


def digest(content_type, body):
    return SECRETS.request_digest(Request("https://a.test/", "POST", (("Content-Type", content_type),), body.encode()))


@pytest.mark.parametrize(
    ("content_type", "template"),
    [
        ("application/x-www-form-urlencoded", "user={0}&password={1}"),
        ("application/json", '{{"login": {{"user": "{0}", "newPassword": "{1}"}}}}'),
        (
            "multipart/form-data; boundary=b{1}",
            '--b{1}\r\nContent-Disposition: form-data; name="user"\r\n\r\n{0}\r\n'
            '--b{1}\r\nContent-Disposition: form-data; name="pwd"\r\n\r\n{1}\r\n--b{1}--\r\n',
        ),
    ],
)
def test_a_request_digest_ignores_passwords_and_nothing_else(content_type, template):
    def of(*values):
        return digest(content_type.format(*values), template.format(*values))

    assert of("ann", "one") == of("ann", "two") != of("bob", "one")


PIECES = st.sampled_from([*"?&#;=/%@a", "token", "code", "state=", "password", "%3F", "%3D", "%25", "next", MARKER])


@given(st.lists(PIECES).map("".join))
def test_cleaning_twice_changes_nothing(rest):
    cleaned = SECRETS.url("https://a.test/" + rest)
    assert SECRETS.url(cleaned) == cleaned
