import threading
from pathlib import Path

import pytest

from revoir.archive.archive import Archive
from revoir.record.save import save_pages
from tests.support.archives import record_page
from tests.support.browsers.browser import browser_script
from tests.support.servers.site import Answer, Site


@pytest.fixture
def site(revoir, tmp_path, monkeypatch):
    revoir.environment["REVOIR_BROWSER"] = str(browser_script(tmp_path))
    monkeypatch.setenv("REVOIR_BROWSER", revoir.environment["REVOIR_BROWSER"])
    with Site() as served:
        yield served


def test_saves_what_it_can_and_names_each_failure(revoir, user, site, tmp_path):
    user.change_settings(excluded=["bank.test"])
    site["/"] = "<title>Home</title><script>alert('Hello'); document.write('<p>Writ' + 'ten')</script>"
    site["/absent"] = Answer("<script>setTimeout(() => fetch('/late').then(r => r.text()), 900)</script>", status=404)
    site["/late"] = "Late"
    site["/a.zip"] = b"PK\x03\x04\xff"
    site["/to-bank"] = Answer(status=302, headers={"Location": f"http://bank.test:{site.port}/"})
    listed = tmp_path / "urls.txt"
    listed.write_text(f"\ufeff# Reading\r\n\r\n  {site.url('/a.zip')}  \r\n{site.url()}\r\n")
    piped = f"http://nowhere.invalid/\n{site.url('/to-bank')}\n{site.url('/absent')}".encode()

    done = revoir("save", site.url(), "bank.test", "-", "--from", listed, input=piped, expect=1)

    assert done.stdout == b""
    assert done.stderr.decode().splitlines() == [
        f"Saved {site.url()}",
        "Not saved: https://bank.test/: the site is excluded; see `revoir exclude`",
        "Not saved: http://nowhere.invalid/: net::ERR_NAME_NOT_RESOLVED",
        f"Not saved: {site.url('/to-bank')}: the site is excluded; see `revoir exclude`",
        f"Saved {site.url('/absent')} (HTTP 404)",
        f"Saved {site.url('/a.zip')}",
        "revoir: 3 of 6 pages could not be saved.",
    ]
    assert b"<p>Written" in revoir("cat", site.url(), "--rendered").stdout
    assert revoir("cat", site.url("/a.zip")).stdout == b"PK\x03\x04\xff"
    assert revoir("cat", site.url("/late")).stdout == b"Late"
    assert list(user.folder.glob("save-*")) == []


def test_it_scrolls_to_what_loads_late_and_names_the_limit_on_an_endless_feed(user, site, monkeypatch):
    monkeypatch.setattr("revoir.model.limits.SCROLLED_SCREENS", 16)
    site["/"], site["/more"] = Path(__file__).with_name("lazy_page.html").read_text(), "Post"
    pictures = {site.url(f"/{name}.png") for name in ("carousel", "observed", "native")}
    for url in pictures:
        site[url.removeprefix(site.origin)] = Answer("<svg xmlns='http://www.w3.org/2000/svg'/>", "image/svg+xml")

    ending, endless = save_pages(user, [site.url(), site.url("/?endless")])

    assert (ending.problem, ending.remark) == (None, None)
    assert (endless.problem, endless.remark) == (None, "but not to its end: scrolling stopped after 16 screens")
    with Archive.read(user.archive_path) as archive:
        pages = {page.url: page for page in archive.pages.list()}
        assert set(pages) == {site.url(), site.url("/?endless")}
        [visit] = archive.visits.of_page(pages[site.url()].id)
        assert pictures <= {one.exchange.url for one in archive.visits.components(visit.id) if one.exchange.body}
        first, last = (archive.bodies.read(one.body.id).decode() for one in archive.visits.renderings(visit.id))
    assert "Post 1" not in first and "Post 3" in last and "data-revoir-scroll" not in last


def test_the_wait_for_a_server_is_bounded(user, site):
    ended = threading.Event()
    site["/"] = lambda _: ended.wait() and Answer()
    try:
        [saved] = save_pages(user, [site.url()], seconds=1)
    finally:
        ended.set()
    assert saved.problem == "no answer in 1 s"


def test_nothing_is_fetched_while_paused(revoir, user, site):
    user.change_settings(paused=True)
    assert b"recording is paused" in revoir("save", site.url(), expect=1).stderr
    assert site.received == []


def test_a_login_in_a_url_is_not_printed(revoir, user):
    user.change_settings(paused=True)
    assert revoir("save", "https://ann:hunter2@a.test/", expect=1).stderr.startswith(b"Not saved: https://a.test/: ")


@pytest.mark.parametrize(
    ("listed", "message"),
    [(b"", "nothing to save"), (b"a.test\nfile:///etc/passwd", "line 2"), (b"a.test/\xff", "not UTF-8")],
)
def test_bad_input_stops_before_anything_is_fetched(revoir, listed, message):
    assert message.encode() in revoir("save", "--from", "-", input=listed, expect=2).stderr


def test_a_wall_or_an_error_is_reported_and_the_good_copy_stays(revoir, user, site):
    form = "<title>Log in</title><form><input name=user><input type=password></form>"
    later = {
        "/redirected": Answer(status=302, headers={"Location": "/gate?next=/redirected"}),
        "/forwarded": "<script>location.replace('/gate')</script>",
        "/drawn": f"<body><script>document.body.innerHTML = {form!r}</script>",
        "/down": Answer("<title>Down</title>Back soon", status=503),
    }
    site["/gate"] = form
    for path, answer in later.items():
        record_page(user, site.url(path), "<p>Balance", "2020", title="Account", rendering="<p>Balance")
        site[path] = answer

    lines = revoir("save", *map(site.url, later), site.url("/gate"), expect=1).stderr.decode().splitlines()

    assert [line.replace(site.origin, "").partition("; the copy of 20")[0] for line in lines[:5]] == [
        "Not saved: /redirected: it redirects to a sign-in form at /gate?next=/redirected",
        "Not saved: /forwarded: it redirects to a sign-in form at /gate",
        "Not saved: /drawn: it gave a sign-in form",
        "Failed visit to /down: HTTP 503",
        "Saved /gate (it shows a sign-in form)",
    ]
    for path in later:
        assert revoir("cat", site.url(path), "--rendered").stdout == b"<p>Balance"
