"""Moving browsing in and out of the archive, as files."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from msgspec import Struct

from revoir.api.base import Topic, When, moment_of
from revoir.formats.exporting.formats import FORMATS as FORMATS
from revoir.formats.exporting.formats import FileFormat, format_for
from revoir.home.user import COMMON
from revoir.model import limits
from revoir.model.errors import ArchiveError, BadInputError, NotStoredError, PassphraseError
from revoir.model.moments import END, LATEST, Moment
from revoir.model.tally import ImportTally

if TYPE_CHECKING:
    from revoir.formats.exporting.selection import Chosen, Selection
    from revoir.formats.importing.files import InputFile
    from revoir.formats.importing.importer import Importer

OnProgress = Callable[[int, int], None]
"""It is told how much is done, and how much there is in all. It may raise to stop the work."""


class ImportedFile(Struct, frozen=True):
    """With a `problem`, the tally is of what was whole before it. Only a file in a folder can be skipped."""

    name: str
    tally: ImportTally
    problem: str | None = None
    is_skipped: bool = False

    @property
    def line(self) -> str:
        if self.is_skipped:
            return f"{self.name}: skipped, not a format that Revoir imports"
        if not self.problem:
            return f"{self.name}: {self.tally.summary}"
        kept = f" Imported all the same: {self.tally.summary}." if self.tally.visits or self.tally.exchanges else ""
        return f"{self.name}: {self.problem.rstrip('.')}.{kept}"


class ExportPlan(Struct, frozen=True):
    """What a file would hold, and the `formats` that can hold it.

    `signed_in` counts the matching pages that may have been recorded while signed in, even if they are left out.
    `holds_signed_in` says whether any of them, or any such request that belongs to no page, would be in the file.
    """

    pages: int
    visits: int
    is_whole: bool
    signed_in: int
    holds_signed_in: bool
    formats: list[FileFormat]


class ExportedFile(Struct, frozen=True):
    """`warnings` name what the file lacks."""

    path: str
    pages: int
    size: int
    is_encrypted: bool
    warnings: list[str]


class Transfer(Topic):
    def import_files(
        self,
        *files: str | Path | BinaryIO,
        restore: bool = False,
        passphrase: str | Callable[[str], str | None] | None = None,
        progress: OnProgress = lambda done, total: None,
        on_file: Callable[[ImportedFile], None] = lambda _: None,
    ) -> list[ImportedFile]:
        """Imports files, folders or open seekable files. The format is told from the content.

        A bad file has a `problem` in its result, and does not stop the others. ArchiveError is raised if the archive
        can take no more. With `restore`, what was once forgotten is taken in too. `passphrase` is that of an encrypted
        exchange file, or a function from the file's name to it. `progress` counts bytes.
        """
        from revoir.formats.importing.files import input_files
        from revoir.formats.importing.importer import Importer

        if self.user.name == COMMON:
            raise BadInputError("only its members' proxy requests go into the common archive. Run this as one of them.")
        inputs, results = list(input_files(files)), []
        total = sum(one.size for one in inputs)
        with closing(Importer(self.user, self._archive, lambda done: progress(done, total), restore)) as importer:
            for one in inputs:
                importer.begin_file(one.size, partial(passphrase, one.name) if callable(passphrase) else passphrase)
                try:
                    results.append(self._attempt(one, importer))
                    importer.flush()
                except ArchiveError as error:
                    raise type(error)(f"{one.name} was not imported to its end: {error}") from None
                on_file(results[-1])
        return results

    def _attempt(self, file: "InputFile", importer: "Importer") -> ImportedFile:
        from revoir.formats.importing.files import UnknownFormatError

        try:
            file.read(self.user, importer)
        except (BadInputError, PassphraseError) as error:
            if isinstance(error, UnknownFormatError) and file.is_in_folder:
                return ImportedFile(file.name, importer.tally, is_skipped=True)
            return ImportedFile(file.name, importer.tally, str(error))
        except OSError as error:
            return ImportedFile(file.name, importer.tally, (error.strerror or str(error)).lower())
        return ImportedFile(file.name, importer.tally)

    def plan_export(
        self,
        url: str | None = None,
        *,
        where: str | None = None,
        page_ids: Collection[int] | None = None,
        during: str | None = None,
        at: When = None,
        clock: str = "seen",
    ) -> ExportPlan:
        """What `export` would write with these arguments, if it kept the pages that were recorded while signed in."""
        return _plan_of(self._selection(url, where, page_ids, during, at, clock).choose(self._archive))

    def export(
        self,
        out: str | Path,
        url: str | None = None,
        *,
        where: str | None = None,
        page_ids: Collection[int] | None = None,
        during: str | None = None,
        at: When = None,
        clock: str = "seen",
        without_signed_in: bool | None = None,
        plain: bool = False,
        review: Callable[[ExportPlan], bool | None] = lambda _: None,
        progress: OnProgress = lambda done, total: None,
    ) -> ExportedFile:
        """Writes pages to a file in the format that its name ends with: .zip, .warc.gz, .warc, .wacz, .html or .csv.

        Each of `url`, `where`, `page_ids` and `during` narrows it, and `at` picks one visit to the `url`. An encrypted
        archive is written only to an encrypted .zip, unless `plain` is given. `progress` counts visits or pages.

        `review` is shown the plan before anything is written. If `without_signed_in` is None, it may return the value
        for that. A WARC or WACZ with pages that were recorded while signed in is refused if neither has decided.
        """
        from revoir.formats.exporting.export import export

        out = Path(out)
        found = format_for(out.name, is_encrypted=self.is_encrypted and not plain)
        selection = self._selection(url, where, page_ids, during, at, clock)
        chosen = replace(selection, without_signed_in=bool(without_signed_in)).choose(self._archive)
        answer = review(plan := _plan_of(chosen, are_left_out=bool(without_signed_in)))
        if without_signed_in is None and plan.holds_signed_in:
            if answer:
                chosen = replace(selection, without_signed_in=True).choose(self._archive)
            elif answer is None and url is None and found.is_web_archive:
                raise BadInputError(
                    "nothing was written, because the file may show what only you could see. "
                    "Add --without-signed-in to leave that out, or --with-signed-in to include it."
                )
        warnings: list[str] = []
        export(chosen, out, progress, plain=plain, warn=warnings.append)
        return ExportedFile(
            str(out), len(chosen.page_ids), out.stat().st_size, self.is_encrypted and not plain, warnings
        )

    def stream_export(
        self,
        format: str,
        url: str | None = None,
        *,
        where: str | None = None,
        during: str | None = None,
        at: When = None,
        clock: str = "seen",
        without_signed_in: bool | None = None,
        plain: bool = False,
    ) -> Iterator[bytes]:
        """The file that `export` would write, in pieces. `format` is the ending of its name, such as ".wacz"."""
        from revoir.home.scratch import scratch_folder  # Slow to import.

        if format not in (endings := [one.ending for one in FORMATS]):
            raise BadInputError(f"the formats are {', '.join(endings)}.")
        write = partial(self.export, url=url, where=where, during=during, at=at, clock=clock, plain=plain)
        with scratch_folder(self.user) as folder:
            for warning in write(out := folder / f"revoir{format}", without_signed_in=without_signed_in).warnings:
                self._remark(warning)
            with out.open("rb") as file:
                yield from iter(partial(file.read, limits.MIB), b"")

    def _selection(
        self,
        url: str | None,
        where: str | None,
        page_ids: Collection[int] | None,
        during: str | None,
        at: When,
        clock: str,
    ) -> "Selection":
        from revoir.formats.exporting.selection import Selection
        from revoir.model.moments.parsing import parse_during
        from revoir.replay.resolver import Resolver

        selection = Selection(self._filter(where), page_ids, LATEST if during is None else parse_during(during))
        if url is None:
            if moment_of(at, clock).until != END:
                raise BadInputError("--at needs a URL. To export a period, use --during.")
            return selection
        url, moment = self._addressed(url, at, clock)
        if moment.until != END and selection.during != LATEST:
            raise BadInputError("give either --at or --during, not both.")
        if (visit := Resolver(self._archive).page(url, moment)) is None:
            raise NotStoredError(f"the archive holds no page at {url}{'' if moment.until == END else ' as of then'}.")
        period = selection.during if moment.until == END else Moment(visit.started, visit.started)
        only = [visit.page_id] if page_ids is None or visit.page_id in page_ids else []
        return replace(selection, page_ids=only, during=period, shown_at=moment)


def _plan_of(chosen: "Chosen", *, are_left_out: bool = False) -> ExportPlan:
    pages = len(chosen.page_ids)
    formats = [one for one in FORMATS if not one.is_one_page or pages == 1]
    holds_signed_in = not are_left_out and chosen.holds_signed_in()
    return ExportPlan(pages, chosen.visit_count, chosen.is_whole, chosen.signed_in, holds_signed_in, formats)
