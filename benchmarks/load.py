"""An origin, Revoir and a source of load, all on loopback. Linux only: CPU time and memory come from /proc."""

import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import trustme

from revoir.home.user import User
from tests.support.command import Revoir, wait_for

PAGES = Path("/usr/share/doc/python3.11/html")
_NGINX = Path(__file__).with_name("nginx.conf")


class Served(NamedTuple):
    process: subprocess.Popen
    user: User
    manager: str
    proxied: list  # The options that send curl through it.


class Run(NamedTuple):
    seconds: float
    answered: int
    failed: int
    median_ms: float

    @property
    def rate(self):
        return self.answered / self.seconds


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(process):
    with process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def origin(folder):
    """Serves `folder` over HTTPS, and the Python manual under /same/."""
    port, ca = free_port(), trustme.CA()
    ca.cert_pem.write_to_path(folder / "ca.pem")
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "origin.pem")
    (folder / "nginx.conf").write_text(_NGINX.read_text().format(folder=folder, port=port, pages=PAGES))
    with running(subprocess.Popen(["nginx", "-c", folder / "nginx.conf"])):
        wait_for((folder / "pid").exists)
        yield f"https://127.0.0.1:{port}"


def direct(ca):
    return ["--noproxy", "*", "--cacert", ca]


def through(proxy, ca):
    return ["--noproxy", "", "-x", proxy, "--cacert", ca]


@contextmanager
def serving(home, ca):
    """`revoir serve` with default settings."""
    user, port = User(home), free_port()
    revoir = Revoir(home, SSL_CERT_FILE=str(ca), no_proxy="*")
    command = ("serve", "--port", port, "--proxy-port", 0)
    with running(revoir.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)) as server:
        address = re.search(r"127.0.0.1:\d+", said := server.stderr.readline().decode())
        assert address, said + server.stderr.read().decode()
        proxied = through(f"http://default:{user.token()}@{address[0]}", revoir("ca").stdout.decode().strip())
        yield Served(server, user, f"http://127.0.0.1:{port}", proxied)


def fetch(options, wanted, connections):
    """`wanted` gives each URL with the least size of a right answer. Any other answer counts as failed."""
    listed = "".join(f'url = "{url}"\noutput = "/dev/null"\n' for url, _ in wanted)
    report = "%{urlnum} %{exitcode} %{http_code} %{size_download} %{time_total}\n"
    command = ["curl", "-q", "-gs", "--no-progress-meter", "--http1.1", "-m", "60", *options, "-w", report, "-K", "-"]
    if connections > 1:
        command += ["--parallel", "--parallel-immediate", "--parallel-max", str(connections)]
    start = time.perf_counter()
    lines = subprocess.run(command, input=listed, capture_output=True, text=True).stdout.splitlines()
    seconds = time.perf_counter() - start
    times = [
        float(taken)
        for number, error, status, size, taken in map(str.split, lines)
        if (error, status) == ("0", "200") and int(size) >= wanted[int(number)][1]
    ]
    assert times, f"no request was answered: {lines[:1]}"
    return Run(seconds, len(times), len(wanted) - len(times), median(times) * 1000)


def _family(pid):
    """The /proc folders of a process and of those under it."""
    yield Path(f"/proc/{pid}")
    for listed in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):
            for child in listed.read_text().split():
                yield from _family(child)


def peak_megabytes(process):
    """The sum of its own peak and those of its living children."""
    peaks = (re.findall(r"VmHWM:\s*(\d+)", (one / "status").read_text()) for one in _family(process.pid))
    return sum(int(peak) for found in peaks for peak in found) / 1000


def cpu_seconds(process):
    """With its children's, living or not."""
    times = ((one / "stat").read_text().rpartition(")")[2].split()[11:15] for one in _family(process.pid))
    return sum(int(ticks) for found in times for ticks in found) / os.sysconf("SC_CLK_TCK")
