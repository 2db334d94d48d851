"""Model-labelled pairs of items that are nearly alike. Their people and papers are invented.

The columns are the label (`same` or `different`), the kind, the language, and the dependent and referenced texts.
`held_out` was written without sight of the code. Do not read its failures to improve matching: write new pairs.
"""

from pathlib import Path
from typing import NamedTuple

from revoir.consistency.matching import State, match_items
from tests.support.items import listed

FOLDER = Path(__file__).parents[1] / "consistency" / "matching" / "pairs"


class Judged(NamedTuple):
    label: str
    kind: str
    language: str
    dependent: str
    referenced: str
    state: State

    @property
    def is_wrong(self):
        return (self.state in (State.MISSING, State.DIFFERS)) == (self.label == "same")


def judged(name):
    rows = [line.split("\t") for line in (FOLDER / f"{name}.tsv").read_text("utf-8").splitlines()]
    return [Judged(*row, match_items(listed(row[3]), listed(row[4]))[0].state) for row in rows]


def share_wrong(pairs, label):
    labelled = [pair for pair in pairs if pair.label == label]
    return sum(pair.is_wrong for pair in labelled) / len(labelled)
