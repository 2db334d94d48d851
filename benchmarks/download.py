"""The proxy's rate and memory for one large download: `python -m benchmarks.download [GIGABYTES]`."""

import filecmp
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.load import direct, origin, peak_megabytes, serving
from tests.support.command import Revoir, wait_for


def curl_seconds(*arguments):
    start = time.perf_counter()
    subprocess.run(["curl", "-qf", "--no-progress-meter", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main(gigabytes=2):
    with (
        tempfile.TemporaryDirectory() as name,
        origin(folder := Path(name)) as site,
        serving(folder / "home", folder / "ca.pem") as served,
    ):
        with (folder / "large.bin").open("wb") as large:
            block = random.Random(1).randbytes(10_000_000)
            large.writelines(block for _ in range(round(gigabytes * 100)))
        before = peak_megabytes(served.process)
        for way, options in (("direct", direct(folder / "ca.pem")), ("proxied", served.proxied)):
            seconds = curl_seconds(*options, "-o", folder / "copy", f"{site}/large.bin")
            assert filecmp.cmp(folder / "copy", folder / "large.bin", shallow=False)
            print(f"{gigabytes:g} GB, {way}: {gigabytes * 1000 / seconds:,.0f} MB/s")
            (folder / "copy").unlink()
        wait_for(lambda: Revoir(folder / "home").json("stats")["exchanges"] == 1, 600)
        after = peak_megabytes(served.process)
        print(f"peak memory: {before:.0f} MB before the download, {after:.0f} MB once it is stored")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
