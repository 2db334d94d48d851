"""Writes commands.md and python.md in docs/reference, from help texts and docstrings. Run it with `.venv`'s Python."""

import inspect
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from enum import Enum
from pathlib import Path
from typing import Any, get_args

import click

from revoir.api.pages.finding import Hits
from revoir.cli.main import revoir
from revoir.hosting.revoir import Revoir

PAGE = Path(__file__).parent.parent / "docs/reference/commands.md"
PYTHON_PAGE = PAGE.with_name("python.md")
# The library's documented methods, under the commands that they stand for. The manager uses a few more.
METHODS = {
    ("browse", "save"): "browse save",
    ("extension install", "extension remove"): "plan_install_extension install_extension remove_extension",
    ("extension path", "extension pack"): "extension_path pack_extension",
    ("serve", "ca"): "serve ca enter_past go_live",
    ("list", "sites"): "pages count sites",
    ("search", "reindex"): "search reindex",
    ("cat", "show"): "body stream text show",
    ("render",): "render",
    ("video",): "videos save_video",
    ("open",): "viewer visit_at replay",
    ("timeline", "diff"): "timeline diff mute unmute",
    ("trail", "stats"): "trail trails stats",
    ("pin", "tag", "note"): "pin page_numbers unreached_pictures fetch_pictures tag tags tags_of note write_note",
    ("filters",): "filters filter save_filter remove_filter",
    ("status", "pause", "resume"): "status proxy_modes clear_errors pause resume",
    ("config", "exclude"): "config plan_settings change_settings ask_to_change_settings exclusions exclude",
    ("forget",): "plan_forget forget ask_to_forget finish_forget clear_browser",
    ("purge",): "quota plan_purge plan_purge_ranking purge purge_in_rounds ask_to_purge",
    ("thin",): "thinning plan_thin thin ask_to_thin",
    ("redact",): "plan_redact redact ask_to_redact",
    ("verify", "compact"): "verify repair compact",
    ("encrypt",): "encrypt keep_in_keyring",
    ("import", "export"): "import_files plan_export export",
    ("wrap",): "wrap",
    ("rules list", "rules add", "rules remove"): "rules add_rule remove_rules",
    ("rules discover", "rules try", "rules check"): "discover_rules try_rule check_rules",
    ("rules accept", "rules same"): "accept_items declare_same",
    ("rules fix", "rules folder"): "fix_rules site_folders set_site_folder",
    ("rules watch",): "watch_rules watch_settings keep_smtp_password send_test_alert",
    ("users list", "users add", "users remove", "token"): "users add_user plan_remove_user remove_user token",
    ("common join", "common leave"): "common plan_join_common join_common plan_leave_common leave_common",
    ("common add", "common remove"): "add_common_sites remove_common_sites",
    ("service status", "service stop", "service unlock"): "service_status stop_service unlock",
    ("service install", "service remove"): "install_service remove_service",
    ("desktop",): "add_desktop_entry remove_desktop_entry",
}
_WIDTH = 110
_OPENING = """# Commands

This page is what `--help` prints for each command, and `scripts/command_reference.py` writes it. Other pages list the
[exit codes and JSON fields](output.md), and the forms of [filters and moments](filters-and-moments.md).
"""
_PYTHON_OPENING = """# Python

This page lists the methods of what `revoir.open(home=None, user="default")` returns, under the commands that they stand
for, and then their results. `scripts/command_reference.py` writes it from the docstrings. Methods that are not listed
serve the manager, and may change. [Python and HTTP](../python-and-http.md) has examples.

`where` is a [filter](filters-and-moments.md#filters), `at` is a [moment](filters-and-moments.md#moments) or a
`datetime`, and `clock` is `"seen"` or `"published"`. [Exit codes and JSON](output.md) explains the results' fields.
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


def python_reference() -> str:
    parts, results = [_PYTHON_OPENING], {}
    for commands, names in METHODS.items():
        parts.append(f"## {', '.join(commands)}\n")
        for method in (getattr(Revoir, name).__wrapped__ for name in names.split()):
            signature = inspect.signature(method)
            if hasattr(method, "__wrapped__"):  # By `contextmanager`.
                signature = signature.replace(
                    return_annotation=AbstractContextManager[get_args(signature.return_annotation)]
                )
            parts.append(f"```python\n{_spelled(method.__name__, signature)}\n```\n\n{inspect.getdoc(method)}\n")
            _gather(signature.return_annotation, results)
    parts.append("## Results\n\n| Result | Fields | Notes |\n|---|---|---|")
    for kind in sorted(results, key=lambda kind: kind.__name__):
        fields = ", ".join(f"`{name}: {_type(each)}`" for name, each in results[kind].items()).replace("|", "\\|")
        notes = " ".join((kind.__doc__ or "").split())
        parts.append(f"| `{kind.__name__}` | {fields} | {'' if notes.startswith(f'{kind.__name__}(') else notes} |")
    return "\n".join(parts) + "\n"


def _spelled(name: str, signature: inspect.Signature) -> str:
    words = []
    for each in list(signature.parameters.values())[1:]:
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        default = "" if each.default is each.empty else " = ..." if callable(each.default) else f" = {each.default!r}"
        words.append(f"{'*' * (each.kind is each.VAR_POSITIONAL)}{each.name}: {_type(each.annotation)}{default}")
    result = _type(signature.return_annotation)
    if len(line := f"{name}({', '.join(words)}) -> {result}") <= _WIDTH:
        return line
    return "".join([f"{name}(\n", *(f"    {word},\n" for word in words), f") -> {result}"])


def _type(annotation: Any) -> str:
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return re.sub(r"\b(\w+\.)+(?=\w)", "", text).replace("NoneType", "None")


def _gather(annotation: Any, results: dict[type, dict[str, Any]]) -> None:
    """The classes that a method returns, and those that the library's own ones hold."""
    for part in Hits.__orig_bases__ if annotation is Hits else get_args(annotation):
        _gather(part, results)
    if inspect.isclass(annotation) and annotation.__module__.startswith("revoir.") and annotation not in results:
        own = (inspect.get_annotations(base).items() for base in reversed(annotation.__mro__[:-1]))
        fields = {name: kind for each in own for name, kind in each if not name.startswith("_")}
        if fields and not issubclass(annotation, Enum):
            results[annotation] = fields
        for kind in fields.values() if annotation.__module__.startswith("revoir.api") else ():
            _gather(kind, results)


if __name__ == "__main__":
    PYTHON_PAGE.write_text(python_reference(), encoding="utf-8", newline="\n")
    PAGE.write_text(command_reference(), encoding="utf-8", newline="\n")
