"""`revoir import`."""

import functools
import signal
import sys
from contextlib import closing
from pathlib import Path

import click
from rich import progress as bars
from rich.console import Console, RenderableType

from revoir.archive.archive import Archive
from revoir.formats.importing.files import import_files, sources_in
from revoir.formats.importing.progress import Progress
from revoir.home.user import COMMON, User
from revoir.model.errors import BadInputError
from revoir.model.text import counted, printable
from revoir.system.environment import FILE_PASSPHRASE, PASSPHRASE, given_passphrase


class _Bar(bars.Progress):
    """Reads the import's progress each time it is drawn."""

    def __init__(self, progress: Progress, console: Console) -> None:
        self._progress = progress
        columns = (bars.SpinnerColumn(), bars.BarColumn(), bars.DownloadColumn(), bars.TimeRemainingColumn())
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)
        self.add_task("Importing")

    def get_renderable(self) -> RenderableType:
        for task in self.task_ids:
            self.update(task, completed=self._progress.done, total=self._progress.total)
        return super().get_renderable()


@click.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--restore", is_flag=True, help="Also take in what you once forgot.")
@click.pass_obj
def import_(user: User, paths: tuple[Path, ...], restore: bool) -> None:
    """Import archives, browser history or bookmarks, from files or folders.

    The format is told from the content: Revoir's exchange file, WARC, ARC, WACZ, HAR, MHTML, the history of Chrome,
    Firefox or Safari, or a bookmark export. Importing a file again adds nothing.
    """
    if user.name == COMMON:
        raise BadInputError("only its members' proxy requests go into the common archive. Run this as one of them.")
    sources, progress = list(sources_in(paths)), Progress()
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    failed = skipped = 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that secrets that were learnt late still go.
    with Archive.open(user.archive_path) as archive, _Bar(progress, console) as bar:
        passphrase = functools.partial(_passphrase, archive, bar, progress)
        outcomes = import_files(user, archive, sources, progress, restore=restore, passphrase=passphrase)
        with closing(outcomes):
            for outcome in outcomes:
                console.print(printable("revoir: " * bool(outcome.problem) + outcome.line))
                for remark in outcome.tally.remarks:
                    console.print(printable(f"  {remark}"))
                failed += bool(outcome.problem)
                skipped += outcome.is_skipped
    if skipped == len(sources):
        raise BadInputError(f"there is nothing to import in {', '.join(map(str, paths))}.")
    if failed and len(sources) > 1:
        raise BadInputError(f"{failed:,} of {counted(len(sources) - skipped, 'file')} could not be imported in full.")
    if failed:
        sys.exit(BadInputError.exit_code)


def _passphrase(archive: Archive, bar: _Bar, progress: Progress) -> str | None:
    # An encrypted archive's own passphrase has been tried already.
    given = given_passphrase(FILE_PASSPHRASE) or (None if archive.database.key else given_passphrase(PASSPHRASE))
    if given or not sys.stdin.isatty():
        return given
    bar.stop()
    typed: str = click.prompt(f"Passphrase of {printable(progress.name)}", hide_input=True, err=True)
    bar.start()
    return typed
