from revoir.replay.rewrite.document import Document
from revoir.web.recent import Recent


def rewrites(recent, keys, size):
    made = []
    for key in keys:
        recent.document(key, lambda key=key: made.append(key) or Document(["x" * size]))
    return made


def test_documents_are_kept_by_size_and_the_one_unused_for_longest_goes_first():
    recent = Recent()
    assert rewrites(recent, [*range(100), *range(100)], 100_000) == list(range(100))
    assert rewrites(recent, [0, *range(100, 200), 0, 1], 100_000) == [*range(100, 200), 1]
    recent.clear()
    assert rewrites(recent, [0], 1) == [0]


def test_a_few_are_kept_however_large():
    assert rewrites(Recent(), "abcdefagb", 20_000_000) == list("abcdefgb")
