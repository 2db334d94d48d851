from revoir.replay.rewrite.document import RewrittenDocument
from revoir.web.reader import Recent


def rewrites(recent, keys, size, made_from=None):
    made = []
    for key in keys:
        recent.document(key, made_from, lambda key=key: made.append(key) or RewrittenDocument(["x" * size]))
    return made


def test_documents_are_kept_by_size_and_the_one_unused_for_longest_goes_first():
    recent = Recent()
    assert rewrites(recent, [*range(100), *range(100)], 100_000) == list(range(100))
    assert rewrites(recent, [0, *range(100, 200), 0, 1], 100_000) == [*range(100, 200), 1]
    recent.clear()
    assert rewrites(recent, [0], 1) == [0]


def test_a_document_is_rewritten_once_its_inputs_change_and_takes_the_old_one_s_room():
    recent = Recent()
    assert rewrites(recent, range(100), 100_000) == list(range(100))
    for made_from in range(100):
        assert rewrites(recent, [0, 0], 100_000, made_from) == [0]
    assert rewrites(recent, range(1, 100), 100_000) == []


def test_a_few_are_kept_however_large():
    assert rewrites(Recent(), "abcdefagb", 20_000_000) == list("abcdefgb")
