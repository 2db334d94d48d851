"""Which rules are watched, and what each may touch.

A rule can name files and any address, so it acts with the rights of the home's owner. Everybody else's rules,
and all in `archive-rules.toml`, are confined: they read their own user's archive, and nothing else.
"""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from revoir.consistency.pages.document import is_url
from revoir.consistency.rules import Rule, RuleFile, archive_file, default_file
from revoir.home.user import User
from revoir.home.watching import WatchSettings, read_watch_settings
from revoir.model.errors import BadInputError, NotStoredError, RevoirError


@dataclass(frozen=True)
class Watched:
    """Without `rule`, it stands for the file itself, which has a `problem` if it cannot be read."""

    file: RuleFile
    rule: Rule | None
    is_confined: bool
    problem: str = ""

    @property
    def name(self) -> str:
        return self.rule.name if self.rule else str(self.file.path)

    @property
    def key(self) -> str:
        return history_key(self.file.path, self.name)

    @property
    def is_live(self) -> bool:
        return bool(self.rule and self.rule.urls and not self.is_confined)


def history_key(path: Path, name: object) -> str:
    return hashlib.sha256(os.fsencode(path) + ascii(name).encode()).hexdigest()[:20]


def watched_rules(user: User, settings: WatchSettings, *, is_owner: bool) -> Iterator[Watched]:
    own = {default_file(user).path: not is_owner, archive_file(user).path: True}
    for path, is_confined in (dict.fromkeys(map(Path, settings.files), not is_owner) | own).items():
        file = RuleFile(path, private=path in own)
        try:
            if path not in own and not is_owner:
                raise BadInputError("only whoever started Revoir can have other rule files watched.")
            if path not in own and not path.is_file():
                raise BadInputError("there is no such file.")
            rules = file.read() if path.exists() else []
        except (RevoirError, OSError) as error:
            yield Watched(file, None, is_confined, str(error))
        else:
            yield Watched(file, None, is_confined)
            yield from (Watched(file, rule, is_confined) for rule in rules)


def watched_rule(user: User, key: str, *, is_owner: bool) -> Watched:
    for watched in watched_rules(user, read_watch_settings(user), is_owner=is_owner):
        if watched.key == key:
            return watched
    raise NotStoredError("There is no such rule.")


def refuse_files(*pages: str) -> None:
    """The answer is the same whether or not the file exists."""
    if not all(map(is_url, pages)):
        raise BadInputError("only pages in the archive can be used here. Give addresses that start with http.")
