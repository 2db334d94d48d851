"""Discovery on 500 and 5,000 real pages, and its join beside SetSimilaritySearch.

python -m benchmarks.rules.discovery
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from SetSimilaritySearch import SearchIndex

from revoir.consistency.containment import TOLERANCE
from revoir.consistency.discovery.pairs import containment_join, gram_set, lists_for_grams
from revoir.consistency.discovery.site import Furniture, Site
from revoir.consistency.pages.document import LoadedPage

DOCS = Path("/usr/share/doc")
MANUALS = ["python3.11", "apache2-doc", "postgresql-doc-15", "python-django-doc", "linux-doc-6.1"]
PACKAGES = "python3.11-doc apache2-doc postgresql-doc-15 python-django-doc linux-doc-6.1"
SIZES = (500, 5000)
EVERY = 40  # The baseline answers one query in so many, and its time for all is worked out from those.


def whole_command(files: list[Path]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        for file in files:
            copy = Path(scratch, "site", file.relative_to(DOCS))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        command = [str(Path(sys.executable).with_name("revoir")), "rules", "discover", "site", "--json"]
        command += ["--max-pages", str(len(files))]
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            command, cwd=scratch, env=os.environ | {"REVOIR_HOME": f"{scratch}/home"}, capture_output=True, check=True
        )
        wall, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if b"Only the first" in done.stderr:
        raise SystemExit(done.stderr.decode())
    size = sum(file.stat().st_size for file in files)
    cpu = usage.ru_utime + usage.ru_stime - before.ru_utime - before.ru_stime
    print(f"{len(files):,} pages, {size / 1e6:.0f} MB: {len(json.loads(done.stdout))} rules")
    print(f"  {wall:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB at most", flush=True)
    return wall


def joins(files: list[Path]) -> None:
    site = Site((LoadedPage(str(file), file.as_uri(), file.read_bytes()) for file in files), print)
    groups = list(Furniture([page.groups for page in site.pages.values()]).content())
    sets = [gram_set(group.texts) for group in lists_for_grams(groups)]
    start = time.process_time()
    ours = set(containment_join(sets, TOLERANCE))
    our_time = time.process_time() - start
    print(f"join of {len(sets):,} sets: {len(ours):,} pairs, {our_time:.2f} s of CPU")

    plain = [members.tolist() for members in sets]
    start = time.process_time()
    index = SearchIndex(plain, "containment", float(1 - TOLERANCE))
    indexed = time.process_time()
    sample = range(0, len(sets), EVERY)
    theirs = {(i, j) for i in sample for j, _ in index.query(plain[i]) if i != j}
    their_time = indexed - start + (time.process_time() - indexed) * len(sets) / len(sample)
    print(f"  SetSimilaritySearch, from {len(sample)} queries: {their_time:.1f} s, {their_time / our_time:.0f} times")
    sampled = {pair for pair in ours if pair[0] in sample}
    print(f"  on those queries it finds {len(theirs):,} pairs, and {len(theirs ^ sampled)} differ")


if __name__ == "__main__":
    pages = [file for manual in MANUALS for file in sorted((DOCS / manual).rglob("*.html")) if not file.is_symlink()]
    if len(pages) < max(SIZES):
        raise SystemExit(f"This needs {max(SIZES):,} pages: apt-get install {PACKAGES}")
    small, large = (whole_command(pages[:size]) for size in SIZES)
    print(f"  {large / small:.1f} times as long")
    joins(pages[: SIZES[0]])
