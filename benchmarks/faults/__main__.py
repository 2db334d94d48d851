"""`python -m benchmarks.faults [PART…]`: the full run of faults. Linux only. It stops at the first broken promise."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.faults import fuzzing, kills, machine, network, oversized
from benchmarks.faults.child import Child
from revoir.model.limits import GIB

_KILLS_OF_RECORDING = 40
_KILLS_OF_A_COMMAND = 32
_CRASH_TESTS = [
    "tests/record/tap/test_tab.py::test_a_crashed_tab_harms_nothing_and_can_be_used_again",
    "tests/cli/test_browse_ending.py::test_tabs_come_back_after_the_browser_or_revoir_is_killed",
]


def _cost(ended):
    return f"{ended.seconds:.2f} s of processor time, {ended.peak_bytes / 1e6:.0f} MB"


def _kill_recording(folder, seed):
    oldest = kills.kill_recording(folder, _KILLS_OF_RECORDING, seed)
    yield f"{_KILLS_OF_RECORDING} kills; the oldest page lost was {oldest:.2f} s old"
    assert oldest <= 1


def _kill_command(name, folder, seed):
    kills.kill_command(folder, name, _KILLS_OF_A_COMMAND, seed)
    yield f"{_KILLS_OF_A_COMMAND} kills"


def _machine(folder, _seed):
    machine.two_writers(folder, 1000)
    yield "two writers stored all 2,000 pages"
    (folder / "clock").mkdir()
    machine.clock_steps_back(folder / "clock")
    yield "the clock stepped back twice"
    yield from machine.small_disk(folder).splitlines()


def _crashes(_folder, _seed):
    subprocess.run([sys.executable, "-m", "pytest", "-q", *_CRASH_TESTS], check=True)
    yield "recording went on after a tab and the browser crashed"


def _network(folder, _seed):
    yield f"1,000 connections: {_cost(network.crowd(folder))}"
    yield f"bad origins: {_cost(network.bad_origins(folder / 'origins', GIB))}"


def _nesting(folder, _seed):
    for name, markup in oversized.NESTINGS.items():
        (folder / name).mkdir()
        yield f"{name}: {_cost(oversized.nested(folder / name, markup))}"


def _limits(folder, _seed):
    for name, ended in oversized.past_limits(folder):
        yield f"{name}: {_cost(ended)}"


def _fuzzing(folder, seed):
    for fuzz, count in ((fuzzing.fuzz_text, 50_000), (fuzzing.fuzz_exchange_file, 2000)):
        ended = Child(folder / fuzz.__name__, fuzz, count, seed).end(300)
        assert ended.code == 0, ended.output
        yield f"{fuzz.__name__}: of {count:,} inputs, accepted {ended.value}"


PARTS = {
    "kill-recording": _kill_recording,
    **{f"kill-{name}": partial(_kill_command, name) for name in kills.COMMANDS},
    "machine": _machine,
    "crashes": _crashes,
    "network": _network,
    "nesting": _nesting,
    "limits": _limits,
    "fuzzing": _fuzzing,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for line in PARTS[name](Path(folder), options.seed):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
