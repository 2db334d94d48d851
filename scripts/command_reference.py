"""Writes docs/reference/commands.md from the commands' own help. Run it with the Python of `.venv`."""

from collections.abc import Iterator
from pathlib import Path

import click

from revoir.cli.main import revoir

PAGE = Path(__file__).parent.parent / "docs/reference/commands.md"
_WIDTH = 110
_OPENING = """# Commands

This page is what `--help` prints for each command, and `scripts/command_reference.py` writes it. Other pages list the
[exit codes and JSON fields](output.md), and the forms of [filters and moments](filters-and-moments.md).
"""


def command_reference() -> str:
    return "\n".join([_OPENING, *_sections(click.Context(revoir, info_name="revoir", terminal_width=_WIDTH))])


def _sections(context: click.Context) -> Iterator[str]:
    context.help_option_names = []  # Every command has it.
    level = "###" if context.parent and context.parent.parent else "##"
    yield f"{level} {context.command_path}\n\n```text\n{context.get_help()}\n```\n"
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            if (command := group.get_command(context, name)) and not command.hidden:
                yield from _sections(click.Context(command, context, name))


if __name__ == "__main__":
    PAGE.write_text(command_reference(), encoding="utf-8", newline="\n")
