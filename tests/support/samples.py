"""Other projects' sample files. They are not ours to ship, so tests that need them skip where they are absent."""

from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "samples"


def sample(name):
    if not SAMPLES.is_dir():
        pytest.skip(f"the public sample files are not in {SAMPLES}")
    return SAMPLES / name
