"""Bringing the tabs back after a crash or a restart. The browser's own session files do it, with each tab's history."""

import json
from pathlib import Path

from revoir.system.files import write_private


def restore_flags(profile: Path, crashed: bool) -> list[str]:
    # A browser that dies before it first saves its preferences takes the profile for new, and restores nothing.
    preferences = profile / "Default" / "Preferences"
    if crashed and not preferences.exists():
        write_private(preferences, b"{}")
    # Without the second flag, a crashed browser only offers to restore.
    return ["--restore-last-session", "--hide-crash-restore-bubble"] if crashed else []


def wants_restart(profile: Path) -> bool:
    """After "Relaunch to update" or chrome://restart. The browser's own attempt fails, since it has no pipe."""
    try:
        return json.loads((profile / "Local State").read_bytes())["was"]["restarted"] is True
    except (OSError, ValueError, KeyError):
        return False
