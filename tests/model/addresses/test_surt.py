import pytest

from revoir.model.addresses.urls import surt


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.org/A/?y=2&x=1", "org,example)/a?x=1&y=2"),
        ("http://example.org", "org,example)/"),
        ("http://me@www2.example.org.:80/?#top", "org,example)/"),
        ("https://a.example.org:8443/a%2Fb", "org,example,a:8443)/a%2fb"),
        ("http://192.0.2.1/a b/é", "1,2,0,192)/a%20b/%c3%a9"),
        ("http://[::1]:81/", "[::1]:81)/"),
        ("urn:Page 1", "urn:page%201"),
    ],
)
def test_keys(url, key):
    assert surt(url) == key
