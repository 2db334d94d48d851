import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.command import Revoir
from tests.support.servers.site import Site


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/mine.html").write_text("<li>Graph sketching<li>Tree hashing<li>a&lt;b \x1b[2J")
    (tmp_path / "site/all.html").write_text("<li>Graph sketching<li>Tree Hashing")
    monkeypatch.chdir(tmp_path)
    return Revoir(tmp_path / "home")


SIDES = ("site/mine.html", "li", "site/all.html", "li")


def test_try(run):
    found = json.loads(run("rules", "try", *SIDES, "--json", expect=1).stdout)
    assert (found["holds"], len(found["missing"]), found["miss_ratio"]) == (False, 1, 4 / 23)
    assert found["variants"] == [{"dependent": "Tree hashing", "referenced": "Tree Hashing"}]
    assert run.json("rules", "try", *SIDES, "--tolerance", "0.18")["holds"] is True
    run("rules", "try", *SIDES, "--tolerance", "0.18", "-n", "3", expect=1)


def test_rules_kept_with_a_site(run, tmp_path):
    run("rules", "add", *SIDES, "-f", "site/rules.toml")
    (tmp_path / "site").rename(tmp_path / "moved")
    file = ("-f", "moved/rules.toml")
    text = run("rules", "check", *file, expect=1).stdout.decode()
    assert "mine-in-all: violated" in text and "as: Tree Hashing" in text and "\x1b" not in text
    report = ElementTree.fromstring(run("rules", "check", *file, "--format", "junit", expect=1).stdout)
    assert "missing: a<b" in report.find("testsuite/testcase/failure").text
    run("rules", "accept", "mine-in-all", text.split("missing: ")[1].split("\n")[0], *file)
    assert run.json("rules", "check", *file)[0]["holds"] is True


def test_the_users_own_file(run, tmp_path):
    run("rules", "add", *SIDES, "--name", "papers")
    assert run.json("rules", "list")[0]["dependent"]["page"] == str(tmp_path / "site/mine.html")
    run("rules", "remove", "papers", "--yes")
    assert b"has no rules" in run("rules", "check", expect=2).stderr


def test_sames_and_exceptions_are_listed_and_undone(run):
    run("rules", "add", *SIDES, "--name", "papers", "--except", "Thesis")
    assert b"both texts" in run("rules", "same", "papers", "a<b", expect=2).stderr
    assert not run("rules", "same", "papers", "Tree hashing", "Tree Hashing").stderr
    assert b"except   Thesis\n  same     Tree hashing\n    as     Tree Hashing\n" in run("rules", "list").stdout
    run("rules", "same", "--undo", "papers", "Tree hashing")
    run("rules", "accept", "--undo", "papers", "Thesis")
    assert len(run("rules", "list").stdout.splitlines()) == 3


def test_a_mistyped_item_is_answered_with_the_nearest(run, tmp_path):
    run("rules", "add", *SIDES, "--name", "papers")
    assert not run("rules", "accept", "papers", "graph sketching.").stderr
    assert "The nearest is “Tree hashing”" in run("rules", "accept", "papers", "Tree hasing").stderr.decode()
    refusal = run("rules", "same", "papers", "Graph skeching", "tree hashing", expect=2).stderr.decode()
    assert "mine.html. The nearest is “Graph sketching”" in refusal
    assert "all.html. The nearest is “Tree Hashing”" in refusal
    [rule] = run.json("rules", "list")
    assert (rule["exceptions"], rule["same"]) == (["graph sketching.", "Tree hasing"], [])

    (tmp_path / "site/mine.html").unlink()
    assert b"could not be compared" in run("rules", "same", "papers", "Thesis", "Tree Hashing").stderr
    assert run.json("rules", "list")[0]["same"] == [{"dependent": "Thesis", "referenced": "Tree Hashing"}]


def test_an_item_is_sought_in_the_stored_pages_and_then_in_the_live_ones(run):
    site = Site()
    site["/mine"], site["/all"] = "<li>Graph sketching", "<li>Tree hashing"
    run("rules", "add", site.url("/mine"), "li", site.url("/all"), "li", "--name", "papers")
    assert not run("rules", "accept", "papers", "Graph sketching").stderr
    site.stop()
    assert not run("rules", "same", "papers", "Graph sketching", "Tree hashing").stderr
    assert "The nearest is “Graph sketching”" in run("rules", "accept", "papers", "Graph skeching").stderr.decode()


@pytest.mark.parametrize("command", ["--help", "list", "rules list"])
def test_commands_that_match_nothing_do_not_import_the_matcher(command, tmp_path, monkeypatch):
    monkeypatch.setenv("REVOIR_HOME", str(tmp_path))
    program = [sys.executable, "-v", "-c", "from revoir.cli.main import main; main()", *command.split()]
    imports = subprocess.run(program, capture_output=True, check=True, timeout=60).stderr
    assert b"import 'revoir.cli.main'" in imports and b"import 'revoir.consistency.matching" not in imports
