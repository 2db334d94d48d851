from datetime import datetime

import pytest

from revoir.api.base import as_json
from revoir.api.library import Library
from revoir.model.errors import BadInputError, ServiceError
from tests.support.archives import record_page
from tests.support.servers.lab_site import write_lab_site

MINE, ALL = ("mine.html", "li"), ("all.html", "li")


@pytest.fixture
def remarks():
    return []


@pytest.fixture
def library(user, remarks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.html").write_text("<ul>\n<li>Ferns</li>\n<li>Mosses</li>\n</ul>")
    (tmp_path / "all.html").write_text("<ul>\n<li>Ferns</li>\n</ul>")
    with Library(user, remarks.append) as opened:
        yield opened


def test_a_rule_is_kept_checked_fixed_and_removed(library, revoir, tmp_path):
    assert library.try_rule(MINE, ALL).verdict.missing == ["Mosses"]
    name, _ = library.add_rule(MINE, ALL, every="6h")
    assert as_json(library.rules()) == revoir.json("rules", "list")
    assert not library.check_rules().holds
    [rule] = library.check_rules().rules
    assert (rule.name, rule.state, type(rule.since.time)) == (name, "violated", datetime)

    assert "+<li>Mosses" in library.fix_rules().patches[0].text
    assert "Mosses" not in (tmp_path / "all.html").read_text()
    assert library.fix_rules(apply=True).is_complete
    assert as_json(library.check_rules().rules) == revoir.json("rules", "check")

    assert library.remove_rules([name], dry_run=True) == [rule.name for rule in library.rules()]
    library.remove_rules([name])
    assert library.rules() == []


def test_verdicts_on_items(library, remarks):
    name, _ = library.add_rule(MINE, ALL)
    with pytest.raises(BadInputError, match="The nearest is “Mosses”"):
        library.declare_same(name, "Moses", "Ferns")
    library.accept_items(name, ["Mosses"])
    assert (library.check_rules().rules[0].accepted, remarks) == (["Mosses"], [])


def test_files_are_checked_where_no_service_can_start(library, remarks, monkeypatch, tmp_path):
    def refuse(_):
        raise ServiceError("the service cannot start.")

    monkeypatch.setattr("revoir.protocol.client.launch", refuse)
    library.add_rule(MINE, ALL, file=tmp_path / "rules.toml")
    assert library.check_rules(file=tmp_path / "rules.toml").rules[0].missing == ["Mosses"]
    assert remarks == ["This check is not dated or remembered: the service cannot start."]
    assert not library.user.archive_path.exists()


def test_wrap_reads_files_and_the_past(library, user):
    record_page(user, "https://lab.test/", "<li>Pines", "2020")
    assert [item.text for item in library.wrap("all.html", "li")] == ["Ferns"]
    assert [item.text for item in library.wrap("https://lab.test/", "li", at="2021")] == ["Pines"]


def test_a_discovered_rule_can_be_tried(library, tmp_path):
    write_lab_site(tmp_path / "lab")
    [best] = library.discover_rules(tmp_path / "lab", limit=1)
    sides = [(side.page, side.wrapper) for side in (best.dependent, best.referenced)]
    assert set(library.try_rule(*sides).verdict.missing) == set(best.missing)


@pytest.mark.parametrize("bad", [{"n": 0}, {"tolerance": 2}, {"every": "soon"}])
def test_a_bad_rule_is_not_kept(library, bad):
    with pytest.raises(BadInputError):
        library.add_rule(MINE, ALL, **bad)
    assert library.rules() == []
