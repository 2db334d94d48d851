"""How often matching is wrong on the near-miss pairs, and how long a list takes.

python -m benchmarks.rules.matching
"""

import random
import sys
import time

from revoir.consistency.matching import State, match_items
from tests.support.items import listed
from tests.support.near_misses import judged, share_wrong

MOST_PASSING, MOST_FAILING = 0.01, 0.05
SIZES = (500, 5000)


def row(name, pairs):
    shares = (share_wrong(pairs, label) for label in ("different", "same"))
    print(f"{name:12}{len(pairs):6,}", *(f"{share:20.1%}" for share in shares))


def seconds_for_citations(count):
    """All in another style, which is the slowest case."""
    draw = random.Random(count)
    words = ["".join(draw.choices("abcdefghiklmnoprstu", k=8)) for _ in range(3000)]
    titles = [" ".join(draw.sample(words, 6)).capitalize() for _ in range(count)]
    ours = listed(*(f"Mara Quill and Jo Roy. {title}. VLDB 2019." for title in titles))
    theirs = listed(*(f"Quill, M., & Roy, J. (2019) {title}. Proc. VLDB, 10–21" for title in titles))
    start = time.process_time()
    assert {match.state for match in match_items(ours, theirs)} == {State.VARIANT}
    return time.process_time() - start


def main():
    held_out = judged("held_out")
    print(f"{'':12}{'Pairs':>6}{'Differences passed':>21}{'Variants failed':>21}")
    row("tuning", judged("tuning"))
    row("held out", held_out)
    for column in ("language", "kind"):
        for value in sorted({getattr(pair, column) for pair in held_out}):
            row(f"  {value}", [pair for pair in held_out if getattr(pair, column) == value])
    for count in SIZES:
        print(f"{count:,} restyled citations: {seconds_for_citations(count):.2f} s of CPU")
    if share_wrong(held_out, "different") > MOST_PASSING or share_wrong(held_out, "same") > MOST_FAILING:
        sys.exit(f"The targets are {MOST_PASSING:.0%} and {MOST_FAILING:.0%} of the held-out pairs.")


if __name__ == "__main__":
    main()
