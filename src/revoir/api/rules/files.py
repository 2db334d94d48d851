"""Keeping rules in their files. None of this needs the matcher, the archive or the service."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct

from revoir.api.base import Topic
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.containment import N, parse_tolerance
from revoir.consistency.rules import Rule, RuleFile, RuleSide, SiteFolder, archive_file, default_file
from revoir.consistency.watching.watched import history_key
from revoir.consistency.wrappers import parse_wrapper
from revoir.home.watching import handover_for
from revoir.model import limits
from revoir.model.errors import BadInputError, RevoirError
from revoir.protocol.calls import Job, in_service

PageAndWrapper = tuple[str, str]


class TextPair(Struct, frozen=True):
    """An item, and what the referenced page has for it."""

    dependent: str
    referenced: str


@dataclass(frozen=True, kw_only=True)
class KeptRule:
    """It is no Struct, since `CheckedRule` could then not also be a verdict."""

    name: str
    dependent: RuleSide
    referenced: RuleSide
    exceptions: list[str]
    same: list[TextPair]
    fix: bool
    tolerance: float | None
    n: int
    every: str | None


@dataclass(frozen=True, kw_only=True)
class ListedRule(KeptRule):
    """A rule that is `archive_only` reads no file and fetches nothing."""

    archive_only: bool


class RuleFiles(Topic):
    """`file` is a rule file, such as one that is kept with a site. Without it, the user's own rules are meant."""

    def rules(self, file: Path | None = None) -> list[ListedRule]:
        """The rules, with the user's own also those that read only the archive."""
        chosen, archive_only = self._rule_file(file), archive_file(self.user)
        files = [chosen, archive_only] if chosen.path == default_file(self.user).path else [chosen]
        found = [(rule, each.path == archive_only.path) for each in files for rule in each.read()]
        if not found:
            self._remark(no_rules(chosen))
        return [ListedRule(**listed_fields(rule), archive_only=is_confined) for rule, is_confined in found]

    def add_rule(
        self,
        dependent: PageAndWrapper,
        referenced: PageAndWrapper,
        *,
        name: str | None = None,
        exceptions: Sequence[str] = (),
        tolerance: str | float | None = None,
        n: int = N,
        fix: bool = False,
        every: str | None = None,
        file: Path | None = None,
    ) -> tuple[str, Path]:
        """Keeps the rule that each dependent item is among the referenced ones. Returns its name and its file.

        A page is a URL, a path or a pattern. With `tolerance`, such as "15%", grams of `n` characters are compared in
        place of items. With `fix`, each check adds what is missing. `every` says how often it is watched, such as "6h".
        """
        typed = typed_rule(dependent, referenced, exceptions, tolerance, n)
        kept = RuleFile(file) if file else default_file(self.user)
        ours, theirs = (RuleSide(kept.located(side.page), side.wrapper) for side in (typed.dependent, typed.referenced))
        name = (name or "").strip() or kept.free_name(ours, theirs)
        kept.add(Rule(name, ours, theirs, typed.exceptions, fix, typed.tolerance, n, every))
        self._drop_history(kept, name)
        if not file and handover_for(self.user):
            with self._or_remark("The rule is not being watched yet"):
                _wake_service(self.user)
        return name, kept.path

    def remove_rules(self, names: Sequence[str], file: Path | None = None, *, dry_run: bool = False) -> list[str]:
        """Removes these rules with their history, and returns their names. A dry run only checks that they exist."""
        kept = self._rule_file(file, names)
        found = [rule.name for rule in kept.named(names)] if names else []
        if not dry_run:
            kept.remove(*found)
            self._drop_history(kept, *found)
        return found

    def site_folders(self, file: Path | None = None) -> list[SiteFolder]:
        """The folders that sites are published from."""
        return list((RuleFile(file) if file else default_file(self.user)).folders())

    def set_site_folder(self, url: str, folder: str | Path | None, file: Path | None = None) -> None:
        """Says which folder a site comes from, so that its rules can be fixed. None takes that back."""
        (RuleFile(file) if file else default_file(self.user)).set_folder(url, None if folder is None else str(folder))

    def _rule_file(self, file: Path | None, names: Sequence[str] = ()) -> RuleFile:
        """Of the user's own two, the one that has these rules."""
        if file and not Path(file).exists():
            raise BadInputError(f"there is no file {file}.")
        own = (default_file(self.user), archive_file(self.user))
        having = (each for each in own if names and {rule.name for rule in each.read()}.issuperset(names))
        return RuleFile(file) if file else next(having, own[0])

    def _drop_history(self, file: RuleFile, *names: str) -> None:
        """So that another rule of the same name starts afresh, and alerts."""
        if self.user.exists and self.user.archive_path.exists() and not self.user.is_read_only:
            with self._or_remark("Any earlier history of the rule was kept"):
                keys = {history_key(path, name) for path in (file.path, file.path.resolve()) for name in names}
                for key in filter(RuleHistory(self._archive).has, keys):
                    remove_history(self.user, key)

    @contextmanager
    def _or_remark(self, consequence: str) -> Iterator[None]:
        """Rule files and settings stay usable while the archive is locked, damaged or read-only."""
        try:
            yield
        except (RevoirError, OSError) as error:
            self._remark(f"{consequence}: {error}")


@in_service
def _wake_service(job: Job) -> None:
    """It may have ended for lack of a rule to watch."""


@in_service
def remove_history(job: Job, key: str) -> None:
    RuleHistory(job.archive).remove(key)


def typed_rule(
    dependent: PageAndWrapper,
    referenced: PageAndWrapper,
    exceptions: Sequence[str] = (),
    tolerance: str | float | None = None,
    n: int = N,
) -> Rule:
    for page, wrapper in (dependent, referenced):
        parse_wrapper(wrapper)
        if not str(page).strip():
            raise BadInputError("a page is empty. Give a URL, a file or a pattern.")
    if not 1 <= n <= limits.GRAM_CHARACTERS:
        raise BadInputError(f"`n` must be from 1 to {limits.GRAM_CHARACTERS}.")
    ours, theirs = (RuleSide(str(page), wrapper) for page, wrapper in (dependent, referenced))
    share = None if tolerance is None else parse_tolerance(str(tolerance))
    return Rule("try", ours, theirs, tuple(exceptions), tolerance=share, n=n)


def listed_fields(rule: Rule) -> dict[str, Any]:
    return {name: getattr(rule, name) for name in ("name", "dependent", "referenced", "fix", "n", "every")} | {
        "exceptions": list(rule.exceptions),
        "same": [TextPair(*pair) for pair in rule.same],
        "tolerance": None if rule.tolerance is None else float(rule.tolerance),
    }


def no_rules(file: RuleFile) -> str:
    return f"{file.path} has no rules. `revoir rules add` adds one, and --file names another file."
