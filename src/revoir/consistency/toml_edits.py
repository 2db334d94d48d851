"""Changes to a TOML table that someone wrote by hand. Its comments stay, and the case of its keys does not count."""

from collections.abc import Callable, Iterable, MutableMapping
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array

_Table = MutableMapping[str, Any]


def key_in(table: Iterable[str], key: str) -> str:
    return next((written for written in table if written.lower() == key), key)


def set_value(table: _Table, path: str, value: object) -> None:
    """`path` may be dotted. None removes the key."""
    *outer, key = path.split(".")
    for step in outer:
        if key_in(table, step) not in table:
            table[step] = tomlkit.inline_table()
        table = table[key_in(table, step)]
    if value is None:
        table.pop(key_in(table, key), None)
    else:
        table[key_in(table, key)] = value


def array_in(table: _Table, key: str) -> Array | AoT:
    """Makes one, with an entry to a line, of a key that is absent or holds a single value."""
    key = key_in(table, key)
    if not isinstance(table.get(key), list):
        made = tomlkit.array().multiline(True)
        made.extend([table[key]] if key in table else [])
        table[key] = made
    array: Array | AoT = table[key]
    return array


def remove_where(table: _Table, key: str, is_meant: Callable[[Any], bool]) -> bool:
    """Whether the array had such an entry. An array with nothing left in it, not even a comment, goes too."""
    array = array_in(table, key)
    meant = [index for index, entry in enumerate(array) if is_meant(entry)]
    for index in reversed(meant):
        del array[index]
    if not array and "#" not in array.as_string() + array.trivia.comment:
        del table[key_in(table, key)]
    return bool(meant)
