"""Good bytes heal a damaged body when they come again."""

import random

from revoir.archive.check.verify import verify
from revoir.model.http.body import CHUNK_BYTES
from tests.support.archives import exchange, record_exchanges, record_page
from tests.support.damage import BASE, DELTA, OTHER, PAGES, TEXT, flip_a_bit_of, record_chain, spoil_headers_of


def test_a_plain_verify_names_the_pages_of_a_damaged_base(user, revoir):
    record_chain(user)
    flip_a_bit_of(user, TEXT)
    said = revoir("verify", expect=1).stdout.decode()
    assert (BASE in said, DELTA in said, OTHER in said, "whole" in said) == (True, True, False, False)


def test_a_visit_heals_a_base_and_what_rests_on_it(user, revoir):
    record_chain(user)
    flip_a_bit_of(user, TEXT)
    assert not revoir("search", "fern").stdout
    record_page(user, "https://elsewhere.test/", TEXT)
    assert revoir("cat", DELTA).stdout.decode() == PAGES[DELTA]
    assert DELTA.encode() in revoir("search", "fern").stdout
    assert b"whole" in revoir("verify").stdout


def test_a_loss_is_a_gap_that_no_earlier_version_fills_and_is_still_healed(user, revoir):
    record_page(user, BASE, "<p>earlier", "2020", components={BASE + ".png": "earlier"})
    record_page(user, BASE, TEXT, components={BASE + ".png": TEXT[::-1]})
    flip_a_bit_of(user, TEXT)
    flip_a_bit_of(user, TEXT[::-1])
    said = revoir("verify", "--repair").stdout.decode()
    assert (BASE in said, "whole" in said) == (True, False)
    for url in (BASE, BASE + ".png"):
        assert b"damaged" in revoir("cat", url, expect=1).stderr
    assert b"damaged" in revoir("show", BASE).stdout
    record_page(user, OTHER, TEXT, components={OTHER + "a.png": TEXT[::-1]})
    assert revoir("cat", BASE).stdout.decode() == TEXT
    assert b"whole" in revoir("verify").stdout


def test_a_backup_heals_bodies_renderings_and_headers(user, revoir, tmp_path):
    record_chain(user)
    record_page(user, "https://c.test/", rendering=TEXT[::-1])
    revoir("export", backup := tmp_path / "backup.zip")
    flip_a_bit_of(user, TEXT)
    flip_a_bit_of(user, TEXT[::-1])
    spoil_headers_of(user, OTHER)
    revoir("import", backup)
    assert b"whole" in revoir("verify").stdout


def test_a_large_body_is_healed(user, archive):
    data = random.Random(2).randbytes(CHUNK_BYTES + 1000)
    record_exchanges(user, exchange("https://a.test/big.bin", data))
    flip_a_bit_of(user, data, position=1)
    assert list(verify(archive))
    record_exchanges(user, exchange("https://a.test/big.bin", data, "2027"))
    assert not list(verify(archive))


def test_a_304_that_comes_with_the_body_heals_it(user, archive):
    url, tagged = "https://a.test/s.css", {"ETag": '"1"'}
    record_exchanges(user, exchange(url, TEXT, headers=tagged))
    flip_a_bit_of(user, TEXT)
    record_exchanges(user, exchange(url, TEXT, "2027", headers=tagged, status=304))
    assert not list(verify(archive))
