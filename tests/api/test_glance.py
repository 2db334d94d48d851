"""What the extension's button is told of an open page."""

import pytest

from revoir.api.library import Library
from revoir.model.values import Kind, Via
from tests.support.archives import exchange, record_exchanges, record_page

URL = "https://harbour.test/tides"


@pytest.fixture
def library(user):
    with Library(user) as opened:
        yield opened


def seen(user, text, when, url=URL, **fields):
    return record_page(user, url, f"<p>{text}", when, rendering=f"<p>{text}", **fields)


def test_neither_a_crawl_nor_a_tab_left_in_the_background_was_read(user, library):
    seen(user, "High water at nine", "202601", dwell_seconds=30)
    seen(user, "High water at ten", "202602")
    seen(user, "High water at ten", "202603", via=Via.CRAWL)
    glance = library.glance(URL, seen(user, "High water at ten", "202604").uid, 5)
    assert (glance.last_read.at.month, glance.last_read.is_same) == (1, False)
    assert [(one.at.month, one.added, one.removed) for one in glance.versions] == [(3, "ten", "nine"), (1, "", "")]


def test_a_page_is_called_unchanged_only_once_its_rendering_is_known(user, library):
    seen(user, "High water at nine", "202601")
    assert library.glance(URL, seen(user, "High water at nine", "202602").uid, 5).last_read.is_same
    assert not library.glance(URL, record_page(user, URL, "<p>High water at nine", "202603").uid, 5).last_read.is_same
    assert library.glance(URL, None, 5).last_read is None


def test_another_spelling_stands_in_but_the_end_of_an_old_redirect_does_not(user, library):
    seen(user, "Sign in", "202601", "https://harbour.test/login")
    moved = exchange(URL, seen="202601", kind=Kind.DOCUMENT, status=302, headers={"Location": "/login"})
    record_exchanges(user, moved)
    assert (library.glance(URL, None, 5), library.count_copies(URL, None).copies) == (None, 0)
    seen(user, "High water at nine", "202602")
    assert library.glance("http://harbour.test/tides#noon", None, 5).url == URL
