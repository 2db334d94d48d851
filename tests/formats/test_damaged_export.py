"""An export of a damaged archive holds the rest, and says what is missing."""

import pytest

from tests.support.archives import record_page
from tests.support.command import Revoir
from tests.support.damage import BASE, DELTA, OTHER, PAGES, TEXT, flip_a_bit_of, record_chain, spoil_headers_of

SHOWN, HEADLESS = "https://c.test/", "https://d.test/"
SCREEN = "<p>as it was seen " + TEXT[:2:-1]


@pytest.fixture(autouse=True)
def damaged(user):
    record_chain(user)
    record_page(user, SHOWN, '<p>its source<img src="a.png">', components={SHOWN + "a.png": TEXT[3:]}, rendering=SCREEN)
    record_page(user, HEADLESS, "<p>headless")
    for data in (TEXT, TEXT[3:], SCREEN):
        flip_a_bit_of(user, data)
    spoil_headers_of(user, HEADLESS)


def missing(done):
    return [line for line in done.stderr.decode().splitlines() if "missing from the export" in line]


@pytest.mark.parametrize("name", ["out.zip", "out.warc", "out.warc.gz", "out.wacz"])
def test_the_rest_is_written(revoir, tmp_path, name):
    lines = missing(revoir("export", tmp_path / name, "--with-signed-in"))
    expected = [BASE, DELTA, SHOWN + "a.png", f"a rendering of {SHOWN}", HEADLESS]
    assert [line.split(": ")[2].rpartition(" (")[0] for line in lines] == expected
    other = Revoir(tmp_path / "other")
    other("import", tmp_path / name)
    assert other("cat", OTHER).stdout.decode() == PAGES[OTHER]
    assert b"its source" in other("cat", SHOWN).stdout
    assert not other("cat", BASE, expect=1).stdout


def test_one_page_falls_back_on_its_source(revoir, tmp_path):
    lines = missing(revoir("export", out := tmp_path / "out.html", SHOWN, "--with-signed-in"))
    assert ["rendering" in lines[0], "a.png" in lines[1], "its source" in out.read_text()] == [True] * 3


def test_the_list_has_every_page(revoir, tmp_path):
    revoir("export", out := tmp_path / "out.csv", "--with-signed-in")
    assert all(url in out.read_text() for url in (*PAGES, SHOWN, HEADLESS))


def test_a_damaged_copy_spoils_no_good_one(revoir, user, tmp_path):
    healthy = Revoir(tmp_path / "healthy")
    revoir("export", damaged := tmp_path / "damaged.zip", "--with-signed-in")
    record_page(user, "https://elsewhere.test/", TEXT)
    revoir("export", healed := tmp_path / "healed.zip", "--with-signed-in")
    healthy("import", healed, damaged)
    assert healthy("cat", BASE).stdout.decode() == TEXT
    assert not healthy.json("show", BASE)["problem"]
