import apsw

from revoir.archive.db.scratch import Scratch


def test_more_entries_than_its_cache_holds_come_back():
    scratch, keys = Scratch(), [number.to_bytes(32) for number in range(60_000)]
    for number, key in enumerate(keys):
        scratch.put(key, number)
    assert [scratch.get(key) for key in keys[::100]] == list(range(0, 60_000, 100))


def test_zero_is_a_value_and_each_scratch_is_its_own():
    scratch = Scratch()
    scratch.put(1, 5)
    scratch.put(1, 0)
    assert (scratch.get(1), scratch.get(2), Scratch().get(1)) == (0, None, None)


def test_entries_leave_memory():
    before, scratch = apsw.memory_used(), Scratch()
    for number in range(120_000):  # 6 MB.
        scratch.put(number.to_bytes(4), number)
    assert apsw.memory_used() - before < 3_000_000
