"""Runs every benchmark in turn, or those that are named: `python -m benchmarks [NAME...]`.

A benchmark is a module of this folder that can be run. Each gets a process of its own, and its default sizes.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import click

FOLDER = Path(__file__).parent
NEEDS_CORPUS = {"search"}
FURTHER_RUNS = {"proxy": [("5", "1", "same")]}


def benchmarks():
    modules = {path.stem for path in FOLDER.glob("[!_]*.py") if 'if __name__ == "__main__"' in path.read_text()}
    packages = {path.parent.name for path in FOLDER.glob("*/__main__.py")}
    return sorted((modules | packages) - {"corpus"})


def succeeds(name, *arguments):
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    return subprocess.run(command, cwd=FOLDER.parent).returncode == 0


def passes(name):
    print(f"\n== {name}", flush=True)
    if name not in NEEDS_CORPUS:
        outcomes = [succeeds(name, *arguments) for arguments in [(), *FURTHER_RUNS.get(name, ())]]
        return all(outcomes)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        return succeeds("corpus", home) and succeeds(name, home)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(benchmarks()))
def main(names):
    if failed := [name for name in names or benchmarks() if not passes(name)]:
        sys.exit(f"\nFailed, or missed a target: {', '.join(failed)}")


if __name__ == "__main__":
    main()
