"""What the library's topics share."""

from functools import cached_property
from typing import Any, Self

import msgspec

from revoir.archive.archive import Archive
from revoir.home.user import User


class Topic:
    """Usable from any thread. The archive is opened when it is first read; whatever writes asks the service."""

    def __init__(self, user: User) -> None:
        self.user = user

    @cached_property
    def _archive(self) -> Archive:
        return Archive.open(self.user.archive_path)

    def close(self) -> None:
        if archive := vars(self).pop("_archive", None):
            archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def as_json(result: object) -> Any:
    """A result of the library as plain values, which `--json` and the JSON API both print."""
    return msgspec.to_builtins(result)
