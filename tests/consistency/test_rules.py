from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import pytest

from revoir.consistency.rules import Rule, RuleFile, Side
from revoir.model.errors import BadInputError

WRITTEN = """# The lab's rules
[[rule]]
name = "papers"
dependent = { page = "people/*.html", wrapper = "li" }
referenced = { page = "papers.html", wrapper = "li" }

# Ask before changing this one
[[rule]]
name = "staff"  # the front page
exceptions = [
    "Guest",  # leaves in May
]
[rule.dependent]
page = "staff.html"
wrapper = "td"
[rule.referenced]
page = "index.html"
wrapper = "li"
"""
NEW = Rule('a "b"', Side("あ.html", r'li | /\d"/'), Side("b.html", "p"), ("x\ny",), True, Fraction(29, 100), 3, "6h")


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_changes_leave_the_rest_as_written(tmp_path, saved):
    path = tmp_path / "rules.toml"
    path.write_bytes(saved(WRITTEN))
    path.chmod(0o664)
    file = RuleFile(path)
    file.add(NEW)
    assert file.read()[-1] == NEW
    assert path.read_bytes().startswith(saved(WRITTEN))
    file.remove(NEW.name)
    assert path.read_bytes().rstrip() == saved(WRITTEN).rstrip()
    file.accept("papers", "Thesis")
    file.accept("staff", "Guest", "Visitor")
    assert [rule.exceptions for rule in file.read()] == [("Thesis",), ("Guest", "Visitor")]
    file.remove("papers")
    assert [rule.name for rule in file.read()] == ["staff"]
    assert path.read_bytes().count(b"#") == WRITTEN.count("#")
    assert path.stat().st_mode & 0o777 == 0o664


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WRITTEN.replace("exceptions", "exeptions"), "rule 2.*exeptions"),
        (WRITTEN.replace('wrapper = "td"', ""), "rule 2.*wrapper"),
        (WRITTEN.replace('"staff"', '"papers"'), "another rule is named"),
        (WRITTEN.replace('name = "papers"', "tolerance = 15"), "from 0 to 1"),
        (WRITTEN.replace('name = "papers"', "n = 0"), "`n` must"),
        (WRITTEN.replace('"papers"', "papers"), "line 3"),
        ("[rule]\nname = 'a'", "two pairs"),
        ("[[rlue]]", "rlue"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(BadInputError, match=cause):
        RuleFile(tmp_path / "rules.toml").read()


def test_rules_added_at_once_are_all_kept(tmp_path):
    file, names = RuleFile(tmp_path / "rules.toml"), list("abcdefgh")
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: file.add(replace(NEW, name=name)), names))
    assert sorted(rule.name for rule in file.read()) == names
    assert list(tmp_path.iterdir()) == [file.path]
