"""Numbered steps that bring a released archive to the present format.

The files `NNN_*.sql` make format NNN from the one before. They run in name order, in one transaction with the new
number, so a crash leaves one format or the other. They alter no content, and once released they never change.
"""

import platform
from importlib.resources import files

import apsw

from revoir.archive.db.migrations.sentences import code_of

OLDEST_FORMAT = 2
FORMAT_VERSION = 4


def migrate_to(version: int, connection: apsw.Connection) -> None:
    """Inside a transaction."""
    connection.create_scalar_function("gap_code", lambda *sentences: code_of(str(sentences[0])), 1, deterministic=True)
    connection.create_scalar_function("this_machine", lambda *_: platform.node(), 0, deterministic=True)
    scripts = (script for script in files(__name__).iterdir() if script.name.startswith(f"{version:03}_"))
    for script in sorted(scripts, key=lambda script: script.name):
        connection.execute(script.read_text("utf-8")).fetchall()
    connection.pragma("user_version", version)
