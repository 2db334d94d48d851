import pytest

from revoir.model.addresses.urls import lookup_key, page_url, typed_url
from revoir.model.errors import BadInputError


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" Example.ORG ", "https://example.org/"),
        ("example.org:8443/a b", "https://example.org:8443/a%20b"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1:8000/x", "http://127.0.0.1:8000/x"),
        ("HTTP://bücher.example:80/é", "http://xn--bcher-kva.example/%C3%A9"),
    ],
)
def test_typed_urls(typed, url):
    assert typed_url(typed) == url


@pytest.mark.parametrize(
    "typed", ["", "two words", "file:///etc/passwd", "javascript:alert(1)", "--flag", "./page.html"]
)
def test_what_is_no_web_address_is_refused(typed):
    with pytest.raises(BadInputError):
        typed_url(typed)


@pytest.mark.parametrize(
    ("fragment", "is_route"),
    [("#/a", True), ("#!a", True), ("#inbox/42", True), ("#intro", False), ("#/", False), ("#:~:text=a/b", False)],
)
def test_only_routes_name_pages(fragment, is_route):
    assert page_url("https://a.test/" + fragment) == "https://a.test/" + fragment * is_route


def test_look_up_keys_are_loose_only_where_the_meaning_is_the_same():
    assert lookup_key("http://www.a.test/%7e?b=2&a=%2f") == lookup_key("https://a.test/~?a=%2F&b=2")
    assert lookup_key("https://a.test/C%2B%2B_%28a%2C_b%29?u=a%3A%2F&v%5B%5D=%27&vA") == lookup_key(
        "https://a.test/C++_(a,_b)?vA&v[]='&u=a:/"
    )
    distinct = ["/a", "/A", "/a/", "/a?x=1&x=2", "/a?x=2&x=1", ":8/a", "/a%2Fb", "/a/b", "/a#/b"]
    distinct += ["/a%3Fx=1", "/a?x=1", "/a?x%3D1", "/a?x=1%26x=2", "/a?x=+", "/a?x=%2B", "/%2541"]
    assert len({lookup_key("https://a.test" + rest) for rest in distinct}) == len(distinct)
