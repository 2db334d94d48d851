"""What search costs: `python -m benchmarks.reading.search HOME`, on a copy of what benchmarks.corpus built."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.archive.fulltext.index import SearchIndex
from revoir.home.user import User
from revoir.model.query.search_query import parse_query
from revoir.search.indexer import catch_up
from revoir.search.results import related_pages, search

QUERIES = ("the", "co", "securite", "設定", '"virtual host" -ssl', "json site:docs.python.org")


def milliseconds(action, *arguments, **options):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        action(*arguments, **options)
        times.append(time.perf_counter() - start)
    return f"{statistics.median(times) * 1000:.0f} ms"


def measure(archive):
    index, db = SearchIndex(archive.database), archive.database
    index.reset()
    visits, start = index.waiting_visits(), time.perf_counter()
    catch_up(archive)
    print(f"indexing {visits} visits: {time.perf_counter() - start:.1f} s")
    for table, size in (("bodies", "stored_size"), ("texts", "length(data)"), ("text_index_data", "length(block)")):
        print(f"{table}: {db.value(f'SELECT sum({size}) FROM {table}') / 1e6:.1f} MB")
    ids = [text_id for (text_id,) in db.run("SELECT id FROM texts")]
    print("baseline, scanning every text:", milliseconds(lambda: ["json" in index.text(one).lower() for one in ids]))
    for text in QUERIES:
        query = parse_query(text, is_unfinished=True)
        print(f"{text}: {search(archive, query, limit=1).total} pages,", milliseconds(search, archive, query, limit=20))
    print("related pages:", milliseconds(related_pages, archive, 100, 8))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        copy = User(Path(folder)).archive_path
        shutil.copytree(User(Path(sys.argv[1])).archive_path.parent, copy.parent, dirs_exist_ok=True)
        with Archive.open(copy) as opened:
            measure(opened)
