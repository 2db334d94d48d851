"""Discovery on 500 real pages, and its join beside SetSimilaritySearch: `python -m benchmarks.discovery [FOLDER]`."""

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
from revoir.consistency.discovery.candidates import read_pages
from revoir.consistency.discovery.furniture import Furniture
from revoir.consistency.discovery.join import containment_join
from revoir.consistency.discovery.pairs import gram_set, lists_for_grams
from revoir.consistency.document import Document

DOCS = Path("/usr/share/doc/python3.11/html")
PAGES = 500
EVERY = 40  # The baseline answers one query in so many, and its time for all is worked out from those.


def whole_command(root: Path, files: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for file in files:
            copy = Path(scratch, "site", file.relative_to(root))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        command = [str(Path(sys.executable).with_name("revoir")), "rules", "discover", "site", "--json"]
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=scratch, env=os.environ | {"REVOIR_HOME": f"{scratch}/home"}, capture_output=True, check=True
        )
        wall, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    size = sum(file.stat().st_size for file in files)
    print(f"{len(files)} pages, {size / 1e6:.0f} MB: {len(json.loads(done.stdout))} rules")
    print(f"  {wall:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB at most")


def joins(files: list[Path]) -> None:
    pages = read_pages((Document(str(file), file.as_uri(), file.read_bytes()) for file in files), print)
    groups = list(Furniture([groups for _, groups in pages.values()]).content())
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
    folder = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else DOCS
    chosen = sorted(folder.rglob("*.html"))[:PAGES]
    whole_command(folder, chosen)
    joins(chosen)
