"""The quick part of `python -m benchmarks.faults`."""

import pytest

from benchmarks.faults import fuzzing, kills, live, machine, nesting, network, together
from benchmarks.faults.kills import Victim
from benchmarks.faults.limits import untried
from revoir.model.limits import MIB


def test_browse_serve_save_import_and_forget_share_one_writer_and_one_indexer(tmp_path):
    together.run_together(tmp_path)


@pytest.mark.parametrize("victim", [Victim.CLIENT, Victim.BOTH])
def test_recording_is_killed(tmp_path, victim):
    kills.kill_recording(tmp_path, victim, 1, seed=1)


@pytest.mark.parametrize("name", ["browse", "proxy", "save", "crawl"])
def test_a_source_loses_nothing_when_the_service_is_killed(tmp_path, name):
    live.kill_source(tmp_path, name, Victim.SERVICE, 1, seed=1)


@pytest.mark.parametrize("name", ["browse", "proxy"])
def test_a_source_is_killed_with_the_service(tmp_path, name):
    live.kill_source(tmp_path, name, Victim.BOTH, 1, seed=1)


@pytest.mark.parametrize("name", kills.COMMANDS)
def test_a_command_or_the_service_under_it_is_killed(tmp_path, name):
    kills.kill_command(tmp_path, name, kills.victims_of(name)[:2], seed=1)


def test_the_clock_steps_back(tmp_path):
    machine.clock_steps_back(tmp_path)


def test_a_page_loads_among_1000_idle_and_slow_connections(tmp_path):
    network.crowd(tmp_path)


def test_bad_origins_become_gaps(tmp_path):
    network.bad_origins(tmp_path, 16 * MIB)


def test_a_page_nested_100000_deep(tmp_path):
    nesting.nested(tmp_path, nesting.NESTINGS["end tags that are ignored"])


def test_mutated_text_raises_only_our_errors(user):
    assert all(30 < accepted < 470 for accepted in fuzzing.fuzz_text(user, 500, seed=1).values())


def test_mutated_exchange_files_are_taken_or_refused(user):
    assert 0 < fuzzing.fuzz_exchange_file(user, 30, seed=1) < 30


def test_every_limit_has_a_trial(monkeypatch):
    monkeypatch.setattr("revoir.model.limits.A_NEW_LIMIT", 1, raising=False)
    assert untried() == {"A_NEW_LIMIT"}
