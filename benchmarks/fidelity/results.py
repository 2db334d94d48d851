"""What was measured, as JSON files and as the tables of docs/measurements.md, and whether it meets the targets."""

from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

PIXEL_TARGET = 0.99
MOST_DIFFERING_WORDS = 0.02  # In a replay, an application may tell the time or print its responses' headers.
EXTENSIONS = {"chromium": "Chromium", "firefox": "Firefox"}


class Still(msgspec.Struct):
    """Shares are from 0 to 1."""

    pixels: float
    ink: float
    text: float
    pixels_as_left: float  # Of the one screenful at which the user left the page.
    screenfuls: int
    lost_words: list[str]
    added_words: list[str]
    differing_elements: int | None = None


class Replay(msgspec.Struct):
    start: str
    failed_step: list | None
    live_words: int
    lost_words: list[str]
    added_words: list[str]

    @property
    def differing_words(self) -> int:
        return len(self.lost_words) + len(self.added_words)


class Result(msgspec.Struct):
    site: str
    version: str
    source: str
    seconds: float = 0
    still: Still | None = None
    replays: list[Replay] = msgspec.field(default_factory=list)
    error: str | None = None

    def save(self, folder: Path) -> None:
        (folder / "result.json").write_bytes(msgspec.json.format(msgspec.json.encode(self)))

    @classmethod
    def load(cls, folder: Path) -> "Result":
        return msgspec.json.decode((folder / "result.json").read_bytes(), type=cls)


def looks_alike(result: Result) -> bool:
    return bool(result.still and result.still.pixels >= PIXEL_TARGET)


def keeps_text(result: Result) -> bool:
    return bool(result.still and not result.still.lost_words)


def repeats(result: Result) -> bool:
    return bool(result.replays and not result.error) and all(
        not one.failed_step and one.differing_words <= one.live_words * MOST_DIFFERING_WORDS for one in result.replays
    )


# What must hold on how many sites in ten. Peers have no targets.
TARGETS = {
    "browse": {looks_alike: 10, keeps_text: 10, repeats: 9},
    "proxy": {looks_alike: 9},
    **{source: {looks_alike: 9, keeps_text: 10} for source in EXTENSIONS},
}
_CLAIMS = {looks_alike: f"reach {PIXEL_TARGET:.0%} of pixels", keeps_text: "keep all text", repeats: "repeat the steps"}


def missed_targets(results: list[Result]) -> list[str]:
    missed = []
    for source, targets in TARGETS.items():
        own = [result for result in results if result.source == source]
        for holds, tenths in targets.items():
            short = [result.site for result in own if not holds(result)]
            if (len(own) - len(short)) * 10 < len(own) * tenths:
                missed.append(f"{source}: {tenths} sites in 10 must {_CLAIMS[holds]}. Not so: {', '.join(short)}")
    return missed


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 10_000) / 100:.2f}%"


def _share(name: str) -> Callable[[Result], str]:
    return lambda result: _percent(getattr(result.still, name)) if result.still else "failed"


def _count(name: str) -> Callable[[Result], str]:
    return lambda result: "" if (count := getattr(result.still, name, None)) is None else f"{count:,}"


def _replayed(result: Result) -> str:
    if result.error or any(one.failed_step for one in result.replays):
        return "no"
    differing = max(one.differing_words for one in result.replays)
    return ("yes" if repeats(result) else "no") + (f" ({differing})" if differing else "")


_PIXELS, _INK, _TEXT = map(_share, ("pixels", "ink", "text"))
_TOTALS = {_PIXELS: looks_alike, _TEXT: keeps_text, _replayed: repeats}
# Each column is a heading, a source, and how to fill a cell.
_TABLES = [
    [
        ("Version", "browse", lambda result: result.version),
        ("Screenfuls", "browse", _count("screenfuls")),
        ("Equal pixels", "browse", _PIXELS),
        ("Equal ink", "browse", _INK),
        ("As left", "browse", _share("pixels_as_left")),
        ("Text kept", "browse", _TEXT),
        ("Elements that differ", "browse", _count("differing_elements")),
        ("Steps repeat", "browse", _replayed),
        ("Steps repeat in pywb", "pywb", _replayed),
    ],
    [
        column
        for source, name in {"proxy": "Revoir's proxy", "single-file": "SingleFile", "pywb": "pywb"}.items()
        for column in ((f"{name}: equal pixels", source, _PIXELS), ("Equal ink", source, _INK))
    ],
    [
        (heading, source, cell)
        for source, name in EXTENSIONS.items()
        for heading, cell in {f"{name}: equal pixels": _PIXELS, "Equal ink": _INK, "Text kept": _TEXT}.items()
    ],
]


def summary(result: Result) -> str:
    parts = [f"{result.site} ({result.source}, {result.seconds:.0f} s)"]
    if still := result.still:
        parts.append(
            f"pixels {_PIXELS(result)}, ink {_INK(result)}, text {_TEXT(result)} {still.lost_words[:10] or ''}"
        )
        parts += [] if still.differing_elements is None else [f"{still.differing_elements} elements differ"]
    for replay in result.replays:
        words = f"lost {replay.lost_words[:10]}, added {replay.added_words[:10]}"
        detail = f"FAILED at {replay.failed_step}" if replay.failed_step else words
        parts.append(f"replay from the {replay.start} page: {detail}")
    return "; ".join([*parts, *filter(None, [result.error])])


def tables(results: list[Result]) -> Iterable[str]:
    """Each has the columns of the sources that were measured, and ends with how many sites pass."""
    found = {(result.site, result.source): result for result in results}
    sites, sources = dict.fromkeys(site for site, _ in found), {source for _, source in found}
    for table in _TABLES:
        if columns := [column for column in table if column[1] in sources]:
            rows = [["Site", *(heading for heading, _, _ in columns)], ["---", *["--:"] * len(columns)]]
            rows += [[site, *(cell(found[site, source]) for _, source, cell in columns)] for site in sites]
            passing = [
                f"**{sum(_TOTALS[cell](found[site, source]) for site in sites)}**" if cell in _TOTALS else ""
                for _, source, cell in columns
            ]
            rows.append([f"**Sites of {len(sites)} that pass**", *passing])
            yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
