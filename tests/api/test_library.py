"""The library as one object: no topic hides a member of another, and a script's slips are named."""

import ast
import inspect
from collections import defaultdict
from datetime import date, datetime

import pytest

import revoir
from revoir.api.base import Topic
from revoir.hosting.revoir import Revoir
from revoir.model.errors import ArchiveError, BadInputError
from tests.support.archives import record_page

TIDES = "https://sea.test/tides"


def members_of(topic):
    """Its methods and constants, and the attributes that it sets on `self`."""
    attributes = {
        node.attr
        for node in ast.walk(ast.parse(inspect.getsource(topic)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
    }
    return attributes | {name for name, value in vars(topic).items() if name[:2] != "__" or inspect.isfunction(value)}


def test_no_two_topics_have_a_member_of_the_same_name():
    owners = defaultdict(list)
    for topic in (each for each in Revoir.__mro__[1:] if issubclass(each, Topic)):
        for name in members_of(topic):
            owners[name].append(topic.__name__)
    assert (owners["_page_id"], owners["_remark"]) == (["Topic"], ["Topic"])
    assert {name: topics for name, topics in owners.items() if len(topics) > 1} == {}


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda library: library.pages(limit="2"), "pages() takes int | None as `limit`, not '2'."),
        (lambda library: library.text(TIDES, at=2026), "text() takes str | datetime | None as `at`, not 2026."),
        (lambda library: library.forget("sea.test"), "forget() takes ForgetPlan as `plan`, not 'sea.test'."),
        (lambda library: library.pin([True]), "as `pages`, not [True]."),
        (lambda library: library.pin(TIDES, remove="no"), "takes bool as `remove`"),
        (lambda library: library.note(2**70), "as `page`"),
        (lambda library: library.write_note(TIDES, None), "takes str as `text`"),
        (lambda library: library.exclude(b"sea.test"), "as `sites`"),
        (lambda library: library.stats(datetime.now()), "as `during`"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(user, slip, message):
    with revoir.open(user.home) as library, pytest.raises(BadInputError) as raised:
        slip(library)
    assert message in str(raised.value)


def test_a_text_is_a_path_or_a_list_of_one_and_a_date_is_its_day(user, tmp_path):
    record_page(user, TIDES, "<ul><li>noon</ul>", "20260101120000")
    record_page(user, TIDES, "<ul><li>dusk</ul>", "20260102120000")
    rules = tmp_path / "rules.toml"
    rules.touch()
    with revoir.open(user.home) as library:
        assert library.text(TIDES, at=date(2026, 1, 1)) == "noon"
        assert library.exclude("bank.test") and "bank.test" in library.exclusions()
        assert library.rules(str(rules)) == []
        with pytest.raises(BadInputError, match="has no rule 'tides'"):
            library.remove_rules("tides", str(rules))
        library.export(out := tmp_path / "all.zip")
        assert [file.tally.visits for file in library.import_files([out, str(out)], out)] == [2, 2, 2]


def test_a_result_that_is_read_after_closing_says_so(user):
    record_page(user, TIDES, "<p>noon", "20260101")
    with revoir.open(user.home) as library:
        pages = library.pages()
    with pytest.raises(ArchiveError, match="inside the `with` block"):
        list(pages)


def test_a_home_that_is_empty_or_a_file_is_refused(tmp_path):
    (file := tmp_path / "archive.sqlite").touch()
    for home, message in (("", "is empty"), (file, "is a file")):
        with pytest.raises(BadInputError, match=message):
            revoir.open(home)
