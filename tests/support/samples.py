"""Other projects' sample files. They are not ours to ship, so tests that need them skip where they are absent."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
ABSENT = f"the sample files are not in {SHARED}"


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(ABSENT)
    return SHARED / name


def sample(name):
    return shared("samples") / name
