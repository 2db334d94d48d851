"""Telling of an attempt to load a page that failed."""

from revoir.archive.read.failures import Failure
from revoir.model.moments import local_time, rfc3339


def failure_json(failure: Failure) -> dict[str, object]:
    return {"at": rfc3339(failure.time), "visit": failure.visit_id, "kind": failure.outcome, "problem": failure.cause}


def failure_note(failure: Failure) -> str:
    return f"A later visit, on {local_time(failure.time)}, failed: {failure.cause}."
