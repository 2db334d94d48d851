"""Runs every benchmark in turn, or those that are named: `python -m benchmarks [NAME...]`.

A benchmark is a module or package under this folder that can be run. Each gets a process of its own, and its
default sizes.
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
    """Each one's module, by its name."""
    packages = {path.parent for path in FOLDER.glob("*/__main__.py")}
    files = (path for pattern in ("[!_]*.py", "*/*.py") for path in FOLDER.glob(pattern) if path.parent not in packages)
    modules = {path.with_suffix("") for path in files if 'if __name__ == "__main__"' in path.read_text()}
    return {path.name: ".".join(path.relative_to(FOLDER.parent).parts) for path in sorted(modules | packages)}


MODULES = benchmarks()
NAMES = [name for name in MODULES if name != "corpus"]


def succeeds(name, *arguments):
    return subprocess.run([sys.executable, "-m", MODULES[name], *arguments], cwd=FOLDER.parent).returncode == 0


def passes(name):
    print(f"\n== {name}", flush=True)
    if name not in NEEDS_CORPUS:
        outcomes = [succeeds(name, *arguments) for arguments in [(), *FURTHER_RUNS.get(name, ())]]
        return all(outcomes)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        return succeeds("corpus", home) and succeeds(name, home)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names):
    if failed := [name for name in names or NAMES if not passes(name)]:
        sys.exit(f"\nFailed, or missed a target: {', '.join(failed)}")


if __name__ == "__main__":
    main()
