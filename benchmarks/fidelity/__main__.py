"""Record real sites, stop their servers, and compare each copy and each replay with what was seen live."""

import shutil
import sys
import time
import traceback
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from playwright.sync_api import Playwright, sync_playwright

from benchmarks.fidelity.catalogue import Site, load_sites
from benchmarks.fidelity.prepare import fetch
from benchmarks.fidelity.results import Result, missed_targets, summary, tables
from benchmarks.fidelity.serving import serving
from benchmarks.fidelity.trials import TRIALS
from benchmarks.packages import WORK

SITES = load_sites()


@contextmanager
def _attempt(result: Result, folder: Path):
    """A failure counts against the source, and the run goes on."""
    started = time.monotonic()
    try:
        yield
    except (Exception, SystemExit) as error:  # noqa: BLE001
        result.error = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        (folder / "error.txt").write_text(traceback.format_exc())
    result.seconds += round(time.monotonic() - started)


def measure(site: Site, sources: tuple[str, ...], folder: Path, playwright: Playwright) -> None:
    """The site is started once, for all the sources."""
    version, recorded = fetch(site), []
    with TemporaryDirectory() as data, serving(site, Path(data)) as first_url:
        for source in sources:
            shutil.rmtree(folder / source, ignore_errors=True)
            (folder / source).mkdir(parents=True)
            if site.forget:
                shutil.rmtree(Path(data, site.forget), ignore_errors=True)
            trial, result = TRIALS[source](site, folder / source, playwright), Result(site.title, version, source)
            with _attempt(result, trial.folder):
                trial.record(first_url)
            recorded.append((trial, result))
    for trial, result in recorded:
        if not result.error:
            with _attempt(result, trial.folder):
                trial.judge(result)
        result.save(trial.folder)
        print(summary(result), file=sys.stderr, flush=True)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SITES)))
@click.option("--source", "sources", multiple=True, type=click.Choice(list(TRIALS)), help="Record only with this.")
@click.option(
    "--results",
    "folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=WORK / "results",
    help="Where to leave each site's figures, screenshots and archives.",
)
@click.option("--resume", is_flag=True, help="Measure only what has no result there yet.")
def main(names: tuple[str, ...], sources: tuple[str, ...], folder: Path, resume: bool) -> None:
    names, sources = names or tuple(SITES), sources or tuple(TRIALS)
    with sync_playwright() as playwright:
        for name in names:
            if due := tuple(one for one in sources if not (resume and (folder / name / one / "result.json").exists())):
                measure(SITES[name], due, folder / name, playwright)
    results = [Result.load(folder / name / source) for name in names for source in sources]
    print("", *tables(results), sep="\n\n")
    print(f"\nScreenshots and archives are in {folder}", file=sys.stderr)
    sys.exit("\n".join(missed_targets(results)) or 0)


if __name__ == "__main__":
    main()
