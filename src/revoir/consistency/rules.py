"""Rules, and the TOML file that keeps them. Changes leave the rest of the file as its owner wrote it."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
import tomlkit
from filelock import FileLock
from tomlkit.items import Table

from revoir.consistency.containment import N, parse_tolerance
from revoir.consistency.pages.document import is_url
from revoir.consistency.tokens import normal_form
from revoir.consistency.toml_edits import array_in, key_in, remove_where, set_value
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError, LimitError
from revoir.model.text import human_size
from revoir.model.units import parse_milliseconds
from revoir.system.files import write_private

_HEADER = re.compile(r"""^(?=[ \t]*\[\[[ \t]*["']?rules?["']?[ \t]*\]\])""", re.IGNORECASE | re.MULTILINE)
_FOLDERS_HEADER = re.compile(r"""^[ \t]*\[[ \t]*["']?folders["']?[ \t]*\]""", re.IGNORECASE | re.MULTILINE)
_SHARED_MODE = 0o644  # A file kept with a site is read by its CI too.


class RuleSide(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    page: str  # A URL, or a path from the rules file's folder. It may be a pattern.
    wrapper: str


class Same(NamedTuple):
    """Two texts that the user says are one item."""

    dependent: str
    referenced: str


class SiteFolder(msgspec.Struct, frozen=True):
    """The pages under `url` are published from the files under `path`."""

    url: str  # It ends with a slash.
    path: str  # From the rules file's folder.


@dataclass(frozen=True)
class Rule:
    name: str
    dependent: RuleSide
    referenced: RuleSide
    exceptions: tuple[str, ...] = ()
    fix: bool = False
    tolerance: Fraction | None = None  # If given, the containment test decides, and not the items.
    n: int = N
    every: str | None = None
    folders: tuple[SiteFolder, ...] = ()  # Those of its file.
    same: tuple[Same, ...] = ()

    @property
    def urls(self) -> list[str]:
        """Those of its two pages that are not files."""
        return [side.page for side in (self.dependent, self.referenced) if is_url(side.page)]


class _SameEntry(msgspec.Struct, forbid_unknown_fields=True):
    dependent: str
    referenced: str


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    dependent: RuleSide
    referenced: RuleSide
    name: str = ""
    exceptions: tuple[str, ...] | str = ()
    same: tuple[_SameEntry, ...] = ()
    fix: bool = False
    tolerance: float | str | None = None
    n: int = N
    every: str | None = None


class RuleFile:
    def __init__(self, path: Path, *, private: bool = False) -> None:
        self.path = Path(os.path.abspath(path))
        self.base = self.path.parent
        self._private = private

    def read(self) -> list[Rule]:
        return self._parse(self._text())

    def named(self, names: Iterable[str]) -> list[Rule]:
        """Every rule, if no name is given."""
        rules = {rule.name: rule for rule in self.read()}
        wanted = list(dict.fromkeys(names))
        if unknown := [name for name in wanted if name not in rules]:
            raise BadInputError(f"{self.path} has no rule {unknown[0]!r}. `revoir rules list` shows its rules.")
        return [rules[name] for name in wanted or rules]

    def located(self, page: str) -> str:
        """A page as typed in the current folder, spelled for this file."""
        if is_url(page):
            return page
        path = os.path.abspath(os.path.expanduser(page))
        return path if self._private else Path(os.path.relpath(path, self.base)).as_posix()

    def free_name(self, dependent: RuleSide, referenced: RuleSide) -> str:
        taken = {rule.name for rule in self.read()}
        stem = "-in-".join(_short(_path_of(side.page), "home") for side in (dependent, referenced))
        return next(name for n in range(1, len(taken) + 2) if (name := f"{stem}-{n}" if n > 1 else stem) not in taken)

    def add(self, rule: Rule) -> None:
        with self._changing() as text:
            if any(other.name == rule.name for other in self._parse(text)):
                raise BadInputError(f"{self.path} already has a rule {rule.name!r}.")
            self._write(text.rstrip("\n") + "\n\n" + _spelled(rule) if text.strip() else _spelled(rule))

    def remove(self, *names: str) -> None:
        with self._changing() as text:
            gone = self.named(names) if names else []
            head, *sections = self._sections(text)
            for rule, section in zip(self._parse(text), sections, strict=True):
                head += _parted(section)[1].lstrip("\n") if rule in gone else section
            self._write(head)

    def accept(self, name: str, *texts: str) -> None:
        """Adds exceptions to a rule."""
        if not all(map(str.strip, texts)):
            raise BadInputError("an item is empty.")
        with self._changing_rule(name) as (rule, table):
            array_in(table, "exceptions").extend(new for new in dict.fromkeys(texts) if new not in rule.exceptions)

    def undo_accept(self, name: str, *texts: str) -> None:
        with self._changing_rule(name) as (_, table):
            for text in dict.fromkeys(texts):
                if not remove_where(table, "exceptions", partial(_is_spelled_alike, text)):
                    raise BadInputError(f"{name} has no exception {text!r}.")

    def declare_same(self, name: str, pair: Same) -> None:
        with self._changing_rule(name) as (rule, table):
            if pair not in rule.same:
                array_in(table, "same").append(pair._asdict())

    def undo_same(self, name: str, dependent: str, referenced: str | None = None) -> None:
        """Without `referenced`, takes back all that the item was declared the same as."""

        def is_meant(entry: Mapping[str, str]) -> bool:
            ours, theirs = (entry[key_in(entry, side)] for side in Same._fields)
            return _is_spelled_alike(dependent, ours) and _is_spelled_alike(referenced or theirs, theirs)

        with self._changing_rule(name) as (_, table):
            if not remove_where(table, "same", is_meant):
                raise BadInputError(f"{name} has no such pair for {dependent!r}. `revoir rules list` shows its pairs.")

    def edit(self, old: Rule, new: Rule) -> None:
        """Writes those of a rule's settings that differ, unless the file no longer holds `old`."""
        before, after = _settings(old), _settings(new)
        with self._changing_rule(old.name) as (saved, table):
            if _settings(saved) != before:
                raise BadInputError(f"{old.name} has just been changed elsewhere. Look at it again.")
            for path, value in after.items():
                # A name that is not written is made from the pages, and must outlast a change to them.
                if value != before[path] or (path == "name" and key_in(table, path) not in table):
                    set_value(table, path, value)

    def folders(self) -> tuple[SiteFolder, ...]:
        text = self._text()
        with self._explained():
            return _folders(tomllib.loads(text))

    def set_folder(self, url: str, folder: str | None) -> None:
        """Says which folder, as typed in the current one, a site comes from. None takes that back."""
        url = _site_url(url)
        if folder is not None and not os.path.isdir(os.path.expanduser(folder)):
            raise BadInputError(f"there is no folder {folder}.")
        with self._changing() as text:
            head, *sections = self._sections(text)
            parts = [head, *(part for section in sections for part in _parted(section))]
            index = next((n for n in range(0, len(parts), 2) if tomllib.loads(parts[n])), 0)
            document = tomlkit.parse(parts[index])
            if not document:  # Above any comment, which may be about the first rule.
                document, parts = tomlkit.parse("[folders]\n"), ["", "\n" * bool(text), *parts]
            [table] = document.values()
            spelled = next((key for key in table if _site_url(key) == url), url)
            if folder is not None:
                table[spelled] = self.located(folder)
            elif table.pop(spelled, None) is None:
                raise BadInputError(f"{self.path} has no folder for {url}.")
            parts[index] = tomlkit.dumps(document)
            self._write("".join(parts))

    @contextmanager
    def _changing_rule(self, name: str) -> Iterator[tuple[Rule, Table]]:
        with self._changing() as text:
            [rule] = self.named([name])
            sections = self._sections(text)
            index = self._parse(text).index(rule) + 1
            own, following = _parted(sections[index])
            document = tomlkit.parse(own if own.endswith("\n") else own + "\n")
            [[table]] = document.values()
            yield rule, table
            sections[index] = tomlkit.dumps(document) + following
            self._write("".join(sections))

    def _sections(self, text: str) -> list[str]:
        sections = _HEADER.split(text)
        if len(sections) != len(self._parse(text)) + 1:
            raise BadInputError(f"{self.path} does not start each rule with [[rule]], so change it in an editor.")
        return sections

    def _text(self) -> str:
        if not self.path.exists():
            return ""
        if self.path.stat().st_size > limits.RULE_FILE_BYTES:
            raise LimitError(f"{self.path} is larger than {human_size(limits.RULE_FILE_BYTES)}, the most for rules.")
        try:
            return self.path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise BadInputError(f"{self.path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None

    def _parse(self, text: str) -> list[Rule]:
        with self._explained():
            return list(_rules(text))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError, BadInputError) as error:
            raise BadInputError(f"{self.path}: {error}") from None

    @contextmanager
    def _changing(self) -> Iterator[str]:
        lock = self.base / ("lock" if self._private else f".{self.path.name}.lock")
        if not self.base.is_dir():
            raise BadInputError(f"there is no folder {self.base}.")
        with FileLock(lock, mode=0o600):
            try:
                yield self._text()
            finally:
                if not self._private:  # A site's folder keeps no lock file. Whoever waits for it makes it anew.
                    with suppress(OSError):
                        lock.unlink()

    def _write(self, text: str) -> None:
        self._parse(text)
        target = self.path.resolve()
        old, mode = (target.read_bytes(), target.stat().st_mode) if target.exists() else (b"", _SHARED_MODE)
        encoding = "utf-8-sig" if old.startswith("\ufeff".encode()) else "utf-8"
        write_private(target, (text.replace("\n", "\r\n") if b"\r\n" in old else text).encode(encoding))
        if not self._private:
            target.chmod(mode)


def default_file(user: User) -> RuleFile:
    return RuleFile(user.folder / "rules.toml", private=True)


def archive_file(user: User) -> RuleFile:
    return RuleFile(user.folder / "archive-rules.toml", private=True)


def _site_url(url: str) -> str:
    parts = urlsplit(typed_url(url.strip())) if is_url(url.strip()) else None
    if parts is None or parts.query or parts.fragment or "*" in url:
        raise BadInputError(f"{url!r} is not the address of a site, such as https://example.org/lab/.")
    return parts.geturl().removesuffix("/") + "/"


def _folders(document: Mapping[str, Any]) -> tuple[SiteFolder, ...]:
    table: object = next((value for key, value in document.items() if key.lower() == "folders"), {})
    if not isinstance(table, dict) or not all(isinstance(path, str) and path.strip() for path in table.values()):
        raise BadInputError('under [folders], write lines such as "https://example.org/" = "public".')
    folders = {_site_url(url): path.strip() for url, path in table.items()}
    if len(folders) < len(table):
        raise BadInputError("[folders] names one site twice.")
    return tuple(SiteFolder(*entry) for entry in folders.items())


@lru_cache(maxsize=32)  # A watched file is read every second.
def _rules(text: str) -> list[Rule]:
    document = tomllib.loads(text)
    folders = _folders(document)
    document = {key: value for key, value in document.items() if key.lower() != "folders"}
    if len(document) > 1 or any(key.lower() not in ("rule", "rules") for key in document):
        raise BadInputError(f"expected only [[rule]] and [folders], but found {', '.join(map(repr, document))}.")
    tables: object = next(iter(document.values()), [])
    if not isinstance(tables, list):
        raise BadInputError("start each rule with [[rule]], in two pairs of brackets.")
    rules: dict[str, Rule] = {}
    for number, table in enumerate(tables, 1):
        try:
            rule = replace(_rule(msgspec.convert(_lowered(table), _Entry, strict=False)), folders=folders)
        except (msgspec.ValidationError, BadInputError) as error:
            raise BadInputError(f"rule {number}: {error}") from None
        if rules.setdefault(rule.name, rule) is not rule:
            raise BadInputError(f"rule {number}: another rule is named {rule.name!r}. Give each its own `name`.")
    return list(rules.values())


def _lowered(value: object) -> object:
    if isinstance(value, list):
        return list(map(_lowered, value))
    return {key.lower(): _lowered(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def _rule(entry: _Entry) -> Rule:
    dependent, referenced = (RuleSide(side.page.strip(), side.wrapper) for side in (entry.dependent, entry.referenced))
    if not (dependent.page and referenced.page):
        raise BadInputError("`page` is empty.")
    if not all(pair.dependent.strip() and pair.referenced.strip() for pair in entry.same):
        raise BadInputError("a text in `same` is empty.")
    if not 1 <= entry.n <= limits.GRAM_CHARACTERS:
        raise BadInputError(f"`n` must be from 1 to {limits.GRAM_CHARACTERS}.")
    if entry.every is not None:
        parse_milliseconds(entry.every)
    return Rule(
        name=entry.name.strip() or f"{_short(dependent.page)}-in-{_short(referenced.page)}",
        dependent=dependent,
        referenced=referenced,
        exceptions=(entry.exceptions,) if isinstance(entry.exceptions, str) else entry.exceptions,
        fix=entry.fix,
        tolerance=None if entry.tolerance is None else parse_tolerance(str(entry.tolerance)),
        n=entry.n,
        every=entry.every,
        same=tuple(Same(pair.dependent, pair.referenced) for pair in entry.same),
    )


def _path_of(page: str) -> str:
    return unquote(urlsplit(page).path) if is_url(page) else page


def _short(page: str, nameless: str = "page") -> str:
    path = PurePosixPath(page)
    for part in (path.stem, *reversed(path.parent.parts)):
        if part != "index" and (words := re.findall(r"[^\W_]+", part)):
            return "-".join(words)
    return nameless


def _is_spelled_alike(one: str, other: str) -> bool:
    return normal_form(one) == normal_form(other)


def _settings(rule: Rule) -> dict[str, object]:
    """By their dotted keys. None stands for a default, which is not written."""
    return {
        "name": rule.name,
        "dependent.page": rule.dependent.page,
        "dependent.wrapper": rule.dependent.wrapper,
        "referenced.page": rule.referenced.page,
        "referenced.wrapper": rule.referenced.wrapper,
        "fix": rule.fix or None,
        "tolerance": None if rule.tolerance is None else float(rule.tolerance),
        "n": None if rule.n == N else rule.n,
        "every": rule.every,
    }


def _spelled(rule: Rule) -> str:
    table = tomlkit.table()
    for path, value in _settings(rule).items():
        set_value(table, path, value)
    for key, entries in (("exceptions", rule.exceptions), ("same", [pair._asdict() for pair in rule.same])):
        if entries:
            array_in(table, key).extend(entries)
    return "[[rule]]\n" + table.as_string()


def _parted(section: str) -> tuple[str, str]:
    """A rule's own lines, and what follows: [folders], and comments, which most often head the next rule."""
    lines = _FOLDERS_HEADER.split(section)[0].splitlines(keepends=True)
    last = max(index for index, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#"))
    own = "".join(lines[: last + 1])
    return own, section[len(own) :]
