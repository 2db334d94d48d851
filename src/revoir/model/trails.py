"""Visits as trees, laid out so that no trail, however long, nests deeply.

A line is a run of visits, each led to by the one before. Where a visit led to several, the line goes on with the one
that has most visits after it, and the others branch off. A branch thus holds at most half of what is left, and n
visits nest at most log2(n) deep.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True)
class TrailStep:
    """A visit, as a trail shows it."""

    id: int
    url: str
    site: str
    title: str
    started: datetime
    dwell_seconds: float
    led_by: int | None


@dataclass(frozen=True, slots=True)
class Fork:
    step: TrailStep
    branches: list["Line"] = field(default_factory=list)


Line = list[Fork]


@dataclass(frozen=True, slots=True)
class Move:
    """How often a visit to one site led to a visit to another."""

    source: str
    target: str
    count: int


def lines(steps: Sequence[TrailStep]) -> list[Line]:
    """One line for each visit whose leader is not among `steps`, which are in order of time."""
    roots, followers, top_down = _trees(steps)
    sizes: dict[int, int] = {}
    for step in reversed(top_down):
        sizes[step.id] = 1 + sum(sizes[follower.id] for follower in followers[step.id])

    def line_from(step: TrailStep) -> Line:
        line = []
        while following := followers[step.id]:
            main = max(reversed(following), key=lambda follower: sizes[follower.id])
            line.append(Fork(step, [line_from(other) for other in following if other is not main]))
            step = main
        return [*line, Fork(step)]

    return [line_from(root) for root in roots]


def _trees(steps: Sequence[TrailStep]) -> tuple[list[TrailStep], dict[int, list[TrailStep]], list[TrailStep]]:
    """The roots, each visit's followers, and all visits with leaders first. A circle is cut where it is first met."""
    ids = {step.id for step in steps}
    followers: dict[int, list[TrailStep]] = defaultdict(list)
    for step in steps:
        if step.led_by is not None:
            followers[step.led_by].append(step)
    roots, placed = [], dict[int, TrailStep]()
    for root in sorted(steps, key=lambda step: step.led_by in ids):
        if root.id in placed:
            continue
        roots.append(root)
        waiting = [root]
        while waiting:
            step = waiting.pop()
            placed[step.id] = step
            followers[step.id] = [follower for follower in followers[step.id] if follower.id not in placed]
            waiting += followers[step.id]
    return sorted(roots, key=lambda step: step.started), followers, list(placed.values())


def walk(line: Line, depth: int = 0) -> Iterator[tuple[TrailStep, int, bool]]:
    """Each visit in reading order, with its depth and whether it begins its line."""
    for position, fork in enumerate(line):
        yield fork.step, depth, position == 0
        for branch in fork.branches:
            yield from walk(branch, depth + 1)
