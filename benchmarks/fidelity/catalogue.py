"""The sites of sites.toml, as values."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.packages import WORK

HERE = Path(__file__).parent
PAGES = HERE / "pages"

Step = Sequence[Any]


@dataclass(frozen=True)
class Site:
    name: str
    title: str
    path: str
    steps: Sequence[Step]
    sign_in: Sequence[Step] = ()
    npm: str | None = None
    pip: Sequence[str] = ()
    debian: Sequence[str] = ()
    build: str | None = None
    folders: Sequence[str] = ()
    forget: str | None = None

    @property
    def package(self) -> Path:
        return WORK / "npm" / str(self.npm).replace("/", "-")

    @property
    def last_effect(self) -> str:
        return [step[1] for step in self.steps if step[0] in ("expect", "loaded")][-1]

    @property
    def steps_to_last_load(self) -> Sequence[Step]:
        return self.steps[: [action for action, *_ in self.steps].index("loaded") + 1]

    @property
    def steps_from_last_load(self) -> Sequence[Step]:
        return self.steps[len(self.steps_to_last_load) - 1 :]


def load_sites() -> dict[str, Site]:
    tables = tomllib.loads((HERE / "sites.toml").read_text(encoding="utf-8"))
    return {name: Site(name, **table) for name, table in tables.items()}
