import random
import re

import pytest

from revoir.model.addresses.scopes import parse_scope
from revoir.model.errors import BadInputError


@pytest.mark.parametrize(
    ("typed", "covered", "spared"),
    [
        ("*.a.test", "http://x.a.test:81/b", "https://aa.test/"),
        ("https://www.A.test/", "http://a.test/b", "https://a.test.b.test/"),
        ("a.test:443", "https://a.test/", "http://a.test/"),
        ("http://a.test:80/", "http://a.test/", "https://a.test/"),
        ("[::1]:8080", "http://[::1]:8080/", "http://[::1]/"),
        ("nas/", "http://nas/", "http://nasa/"),
        ("a.test/r/secret", "https://old.a.test/R/Secret/1?x", "https://a.test/r/secrets"),
        ("a.test/r/secret/*", "https://a.test//r/%73ecret.json", "https://a.test/?next=/r/secret"),
        ("a.test/wiki/Über", "https://a.test/wiki/%C3%9Cber", "https://a.test/wiki/"),
        ("a.test/watch?v=1", "https://a.test/watch?t=9&v=1", "https://a.test/watch?v=12"),
        ("a.test/#/inbox", "https://a.test/#/inbox/4", "https://a.test/#/sent"),
        ("a.test/help#top", "https://a.test/help", "https://a.test/"),
    ],
)
def test_what_a_scope_covers(typed, covered, spared):
    assert parse_scope(typed).covers(covered)
    assert not parse_scope(typed).covers(spared)


def test_a_bare_ending_is_not_described_as_one_site():
    assert parse_scope("*.org").description == "the site org and every site that ends in .org"


@pytest.mark.parametrize(
    "typed", ["", "bank", "my bank.test", "*", "*bank*.test", "a.test/*/x", "a.test:99999", "/x", "192.168.1.0/24"]
)
def test_what_names_no_part_of_the_web_is_refused(typed):
    with pytest.raises(BadInputError):
        parse_scope(typed)


def test_whatever_is_accepted_reads_back_the_same():
    chance = random.Random(1)
    pieces = re.split(" ", "https:// *. www. a .test :80 :8080 / /b , ?q=1 #/c #d ü /* .")
    accepted = 0
    for _ in range(5000):
        try:
            scope = parse_scope("".join(chance.choices(pieces, k=chance.randint(1, 6))))
        except BadInputError:
            continue
        accepted += 1
        assert parse_scope(str(scope)) == scope
    assert accepted > 500
