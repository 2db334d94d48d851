"""Writing chosen visits to a file, in the format that its name asks for."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.formats.exporting.formats import FORMATS, format_for
from revoir.formats.exporting.selection import Chosen, ExportProgress
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.gaps import Cause, Gap
from revoir.model.moments import exact_stamp, now, rfc3339
from revoir.record.privacy.refilter import Refilter
from revoir.system.files import replacing

LOST_BODY = Gap(Cause.DAMAGED_BODY)


@dataclass(slots=True)
class Export:
    """What a writer is given. All content passes `filter`. `passphrase` is set only if the file is encrypted."""

    chosen: Chosen
    name: str
    progress: ExportProgress
    warn: Callable[[str], None]
    filter: Refilter
    passphrase: str | None = None
    lacks_something: bool = False

    @property
    def archive(self) -> Archive:
        return self.chosen.archive

    def report_missing(self, what: str, time: int, gap: Gap | None = LOST_BODY) -> None:
        """For what damage to the archive has cost the file. The rest is written all the same."""
        self.lacks_something = True
        self.warn(f"missing from the export: {what} ({rfc3339(time)}): {gap}.")


def export(
    chosen: Chosen,
    path: Path,
    progress: ExportProgress = lambda done, total: None,
    *,
    plain: bool = False,
    warn: Callable[[str], None] = lambda message: None,
) -> None:
    """Only its owner can read the file. If this fails, whatever was at `path` is still there."""
    passphrase = key.passphrase if (key := chosen.archive.key) and not plain else None
    found = format_for(path.name, is_encrypted=passphrase is not None)
    if not chosen.visit_ids and next(chosen.loose_exchanges(), None) is None:
        raise NotStoredError("no page matches, so there is nothing to export.")
    if found.is_one_page and len(chosen.page_ids) != 1:
        raise BadInputError(f"an {found.name} file holds one page, and {len(chosen.page_ids):,} match. Name one.")
    write = pkgutil.resolve_name(f"revoir.formats.{FORMATS[found]}")
    job = Export(chosen, path.name, progress, warn, Refilter(chosen.archive, csrf=not found.is_own), passphrase)
    with replacing(path) as file:
        write(job, file)
        if job.lacks_something and (earlier := path.resolve()).exists():
            kept = earlier.rename(earlier.with_name(f"before-{exact_stamp(now())}-{earlier.name}"))
            warn(f"the file that was there may hold what is missing, so it is kept as {kept.name}.")
