import json
import shlex
from functools import partial

import pytest
from click.testing import CliRunner

from revoir.cli.main import revoir
from revoir.consistency.pages.sources import CrawlLimits
from tests.support.servers.lab_site import ADDRESS, LAB_PAGE, LAB_WRAPPER, OMITTED, PAPERS, write_lab_site


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(write_lab_site(tmp_path / "lab"))
    return lambda *words: CliRunner().invoke(revoir, ["rules", *words], env={"REVOIR_HOME": str(tmp_path / "home")})


def test_the_family_rule_comes_first_and_try_agrees(run):
    found = json.loads(run("discover", ".", "--json").stdout)
    best, omitted = found[0], [paper for papers in OMITTED.values() for paper in papers]
    assert best["dependent"]["page"] == "people/*.html"
    assert best["referenced"] == {"page": LAB_PAGE, "wrapper": LAB_WRAPPER}
    assert best["pages"] == list(OMITTED)
    assert best["matched"] == sum(map(len, PAPERS.values())) - len(omitted)
    assert all(paper.title in text for paper, text in zip(omitted, best["missing"], strict=True))
    assert not [one for one in found[1:] if one["referenced"]["page"] == LAB_PAGE]
    assert [ADDRESS] in [one["examples"] for one in found[1:]]
    for one in found:
        tried = run("try", *one["dependent"].values(), *one["referenced"].values(), "--json")
        assert json.loads(tried.stdout)["missing"] == one["missing"]


def test_the_printed_command_keeps_the_rule(run):
    command = next(line for line in run("discover", ".", "--limit", "1").stdout.splitlines() if "rules add" in line)
    assert run(*shlex.split(command)[2:]).exit_code == 0
    assert len(json.loads(run("list", "--json").stdout)) == 1


def test_more_pages_may_take_more_bytes(run, monkeypatch):
    monkeypatch.setattr("revoir.api.rules.checks.CrawlLimits", partial(CrawlLimits, pages=1, size=2000))
    assert "Only the first 3 of 9 pages" in run("discover", ".", "--max-pages", "3").stderr
    assert "Only the first" not in run("discover", ".", "--max-pages", "9").stderr
