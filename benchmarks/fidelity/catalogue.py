"""The sites of sites.toml, as values."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PAGES = HERE / "pages"
WORK = HERE.parent / ".work"
PYTHON_ENVIRONMENT = WORK / "python"

Step = Sequence[Any]


@dataclass(frozen=True)
class Site:
    name: str
    title: str
    path: str
    steps: Sequence[Step]
    npm: str | None = None
    pip: str | None = None
    debian: str | None = None
    build: str | None = None
    folders: Sequence[str] = ()
    command: Sequence[str] = ()

    @property
    def package(self) -> Path:
        return WORK / "npm" / str(self.npm).replace("/", "-")

    @property
    def built(self) -> Path:
        return WORK / "built" / self.name

    def expand(self, template: str, port: int = 0) -> str:
        return template.format(
            package=self.package, built=self.built, pages=PAGES, bin=PYTHON_ENVIRONMENT / "bin", port=port
        )


def load_sites() -> dict[str, Site]:
    tables = tomllib.loads((HERE / "sites.toml").read_text(encoding="utf-8"))
    return {name: Site(name, **table) for name, table in tables.items()}
