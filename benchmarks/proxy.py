"""The proxy's memory and rate, each beside the same job done directly: `python -m benchmarks.proxy [GIGABYTES]`.

nginx serves on loopback, curl asks, and `revoir serve` records into a new archive. Linux only: it reads /proc.
"""

import filecmp
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import trustme

from revoir.home.user import User
from tests.support.command import Revoir, wait_for

REQUESTS = 3000
PAGE_BYTES = 60_000
NGINX = """daemon off; master_process off; pid {0}/pid; error_log {0}/errors; events {{}}
http {{ access_log off; keepalive_requests 100000; server {{
  listen 127.0.0.1:{1} ssl; ssl_certificate {0}/origin.pem; ssl_certificate_key {0}/origin.pem; root {0}; }} }}"""


@contextmanager
def running(process):
    with process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def origin(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ca = trustme.CA()
    ca.cert_pem.write_to_path(folder / "ca.pem")
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "origin.pem")
    (folder / "nginx.conf").write_text(NGINX.format(folder, port))
    with running(subprocess.Popen(["nginx", "-c", folder / "nginx.conf"])):
        wait_for((folder / "pid").exists)
        yield f"https://127.0.0.1:{port}"


@contextmanager
def serving(folder):
    """The process, and the options that send curl through it."""
    user = User(folder / "home")
    revoir = Revoir(user.home, SSL_CERT_FILE=str(folder / "ca.pem"), no_proxy="*")
    with running(revoir.start("serve", "--port", 0, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)) as server:
        port = int(re.search(rb"127.0.0.1:(\d+)", server.stderr.readline())[1])
        proxy = f"http://default:{user.token()}@127.0.0.1:{port}"
        yield server, ["--noproxy", "", "-x", proxy, "--cacert", revoir("ca").stdout.strip()]


def curl_seconds(*arguments):
    start = time.perf_counter()
    subprocess.run(["curl", "-qf", "--no-progress-meter", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main(gigabytes):
    noise = random.Random(1)
    with (
        tempfile.TemporaryDirectory() as name,
        origin(folder := Path(name)) as site,
        serving(folder) as (server, proxied),
    ):
        direct = ["--noproxy", "*", "--cacert", folder / "ca.pem"]
        (folder / "page.html").write_text("<title>Page</title>" + noise.randbytes(PAGE_BYTES // 2).hex())
        with (folder / "large.bin").open("wb") as large:
            block = noise.randbytes(10_000_000)
            large.writelines(block for _ in range(round(gigabytes * 100)))

        archive, started = Revoir(folder / "home"), cpu_seconds(server)
        pages = ["--parallel", "--parallel-max", "32", f"{site}/page.html?n=[1-{REQUESTS}]"]
        for way, options in (("direct", direct), ("proxied", proxied)):
            print(f"pages, {way}: {REQUESTS / curl_seconds(*options, *pages):,.0f} requests/s")
        wait_for(lambda: archive.json("stats")["exchanges"] == REQUESTS)
        print(f"CPU to relay and store a page: {(cpu_seconds(server) - started) * 1000 / REQUESTS:.2f} ms")

        before = peak_megabytes(server)
        for way, options in (("direct", direct), ("proxied", proxied)):
            seconds = curl_seconds(*options, "-o", folder / "copy", f"{site}/large.bin")
            assert filecmp.cmp(folder / "copy", folder / "large.bin", shallow=False)
            print(f"{gigabytes:g} GB, {way}: {gigabytes * 1000 / seconds:,.0f} MB/s")
            (folder / "copy").unlink()
        wait_for(lambda: archive.json("stats")["exchanges"] == REQUESTS + 1, 600)
        print(f"peak memory: {before:.0f} MB before the download, {peak_megabytes(server):.0f} MB once it is stored")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 2)
