"""`python -m benchmarks.faults [PART…]`: the full run of faults. Linux only. It stops at the first broken promise."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.faults import fuzzing, kills, live, machine, nesting, network
from benchmarks.faults.child import CAP_SECONDS, Child
from benchmarks.faults.limits import browser, commands, manager, proxy, recording, rules, waits
from revoir.model.limits import GIB

_KILLS_OF_RECORDING = 40
_KILLS_OF_LIVE_RECORDING = 10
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


def _kill_live(kill, folder, seed):
    oldest = kill(folder, _KILLS_OF_LIVE_RECORDING, seed)
    ages = "the oldest answer lost was {answers:.2f} s old, and the oldest line of a stream {streams:.2f} s"
    yield f"{_KILLS_OF_LIVE_RECORDING} kills; {ages.format(**oldest)}"
    assert max(oldest.values()) <= 1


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
    for name, markup in nesting.NESTINGS.items():
        (folder / name).mkdir()
        yield f"{name}: {_cost(nesting.nested(folder / name, markup))}"


def _limits(trials, folder, _seed):
    for name, ended in trials(folder):
        yield f"{name}: {_cost(ended)}"
        assert ended.seconds < CAP_SECONDS


def _fuzzing(folder, seed):
    for fuzz, count in ((fuzzing.fuzz_text, 50_000), (fuzzing.fuzz_exchange_file, 2000)):
        ended = Child(folder / fuzz.__name__, fuzz, count, seed).end(300)
        assert ended.code == 0, ended.output
        yield f"{fuzz.__name__}: of {count:,} inputs, accepted {ended.value}"


PARTS = {
    "kill-recording": _kill_recording,
    "kill-browse": partial(_kill_live, live.kill_browsing),
    "kill-proxy": partial(_kill_live, live.kill_proxy),
    **{f"kill-{name}": partial(_kill_command, name) for name in kills.COMMANDS},
    "machine": _machine,
    "crashes": _crashes,
    "network": _network,
    "nesting": _nesting,
    **{
        f"limits-{module.__name__.rpartition('.')[2]}": partial(_limits, module.trials)
        for module in (commands, rules, manager, recording, browser, proxy, waits)
    },
    "fuzzing": _fuzzing,
}
# These run beside the rest, each list in a process of its own. The first waits for 10 minutes.
_BESIDE = (["limits-waits"], ["limits-commands", "limits-rules", "fuzzing", "limits-manager"])


def _run(name, seed):
    began = time.monotonic()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for line in PARTS[name](Path(folder), seed):
            print(f"{name}: {line}", flush=True)
    print(f"{name}: passed in {time.monotonic() - began:.0f} s", flush=True)


def _run_all(seed):
    line = [sys.executable, "-m", __package__, "--seed", str(seed)]
    others = [subprocess.Popen([*line, *names], start_new_session=True) for names in _BESIDE]
    try:
        for name in PARTS:
            assert not any(other.poll() for other in others), "a part that ran beside these has failed"
            if not any(name in names for names in _BESIDE):
                _run(name, seed)
        assert not any(other.wait() for other in others), "a part that ran beside these has failed"
        print("Every part passed.")
    finally:
        for other in others:
            if other.poll() is None:
                os.killpg(other.pid, signal.SIGKILL)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts:
        _run(name, options.seed)
    if not options.parts:
        _run_all(options.seed)


if __name__ == "__main__":
    main()
