"""Scrubbing the index in steps, while other texts go on arriving."""

import random
from itertools import islice

import pytest

from revoir.api.library import Library
from revoir.archive.check.verify import verify
from revoir.archive.fulltext import index as search_index
from revoir.archive.fulltext.index import SearchIndex
from tests.support.archives import record_page


@pytest.mark.parametrize("is_merging", [False, True])
def test_no_word_of_a_deleted_text_is_left(archive, monkeypatch, is_merging):
    monkeypatch.setattr(search_index, "_MERGED_PAGES", 2)
    db, index, chance = archive.database, SearchIndex(archive.database), random.Random(0)

    def add(words, count):
        terms = " ".join([words, *(f"w{chance.randbytes(6).hex()}" for _ in range(count))])
        return db.insert("INSERT INTO text_index (body) VALUES (?)", (terms,))

    def holds_secret():
        return any(b"secret" in block for (block,) in db.run("SELECT block FROM text_index_data"))

    secret_id = add("asecret", 1000)
    for _ in range(20):
        add("kept", 1000)
    if is_merging:
        assert index._merge(-2)
    db.run("INSERT INTO index_queue (kind, item_id) VALUES ('text', ?)", (secret_id,))
    assert holds_secret()
    added = [add("kept", 1) for _ in index.scrubbing_steps()]
    assert len(added) > 10
    assert not holds_secret()
    assert db.value("SELECT count(*) FROM text_index WHERE text_index MATCH 'kept'") == 20 + len(added)
    assert index.is_intact()


@pytest.mark.parametrize("earlier", range(4))
@pytest.mark.parametrize("meanwhile", range(1, 4))
def test_a_few_new_texts_do_not_end_the_scrubbing_early(archive, monkeypatch, earlier, meanwhile):
    monkeypatch.setattr(search_index, "_MERGED_PAGES", 2)
    db, chance = archive.database, random.Random(0)

    def add(terms, times=1):
        return [db.insert("INSERT INTO text_index (body) VALUES (?)", (terms,)) for _ in range(times)]

    for _ in range(50):
        add(" ".join(f"w{chance.randbytes(6).hex()}" for _ in range(100)))
    [secret_id] = add("zsecret")
    db.run("INSERT INTO text_index (text_index) VALUES ('optimize')")
    add("kept", earlier)
    db.run("INSERT INTO index_queue (kind, item_id) VALUES ('text', ?)", (secret_id,))
    steps = SearchIndex(db).scrubbing_steps()
    next(steps), next(steps)
    add("kept", meanwhile)
    list(steps)
    assert not any(b"secret" in block for (block,) in db.run("SELECT block FROM text_index_data"))
    assert db.value("SELECT count(*) FROM text_index WHERE text_index MATCH 'kept'") == earlier + meanwhile


def test_a_reset_takes_small_steps_and_may_be_cut_short_at_any(user, archive, monkeypatch):
    monkeypatch.setattr(search_index, "_ROWS_AT_ONCE", 2)
    db, index, library = archive.database, archive.search_index, Library(user)
    for page in range(6):
        record_page(user, f"https://a.test/{page}", f"<p>fern number{page}")
    library.write_note("https://a.test/0", "moss")
    with library:
        for taken in range(1, 100, 2):
            assert [len(list(library.search(word))) for word in ("fern", "moss")] == [6, 1]
            assert not db.value("SELECT 1 FROM meta WHERE name = 'resetting_index'")
            with db.transaction():
                counts = [db.connection.changes() for _ in islice(index._resetting_steps(), taken)]
            assert max(counts) <= 2
            assert index.is_intact() and not list(verify(archive))
            if len(counts) < taken:
                break
    assert 20 < taken < 99
