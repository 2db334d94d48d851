"""Bringing the tabs back after a crash. The browser's own session files do it, with each tab's history."""

from pathlib import Path

from revoir.system.files import write_private


def restore_flags(profile: Path, crashed: bool) -> list[str]:
    # A browser that dies before it first saves its preferences takes the profile for new, and restores nothing.
    preferences = profile / "Default" / "Preferences"
    if crashed and not preferences.exists():
        write_private(preferences, b"{}")
    # Without the second flag, a crashed browser only offers to restore.
    return ["--restore-last-session", "--hide-crash-restore-bubble"] if crashed else []
