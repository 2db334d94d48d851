import random

import pytest

from revoir.home.profile.leveldb import LevelDb
from tests.support.browsers.browser import DrivenBrowser, wait_for
from tests.support.servers.site import Site


@pytest.mark.parametrize("seed", range(5))
def test_what_is_written_reads_back_wherever_its_blocks_end(tmp_path, seed):
    noise, database = random.Random(seed), LevelDb(tmp_path)
    sizes = [32_736 - seed, *noise.choices([0, 9, 40_000, 70_000], k=20)]  # The first leaves 4 to 8 bytes.
    database.values = {noise.randbytes(4): noise.randbytes(size) for size in sizes}
    database.rewrite()
    assert LevelDb(tmp_path).values == database.values


def test_the_browser_reads_what_was_kept_of_its_compressed_tables(tmp_path):
    def run(script):
        with DrivenBrowser("about:blank", profile=tmp_path) as browser:
            tab = browser.attach(browser.call("Target.createTarget", url=site.url())["targetId"])
            wait_for(lambda: browser.evaluate(tab, "document.title"))
            return browser.evaluate(tab, script)

    folder = tmp_path / "Default/Local Storage/leveldb"
    with Site() as site:
        site["/"] = "<title>Stores</title>"
        # A browser that closes drops the writes still on their way, so each goes on until the next one finds it done.
        fill = "for (let i = 0; i < 300; i++) localStorage['key' + i] ??= `${i},`.repeat(3000)"
        wait_for(lambda: run(f"{{ const found = localStorage.length; {fill}; found }}") == 300)
        edit = "localStorage.removeItem('key1'); localStorage.key2 = 'newer'"
        wait_for(lambda: run(f"{{ const found = localStorage.key2; {edit}; found }}") == "newer")
        assert list(folder.glob("*.ldb"))
        database = LevelDb(folder)
        database.remove(key for key in database.values if key.endswith(b"key3"))
        database.rewrite()
        found = run("[localStorage.length, localStorage.key2, localStorage.key299]")
    assert found == [298, "newer", "299," * 3000]


def test_a_file_that_a_crash_left_behind_brings_no_value_back(tmp_path):
    database = LevelDb(tmp_path)
    database.values = {b"kept": b"1", b"signed out": b"2"}
    database.rewrite()
    old_logs = {path: path.read_bytes() for path in tmp_path.glob("*.log")}
    database = LevelDb(tmp_path)
    database.remove([b"signed out"])
    database.rewrite()
    for path, data in old_logs.items():
        path.write_bytes(data)
    assert LevelDb(tmp_path).values == {b"kept": b"1"}
