"""Other people's programs, each pinned and installed with its ordinary client in a folder of its own."""

import subprocess
import sys
from pathlib import Path

WORK = Path(__file__).parent / ".work"


def run(*command, **options):
    """The command's output. If it fails, the benchmark ends with what it said."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def python_programs(*requirements):
    """The `bin` folder of an environment that is named after the first requirement."""
    environment = WORK / "python" / requirements[0].partition("==")[0]
    installed, wanted = environment / "requirements.txt", "\n".join(requirements)
    if not installed.exists() or installed.read_text() != wanted:
        run(sys.executable, "-m", "venv", environment)
        run(environment / "bin/pip", "install", *requirements)
        installed.write_text(wanted)
    return environment / "bin"


def npm_programs(package):
    folder = WORK / "node" / package
    if not (programs := folder / "node_modules/.bin").exists():
        run("npm", "install", "--ignore-scripts", "--prefix", folder, package)
    return programs


def debian_version(*packages):
    """That of the first package. The benchmark ends unless all are installed."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${source:Upstream-Version}"]
    found = [subprocess.run([*query, one], capture_output=True, text=True).stdout.partition(" ") for one in packages]
    if any(status != "installed" for status, _, _ in found):
        sys.exit(f"Run: sudo apt-get install --no-install-recommends {' '.join(packages)}")
    return found[0][2].partition("+")[0]
