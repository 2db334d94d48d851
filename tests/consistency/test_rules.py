from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import pytest

from revoir.consistency.rules import Rule, RuleFile, RuleSide, Same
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
NEW = Rule(
    'a "b"', RuleSide("あ.html", r'li | /\d"/'), RuleSide("b.html", "p"), ("x\ny",), True, Fraction(29, 100), 3, "6h"
)
NEW = replace(NEW, same=(Same("Bob", "Robert"),))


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


@pytest.mark.parametrize("layout", ["{folders}\n{a}\n{b}", "{a}\n{folders}\n{b}", "{a}\n{b}\n{folders}", "{a}\n{b}"])
def test_folders_outlive_changes_to_rules_wherever_they_stand(tmp_path, layout):
    rule = '[[rule]]\nname = "{0}"\ndependent = {{page="a", wrapper="li"}}\nreferenced = {{page="b", wrapper="li"}}\n'
    folders = '[Folders]\n"https://Lab.example/Team" = "old"  # mine\n'
    file = RuleFile(tmp_path / "rules.toml")
    file.path.write_text(layout.format(folders=folders, a=rule.format("a"), b=rule.format("b")))
    (tmp_path / "public").mkdir()
    file.set_folder("https://lab.example/Team/", str(tmp_path / "public"))
    file.set_folder("https://other.example", str(tmp_path))
    file.accept("a", "x")
    file.accept("b", "y")
    file.remove("a")
    file.set_folder("https://other.example/", None)
    [left] = file.read()
    assert left.exceptions == ("y",)
    assert [(one.url, one.path) for one in left.folders] == [("https://lab.example/Team/", "public")]
    assert ("# mine" in file.path.read_text()) == ("folders" in layout)


DOTTED = """[[Rule]]
Dependent.Page = "staff.html"  # one
Dependent.wrapper = "td"
referenced = { page = "index.html", wrapper = "li" }  # two
Same = [
    # three
    { Dependent = "Bob", referenced = "Robert" },  # four
]
"""
TABLES = DOTTED.partition("Same")[0] + '[[Rule.same]]\ndependent = "Bob"\nreferenced = "Robert"\n'


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
@pytest.mark.parametrize("text", [WRITTEN, DOTTED, TABLES])
def test_undoing_gives_back_the_file_as_written(tmp_path, text, saved):
    file, pair = RuleFile(tmp_path / "rules.toml"), Same('Ann "A." Lee \\ \x1b', "Lee, Ann # é")
    file.path.write_bytes(saved(text))
    for rule in file.read():
        file.accept(rule.name, "Thesis, 2011 \x1b")
        file.declare_same(rule.name, pair)
        file.declare_same(rule.name, pair)
        [changed] = file.named([rule.name])
        assert changed == replace(rule, exceptions=(*rule.exceptions, "Thesis, 2011 \x1b"), same=(*rule.same, pair))
        file.undo_accept(rule.name, "thesis 2011")
        with pytest.raises(BadInputError, match="no such pair"):
            file.undo_same(rule.name, pair.dependent, "Somebody else")
        file.undo_same(rule.name, pair.dependent)
        with pytest.raises(BadInputError, match="no exception"):
            file.undo_accept(rule.name, "Thesis")
    lines = [[line for line in data.split(b"\n") if line.strip()] for data in (file.path.read_bytes(), saved(text))]
    assert lines[0] == lines[1]


@pytest.mark.parametrize("text", [WRITTEN, DOTTED, TABLES])
def test_an_edit_keeps_comments_and_the_name_and_overwrites_no_other_edit(tmp_path, text):
    file = RuleFile(tmp_path / "rules.toml")
    file.path.write_bytes(text.replace("\n", "\r\n").encode())
    for old in file.read():
        new = replace(
            old, dependent=RuleSide("team.html", 'td[a="b"]'), every="2h", fix=True, tolerance=Fraction(1, 10)
        )
        file.edit(old, new)
        assert file.named([old.name]) == [new]
        with pytest.raises(BadInputError, match="changed elsewhere"):
            file.edit(old, replace(old, every="3h"))
        with pytest.raises(BadInputError, match="soon"):
            file.edit(new, replace(new, every="soon"))
        file.edit(new, old)
        assert file.named([old.name]) == [old]
    data = file.path.read_bytes()
    assert (data.count(b"#"), data.count(b"\n")) == (text.count("#"), data.count(b"\r\n"))


@pytest.mark.parametrize(
    ("referenced", "name"),
    [("http://127.0.0.1:8000/", "home"), ("index.html", "home"), ("https://example.org/caf%C3%A9/?page=1", "café")],
)
def test_a_new_rule_is_named_by_its_pages_paths(tmp_path, referenced, name):
    sides = RuleSide("https://example.org/people/*.html", "li"), RuleSide(referenced, "li")
    assert RuleFile(tmp_path / "rules.toml").free_name(*sides) == f"people-in-{name}"
