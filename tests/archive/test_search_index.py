"""Scrubbing the index in steps, while other texts go on arriving."""

import random

import pytest

from revoir.archive.fulltext import index as search_index
from revoir.archive.fulltext.index import SearchIndex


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
