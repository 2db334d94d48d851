"""No needless copies, as real Chromium loads a page again with its cache, validators and media ranges."""

import hashlib
from dataclasses import dataclass

import pytest
from playwright.sync_api import sync_playwright

from revoir.archive.archive import Archive
from tests.end_to_end.harbour import Harbour
from tests.support.browsers.running import Installation

THEME = "static/theme.css"  # Reached only through another sheet's @import.


@dataclass
class Holdings:
    visits: int
    versions: int
    bodies: set  # The hashes of all that are not renderings or thumbnails.


def holdings(revoir):
    [page] = revoir.json("list")
    with Archive.open(revoir.user.archive_path) as archive:
        rows = archive.database.run(
            "SELECT sha256 FROM bodies WHERE id NOT IN (SELECT body_id FROM renderings)"
            " AND id NOT IN (SELECT thumbnail_id FROM renderings WHERE thumbnail_id IS NOT NULL)"
        )
    return Holdings(page["visits"], page["versions"], {sha256 for (sha256,) in rows})


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The archive after a first visit, a revisit, and a visit after one colour changed."""
    with sync_playwright() as playwright, Harbour() as site:
        revoir = Installation(tmp_path_factory.mktemp("versions"), playwright)

        def visit():
            with revoir.browsing() as page:
                page.goto(site.url("www/index.html"))
                page.wait_for_selector("body.ready")
            return holdings(revoir)

        first, again = visit(), visit()
        old = site.bodies[site.url(THEME)]
        new = old.replace(b"#fdf6e3", b"#e3f6fd")
        assert new != old and len(new) == len(old)
        site.put(THEME, new)
        return first, again, visit(), new


def test_a_revisit_adds_a_visit_and_no_version(history):
    first, again, _, _ = history
    assert (first.visits, first.versions) == (1, 1)
    assert again == Holdings(visits=2, versions=1, bodies=first.bodies)


def test_a_change_of_the_same_size_adds_a_version_and_only_the_new_body(history):
    first, _, changed, new = history
    assert changed == Holdings(visits=3, versions=2, bodies=first.bodies | {hashlib.sha256(new).digest()})
