"""Turns what a browser reports into visits and exchanges. It changes no request, and fetches nothing again."""

from revoir.record.tap.tab import RecordedTab
from revoir.record.tap.targets import Tap, recording

__all__ = ["RecordedTab", "Tap", "recording"]
