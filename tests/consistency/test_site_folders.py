import json

import pytest

from revoir.archive.archive import Archive
from revoir.consistency.fixing.source_file import file_for
from revoir.consistency.rules import Rule, RuleFile, RuleSide, SiteFolder, default_file
from revoir.consistency.watching.watched import archive_file
from revoir.model.errors import BadInputError
from tests.consistency.test_watching import ANN, LAB, events, listing, rule, settle, watcher_of
from tests.support.archives import record_page
from tests.support.servers.site import Answer, Site

FOLDERS = [SiteFolder("https://a.test/lab/", "site"), SiteFolder("https://a.test/lab/old/", "attic")]


@pytest.fixture
def base(tmp_path):
    names = ["index.html", "pubs.html", "people/index.htm", "論 文.html", "v1.2.html", "../attic/a.html", "../own.html"]
    for name in names:
        (tmp_path / "site" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "site" / name).touch()
    (tmp_path / "site/link.html").symlink_to(tmp_path / "own.html")
    return tmp_path


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://a.test/lab/", "site/index.html"),
        ("http://www.a.test/lab", "site/index.html"),
        ("https://a.test/lab/pubs", "site/pubs.html"),
        ("https://a.test/lab/pubs/", "site/pubs.html"),
        ("https://a.test/lab/people", "site/people/index.htm"),
        ("https://a.test/lab/%E8%AB%96%20%e6%96%87.html", "site/論 文.html"),
        ("https://a.test/lab/v1.2", "site/v1.2.html"),
        ("https://a.test/lab/old/a.html", "attic/a.html"),
    ],
)
def test_a_url_leads_to_its_file(base, url, name):
    assert file_for(url, FOLDERS, base) == name


@pytest.mark.parametrize(
    "path",
    [
        "lab/../own.html",
        "lab/%2e%2e/own.html",
        "lab/..%2fown.html",
        "lab/..%5cown.html",
        "lab/link.html",
        "lab/%00",
        "labpubs.html",
        "lab/pubs.html?page=2",
        "lab/none",
        "lab/" + "x" * 300,
    ],
)
def test_a_url_never_leads_elsewhere(base, path):
    with pytest.raises(BadInputError):
        file_for(f"https://a.test/{path}", FOLDERS, base)


@pytest.fixture
def site(tmp_path):
    """Its files are in `public`, and one rule on its URLs is in rules.toml."""
    (tmp_path / "public").mkdir()
    (tmp_path / "public/papers.html").write_text(listing("Ferns"))
    with Site() as site:
        site["/people/ann"], site["/papers"] = listing("Ferns"), listing("Ferns")
        RuleFile(tmp_path / "rules.toml").add(rule(site.url("/people/ann"), site.url("/papers")))
        yield site


def test_one_rule_is_checked_live_dated_and_fixed_in_the_files(site, revoir, tmp_path):
    def run(*arguments, expect=0):
        return revoir("rules", *arguments, "-f", str(tmp_path / "rules.toml"), expect=expect)

    papers = tmp_path / "public/papers.html"
    run("check")
    site["/people/ann"] = listing("Ferns", '<a href="pdf/m.pdf">Mosses</a>')
    assert json.loads(run("check", "--json", expect=1).stdout)[0]["since"]["page"] == site.url("/people/ann")
    assert b"rules folder" in run("fix", expect=1).stderr
    assert run("folder", site.url("/"), str(tmp_path / "public")).stdout.decode() == f"{site.url('/')}  public\n"
    for _ in range(2):
        assert b"public/papers.html is fixed, but" in run("fix", "--apply", expect=1).stderr
        assert papers.read_text() == listing("Ferns", '<a href="people/pdf/m.pdf">Mosses</a>')
    site["/papers"] = lambda _: Answer(papers.read_text())
    site["/people/ann"] = listing("Ferns", "Mosses", "Pines")
    assert b"Publish" not in run("fix", "--apply").stderr


@pytest.mark.parametrize("text", ["<ul>{% for paper in papers %}<li>{{ paper }}</li>{% endfor %}</ul>", "<p>Other"])
def test_a_file_that_is_not_the_page_is_left_alone(site, revoir, tmp_path, text):
    (tmp_path / "public/papers.html").write_text(text)
    site["/people/ann"] = listing("Ferns", "Mosses")
    RuleFile(tmp_path / "rules.toml").set_folder(site.url("/"), str(tmp_path / "public"))
    assert b"has none of the items" in revoir("rules", "fix", "--apply", "-f", tmp_path / "rules.toml", expect=1).stderr
    assert (tmp_path / "public/papers.html").read_text() == text


def test_a_rule_that_fixes_itself_waits_for_publishing(site, user, tmp_path):
    site["/people/ann"] = listing("Ferns", "Mosses")
    sides = (RuleSide(site.url(path), "li") for path in ("/people/ann", "/papers"))
    default_file(user).add(Rule("papers", *sides, fix=True))
    default_file(user).set_folder(site.url("/"), str(tmp_path / "public"))
    with Archive.open(user.archive_path) as store:
        for _ in range(2):
            settle(watcher_of(user, store, is_owner=True))
        site["/papers"] = (tmp_path / "public/papers.html").read_text()
        settle(watcher_of(user, store, is_owner=True))
        found = events(store)
    assert [event.change for event in found] == ["violated", "fixed", "repaired"]
    assert "Publish it." in found[1].note
    assert (tmp_path / "public/papers.html").read_text() == listing("Ferns", "Mosses")


@pytest.mark.parametrize(("file_of", "is_owner"), [(default_file, False), (archive_file, True)])
def test_a_confined_rule_gains_no_files_by_a_folder(user, tmp_path, file_of, is_owner):
    (tmp_path / "papers.html").write_text(listing("Ferns"))
    record_page(user, ANN, listing("Ferns", "Mosses"))
    record_page(user, LAB, listing("Ferns"))
    file_of(user).add(rule(ANN, LAB, fix=True))
    file_of(user).set_folder("https://lab.test/", str(tmp_path))
    with Archive.open(user.archive_path) as store:
        settle(watcher_of(user, store, is_owner=is_owner))
        assert [event.change for event in events(store)] == ["violated"]
    assert (tmp_path / "papers.html").read_text() == listing("Ferns")
