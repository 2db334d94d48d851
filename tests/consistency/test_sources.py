import gzip
from contextlib import nullcontext
from itertools import pairwise

import pytest
import trustme

from revoir.archive.read import trails
from revoir.archive.statistics import activity, space
from revoir.consistency.pages.sources import CrawlLimits, PageLoader
from revoir.formats.exporting.selection import Selection
from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.model.gaps import Cause, Gap
from revoir.model.moments import LATEST, Moment, now
from revoir.model.values import Kind
from tests.support.archives import at, everything_stored, exchange, record_page
from tests.support.servers.lab_site import MEMBER_WRAPPERS, lab_files, serve_lab_site, write_lab_site
from tests.support.servers.raw_origin import RawOrigin
from tests.support.servers.site import Answer, Site

QUICK = CrawlLimits(delay=0)


@pytest.fixture
def site():
    with Site() as served:
        yield served


def links(*targets):
    return "".join(f"<a href={target}>link</a>" for target in targets)


def redirect(target):
    return Answer(status=302, headers={"Location": target})


def load(user, page, moment=None):
    with PageLoader(user, moment) as pages:
        return pages.load(page)


def test_local_files(user, tmp_path):
    write_lab_site(tmp_path / "lab")
    write_lab_site(tmp_path / "lab/.git")
    with PageLoader(user, base=tmp_path) as pages:
        assert {one.name: one.data for one in pages.site("lab")} == {f"lab/{n}": d for n, d in lab_files().items()}
        assert pages.expand("lab/people/*.html") == [f"lab/{name}" for name in MEMBER_WRAPPERS]
        assert pages.load("lab").path == pages.load((tmp_path / "lab/index.html").as_uri()).path
        for name in ("nothing.html", "lab/people", "ftp://localhost/a", "", "a" * 5000):
            with pytest.raises(RevoirError):
                pages.load(name)
    assert not user.archive_path.exists()


def test_a_crawl_keeps_to_its_prefix_and_to_robots_txt(user, site):
    site["/robots.txt"] = "\ufeffUser-agent: *\r\nDisallow: /lab/private*\r\n"
    site["/lab"] = redirect("/lab/")
    site["/lab/"] = links("a#x", "a", "/other", "/lab2/", "private/x", "x.pdf", "out", "sly", "gone", "image", "feed")
    site["/lab/a"] = "<meta name=ROBOTS content=nofollow>" + links("never")
    site["/lab/out"], site["/lab/sly"] = redirect("/other"), redirect("/lab/private")
    site["/lab/image"], site["/lab/feed"] = Answer(b"x", "image/png"), Answer("<rss/>", "application/rss+xml")
    told = []
    with PageLoader(user) as pages:
        names = [one.name for one in pages.site(site.url("/lab"), lambda *counts: told.append(counts), QUICK)]
    assert names == [site.url(f"/lab/{name}") for name in ("", "a", "feed")]
    asked = ["/robots.txt", "/lab", *(f"/lab/{name}" for name in ("", "a", "out", "sly", "gone", "image", "feed"))]
    assert [one.path for one in site.received] == asked
    assert told[-1] == (3, 3)
    assert "404" in pages.warnings[0] and "robots.txt" in pages.warnings[1]


@pytest.mark.parametrize("robots", [Answer("User-agent: revoir\nDisallow: /"), Answer(status=503)])
def test_a_site_that_refuses_is_not_crawled(user, site, robots):
    site["/robots.txt"], site["/"] = robots, "Home"
    with PageLoader(user) as pages, pytest.raises(RevoirError, match=r"robots\.txt"):
        list(pages.site(site.url(), limits=QUICK))
    assert not site.hits("/")


def test_an_endless_site_is_crawled_at_its_rate_up_to_the_limit(user, site):
    site["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.1"
    site["/"] = lambda _: Answer(links(f"?n={len(site.received)}"))
    with PageLoader(user) as pages:
        times = [one.seen for one in pages.site(site.url(), limits=CrawlLimits(pages=3, delay=0))]
    assert len(times) == 3 and all(later - one >= 100_000 for one, later in pairwise(times))
    assert "limit of 3 pages" in pages.warnings[0]


def test_pages_that_fail_say_why(user, site, monkeypatch):
    monkeypatch.setattr(limits, "FETCHED_BYTES", 1000)
    monkeypatch.setattr(limits, "REDIRECTS", 1)
    site["/loop"], site["/file"] = redirect("/loop"), redirect("file:///x")
    site["/large"] = Answer(gzip.compress(b"x" * 2000), headers={"Content-Encoding": "gzip"})
    for path, cause in {"/gone": "404", "/loop": "redirects", "/file": "not on the web", "/large": "limit"}.items():
        with pytest.raises(RevoirError, match=cause):
            load(user, site.url(path))


def test_certificates_are_checked(user, tmp_path, monkeypatch):
    ca = trustme.CA()
    with Site(ca=ca) as site:
        site["/"] = "Secure"
        with pytest.raises(RevoirError, match="certificate"):
            load(user, site.url())
        ca.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert load(user, site.url()).data == b"Secure"


@pytest.mark.parametrize("end", [b"", b"</ul></html>\n<!-- cached -->\n"])
def test_a_page_that_may_be_cut_is_read_only_if_it_has_its_last_tag(user, tmp_path, monkeypatch, end):
    (ca := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    page = b"<ul><li>Ann" + end
    with RawOrigin(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + page, ca) as origin:
        for moment in (None, LATEST):
            with (
                PageLoader(user, moment) as pages,
                nullcontext() if end else pytest.raises(RevoirError, match="cut short"),
            ):
                assert pages.load(origin.url).data == page


def test_a_stored_page_is_read_though_encoded_again_but_a_wall_is_not(user):
    url, gap = "https://a.test/", Gap(Cause.REENCODED)
    record_page(user, url, "<title>Just a moment...</title><p>Wait", "2020")
    record_page(user, url, exchange(url, "<li>Ann", "2021", kind=Kind.DOCUMENT, error=gap), "2021")
    with PageLoader(user, LATEST) as latest, PageLoader(user, Moment(at("202006"))) as earlier:
        assert latest.load(url).data == b"<li>Ann"
        with pytest.raises(RevoirError, match="a check for robots"):
            earlier.load(url)


def test_an_upstream_proxy_is_used(user, site, monkeypatch):
    with Site() as proxy:
        for name, value in {"http_proxy": proxy.origin, "no_proxy": "", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        proxy[site.url()] = "Relayed"
        assert load(user, site.url()).data == b"Relayed"


def test_a_pattern_finds_pages_in_a_folder_with_no_index(user, site):
    home = serve_lab_site(site)
    del site.routes["/lab/people/b.html"]
    wanted = [home + name for name in MEMBER_WRAPPERS]
    with PageLoader(user) as pages:
        assert pages.expand(f"{home}people/*.html") == wanted
        pages.load(wanted[0])
    assert site.hits("/lab/people/a.html") == 1
    with PageLoader(user, LATEST) as pages:
        assert pages.expand(f"{home}people/*.html") == [url for url in wanted if not url.endswith("b.html")]


def test_the_archive_gives_the_rendering_of_the_moment(user):
    url = "https://example.org/lab/a.html"
    record_page(user, url, "<p>Old", "2020")
    record_page(user, url, "<script></script>", "2022", rendering="<li>Built")
    record_page(user, "https://example.org/laboratory", "<p>Other", "2020")
    assert load(user, url, Moment(at("2021"))).data == b"<p>Old"
    with PageLoader(user, LATEST) as pages:
        assert [one.data for one in pages.site("https://example.org/lab/")] == [b"<li>Built"]
    with pytest.raises(RevoirError, match="first seen"):
        load(user, url, Moment(at("2019")))


def test_checks_add_versions_and_never_visits(user, archive, site, revoir, tmp_path):
    def browsing():
        [page] = archive.pages.spellings(site.url("/seen"))
        counts = space.totals(archive).visits, Selection().choose(archive).visit_count
        return counts, activity.activity(archive, LATEST), trails.during(archive, LATEST), page.visits, page.last_visit

    record_page(user, site.url("/seen"), "<p>Before", "2020")
    before, moments = browsing(), []
    site["/seen"], site["/moved"] = "<p>After", redirect("/new")
    for text in ("aardvark", "aardvark", "buffalo", "buffalo", "aardvark"):
        site["/new"] = Answer(f"<title>New</title>{text}", headers={"Set-Cookie": "s=hunter2hunter2"})
        load(user, site.url("/seen"))
        load(user, site.url("/moved"))
        moments.append((Moment(now()), text))
    assert browsing() == before
    totals = space.totals(archive)
    assert (totals.versions, totals.exchanges) == (4, 2 + 3 * 2)
    assert all(load(user, site.url("/moved"), moment).data.endswith(text.encode()) for moment, text in moments)
    assert b"hunter2" not in everything_stored(user)
    assert ("New", 0, 2) in [(one["title"], one["visits"], one["versions"]) for one in revoir.json("list")]
    assert [one["url"] for one in revoir.json("search", "buffalo")] == [site.url("/new")]
    record_page(user, site.url("/new"), "<p>Imported later", "2021")
    revoir("verify", "--deep")


def test_nothing_is_recorded_while_paused(user, archive, site):
    user.change_settings(paused=True)
    site["/"] = "Private"
    assert load(user, site.url()).data == b"Private"
    assert space.totals(archive).exchanges == 0
