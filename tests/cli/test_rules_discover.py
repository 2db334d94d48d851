import json
import shlex

import pytest
from click.testing import CliRunner

from revoir.cli.main import revoir
from tests.support.lab_site import ADDRESS, LAB_PAGE, OMITTED, PAPERS, write_lab_site


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(write_lab_site(tmp_path / "lab"))
    return lambda *words: CliRunner().invoke(revoir, ["rules", *words], env={"REVOIR_HOME": str(tmp_path / "home")})


def test_the_member_rules_are_in_the_top_ten_and_try_agrees(run):
    found = json.loads(run("discover", ".", "--json").stdout)
    to_lab = {one["dependent"]["page"]: one for one in reversed(found[:10]) if one["referenced"]["page"] == LAB_PAGE}
    for letter, papers in PAPERS.items():
        one, omitted = to_lab[f"people/{letter}.html"], OMITTED[f"people/{letter}.html"]
        assert one["matched"] == len(papers) - len(omitted)
        assert all(paper.title in text for paper, text in zip(omitted, one["missing"], strict=True))
    assert [ADDRESS] in [one["examples"] for one in found[5:]]
    for one in found:
        tried = run("try", *one["dependent"].values(), *one["referenced"].values(), "--json")
        assert json.loads(tried.stdout)["missing"] == one["missing"]


def test_the_printed_command_keeps_the_rule(run):
    command = next(line for line in run("discover", ".", "--limit", "1").stdout.splitlines() if "rules add" in line)
    assert run(*shlex.split(command)[2:]).exit_code == 0
    assert len(json.loads(run("list", "--json").stdout)) == 1
