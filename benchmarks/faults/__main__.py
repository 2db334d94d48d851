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

from benchmarks.faults import fuzzing, kills, live, machine, nesting, network, together
from benchmarks.faults.child import CAP_SECONDS, Child
from benchmarks.faults.kills import Victim
from benchmarks.faults.limits import browser, commands, manager, proxy, recording, rules, waits
from revoir.model.limits import GIB

# Of each victim: the client, the service, and both.
_KILLS_OF_RECORDING = 16
_KILLS_OF_A_LIVE_SOURCE = 4
_KILLS_OF_A_COMMAND = 12
_CRASH_TESTS = [
    "tests/record/tap/test_tab.py::test_a_crashed_tab_harms_nothing_and_can_be_used_again",
    "tests/cli/recording/test_browse_ending.py::test_tabs_come_back_after_the_browser_or_revoir_is_killed",
]


def _cost(ended):
    return f"{ended.seconds:.2f} s of processor time, {ended.peak_bytes / 1e6:.0f} MB"


def _kill_recording(folder, options):
    count = options.kills or _KILLS_OF_RECORDING
    for victim in Victim:
        oldest = kills.kill_recording(folder / victim.name, victim, count, options.seed)
        lost = f"the oldest page lost was {oldest:.2f} s old" if oldest else "nothing was lost"
        yield f"{count} kills of {victim.value}; {lost}"
        assert oldest <= options.most_lost


def _kill_source(name, folder, options):
    count = options.kills or _KILLS_OF_A_LIVE_SOURCE
    for victim in Victim:
        oldest = live.kill_source(folder / victim.name, name, victim, count, options.seed)
        ages = "the oldest answer lost was {answers:.2f} s old, and the oldest line of a stream {streams:.2f} s"
        lost = ages.format(**oldest) if any(oldest.values()) else "nothing was lost"
        yield f"{count} kills of {victim.value}; {lost}"
        assert max(oldest.values()) <= options.most_lost


def _kill_command(name, folder, options):
    count, victims = options.kills or _KILLS_OF_A_COMMAND, kills.victims_of(name)
    kills.kill_command(folder, name, victims * count, options.seed)
    yield ", ".join(f"{count} kills of {victim.value}" for victim in victims)


def _together(folder, _options):
    yield together.run_together(folder)


def _machine(folder, _options):
    machine.two_sources(folder, 1000)
    yield "two sources stored all 2,000 pages"
    (folder / "clock").mkdir()
    machine.clock_steps_back(folder / "clock")
    yield "the clock stepped back twice"
    yield from machine.small_disk(folder).splitlines()


def _crashes(_folder, _options):
    subprocess.run([sys.executable, "-m", "pytest", "-q", *_CRASH_TESTS], check=True)
    yield "recording went on after a tab and the browser crashed"


def _network(folder, _options):
    yield f"1,000 connections: {_cost(network.crowd(folder))}"
    yield f"bad origins: {_cost(network.bad_origins(folder / 'origins', GIB))}"


def _nesting(folder, _options):
    for name, markup in nesting.NESTINGS.items():
        (folder / name).mkdir()
        yield f"{name}: {_cost(nesting.nested(folder / name, markup))}"


def _limits(trials, folder, _options):
    for name, ended in trials(folder):
        yield f"{name}: {_cost(ended)}"
        assert ended.seconds < CAP_SECONDS


def _fuzzing(folder, options):
    for fuzz, count in ((fuzzing.fuzz_text, 50_000), (fuzzing.fuzz_exchange_file, 2000)):
        ended = Child(folder / fuzz.__name__, fuzz, count, options.seed).end(300)
        assert ended.code == 0, ended.output
        yield f"{fuzz.__name__}: of {count:,} inputs, accepted {ended.value}"


PARTS = {
    "kill-recording": _kill_recording,
    **{f"kill-{name}": partial(_kill_source, name) for name in live.SOURCES},
    **{f"kill-{name}": partial(_kill_command, name) for name in kills.COMMANDS},
    "together": _together,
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


def _run(name, options):
    began = time.monotonic()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for line in PARTS[name](Path(folder), options):
            print(f"{name}: {line}", flush=True)
    print(f"{name}: passed in {time.monotonic() - began:.0f} s", flush=True)


def _run_all(options):
    line = [sys.executable, "-m", __package__, "--seed", str(options.seed)]
    others = [subprocess.Popen([*line, *names], start_new_session=True) for names in _BESIDE]
    try:
        for name in PARTS:
            assert not any(other.poll() for other in others), "a part that ran beside these has failed"
            if not any(name in names for names in _BESIDE):
                _run(name, options)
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
    parser.add_argument("--kills", type=int, help="how often each victim is killed in each part")
    parser.add_argument("--most-lost", type=float, default=1, metavar="SECONDS", help="raise it on a loaded machine")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts:
        _run(name, options)
    if not options.parts:
        _run_all(options)


if __name__ == "__main__":
    main()
