"""mitmproxy and pywb as recording proxies, on loopback, each from an environment of its own under benchmarks/.work."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from benchmarks.load import free_port, is_listening, running, through
from benchmarks.packages import WORK, python_programs
from tests.support.command import wait_for

PEERS = {"wacz": "wacz==0.6.0", "pywb": "pywb==2.10.0"}
OFFLINE = os.environ | {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""}  # Or pywb fetches a list from outside.
MITMPROXY = "mitmproxy==12.3.2"
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def tool(peer: str, name: str) -> Path:
    return python_programs(PEERS[peer], "setuptools<81") / name


def _newer_python():
    if sys.version_info >= (3, 12):
        return sys.executable
    if shutil.which("pyenv"):
        root = subprocess.run(["pyenv", "root"], capture_output=True, text=True, check=True).stdout.strip()
        if found := sorted(Path(root).glob("versions/3.1[2-9]*/bin/python")):
            return found[-1]
    return shutil.which("python3.13") or shutil.which("python3.12") or sys.exit("mitmproxy needs Python 3.12 or later.")


def _mitmdump():
    programs = WORK / "mitmproxy" / "bin"
    if not (programs / "mitmdump").exists():
        subprocess.run([_newer_python(), "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "-q", MITMPROXY], check=True)
    return programs / "mitmdump"


@contextmanager
def mitmproxy(folder, ca):
    """The process, and the options that send curl through it."""
    port = free_port()
    command = [_mitmdump(), "-q", "--listen-host", "127.0.0.1", "-p", str(port), "-w", folder / "flows"]
    command += ["--set", f"confdir={folder}", "--set", f"ssl_verify_upstream_trusted_ca={ca}"]
    with running(subprocess.Popen(command, **_QUIET)) as process:
        wait_for(lambda: is_listening(port))
        yield process, through(f"http://127.0.0.1:{port}", folder / "mitmproxy-ca-cert.pem")


def flows_stored(folder):
    """The file is a run of tnetstrings, one for each flow."""
    count = 0
    with (folder / "flows").open("rb") as flows:
        while start := flows.read(12):
            length = start.partition(b":")[0]
            flows.seek(len(length) + int(length) + 2 - len(start), os.SEEK_CUR)
            count += 1
    return count


@contextmanager
def pywb_proxy(folder, *arguments):
    """The process, and its address as a proxy for the collection in `folder`."""
    port, options = free_port(), {"cwd": folder, "env": OFFLINE | {"no_proxy": "*"}, **_QUIET}
    if not (folder / "collections").exists():
        subprocess.run([tool("pywb", "wb-manager"), "init", "rec"], check=True, **options)
    command = [tool("pywb", "wayback"), "-b", "127.0.0.1", "-p", str(port), "--proxy", "rec", *arguments]
    with running(subprocess.Popen(command, **options)) as process:
        wait_for(lambda: is_listening(port))
        yield process, f"http://127.0.0.1:{port}"


@contextmanager
def pywb_recording(folder):
    with pywb_proxy(folder, "--proxy-record") as (process, address):
        # Its certificates name no IP address in the way that curl wants.
        yield process, [*through(address, folder / "proxy-certs" / "pywb-ca.pem"), "--insecure"]


def records_stored(folder):
    count = 0
    for path in folder.glob("collections/rec/archive/*.warc.gz"):
        with path.open("rb") as warc:
            count += sum(record.rec_type == "response" for record in ArchiveIterator(warc))
    return count
