from tests.support.near_misses import judged, share_wrong


def test_on_the_pairs_that_it_was_tuned_on_no_difference_passes():
    pairs = judged("tuning")
    assert [pair for pair in pairs if pair.is_wrong and pair.label == "different"] == []
    assert share_wrong(pairs, "same") <= 0.03


def test_on_pairs_that_it_was_not_tuned_on_few_are_judged_wrongly():
    pairs = judged("held_out")
    differences_passed, variants_failed = (share_wrong(pairs, label) for label in ("different", "same"))
    assert differences_passed <= 0.01
    assert variants_failed <= 0.05
