"""The limits of wrappers, crawls, rule checks and fixes."""

import itertools
import json
import random
import time
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.faults.child import Child, command, measured, verified
from benchmarks.faults.pages import URL, written
from revoir.consistency.pages import crawl, fetching
from revoir.model import limits
from revoir.model.limits import KIB, MIB
from tests.support import warcs
from tests.support.servers.site import Answer, Site


def trials(folder):
    home = folder / "home"
    for group in (_wrappers, _checks, _crawls):
        yield from group(home, folder)
    assert verified(home)


def _saying(words, ended):
    assert words in ended.output, (words, ended.output[-500:])
    return ended


def _wrappers(home, folder):
    page = written(folder, "deep.html", b"<div>" * 4000, b"word " * 1_000_000)
    yield "WRAPPER_TEXT_CHARACTERS", _saying("100,000,000", measured(home, "wrap", page, "div", expect=(2,)))
    greedy = measured(home, "wrap", page, "div | with(/absent/)", expect=(2,))
    yield "WRAPPER_READ_CHARACTERS", _saying("400,000,000", greedy)
    page = written(folder, "deep.html", b"<div>" * 4000, b"<br>" * 3_000_000)
    slow = measured(home, "wrap", page, "div | with(.absent)", expect=(2,), seconds=150)
    yield "WRAPPER_SECONDS", _saying("30 seconds", slow)


def _checks(home, folder):
    many = written(folder, "many.html", *(b"<li>item%d" % n for n in range(limits.FIXED_ITEMS + 1)))
    few, file = written(folder, "few.html", b"<ul><li>other</ul>"), ("--file", folder / "fix.toml")
    yield "GRAM_CHARACTERS", _saying("32", measured(home, "rules", "try", many, "li", few, "li", "-n", 33, expect=(2,)))
    measured(home, "rules", "add", many, "li", few, "li", *file)
    yield "FIXED_ITEMS", _saying("limit of 200", measured(home, "rules", "fix", "--apply", *file, expect=(1,)))
    assert few.read_bytes() == b"<ul><li>other</ul>"

    ended = measured(home, *_unpunctuated(folder, 100_000), "--json", expect=(1,))
    assert len(json.loads(ended.output)["missing"]) == 1
    yield "an item compared across styles", ended
    ended = measured(home, *_unpunctuated(folder, limits.RESTYLED_CHARACTERS * 9 // 8), expect=(1,))
    yield "RESTYLED_CHARACTERS", _saying("limit of 1,000,000", ended)
    vast = written(folder, "vast.html", b"<li>", b"word " * (limits.REFERENCED_CHARACTERS // 5 + 1000))
    ended = measured(home, "rules", "try", few, "li", vast, "li", expect=(1,))
    yield "REFERENCED_CHARACTERS", _saying("limit of 5,000,000", ended)

    versions = [(URL + "list", 1700, b"<li>lost")]
    versions += [(URL + "other", year, b"<li>year %d" % year) for year in range(1700, 2000)]
    start = time.mktime((2001, 1, 1, 0, 0, 0, 0, 0, 0))
    records = [
        warcs.response(url, body, date=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(start + day * 86_400)))
        for url, day, body in versions
    ]
    measured(home, "import", written(folder, "versions.warc", *records))
    file = ("--file", folder / "since.toml")
    measured(home, "rules", "add", URL + "list", "li", URL + "other", "li", *file)
    ended = measured(home, "rules", "check", "--at", "now", *file, expect=(1,))
    yield "RULE_VERSIONS_SEARCHED", _saying("or earlier", ended)


def _unpunctuated(folder, characters):
    """The arguments that try a rule between two items with the same words, in opposite orders."""
    words = random.Random(0).randbytes(characters * 4 // 9).hex(" ", 4).split()
    first, second = (written(folder, f"{n}.html", " ".join(["<li>", *words[::n]]).encode()) for n in (1, -1))
    return "rules", "try", first, "li", second, "li"


def linking(site, count, answer=None):
    """An index with this many links, all of which give `answer`."""
    site["/"] = "<p>index" + "".join(f"<a href=page?{number}>a</a>" for number in range(count))
    if answer:
        site["/page"] = answer


def crawl_arguments(site):
    return "rules", "try", site.url("/*"), "p", site.url(), "p"


def _crawls(home, _folder):
    with Site() as site:
        linking(site, 100, "<p>" + "x" * (15 * MIB))
        yield "CRAWL_BYTES", _saying("limit of 268 MB", measured(home, *crawl_arguments(site), expect=(1,)))
        assert len(site.received) < 25
    with Site() as site:
        linking(site, 5000)
        yield "requests of a crawl", _saying("1,000 pages", Child(home, _unslept, *crawl_arguments(site)).end())
        assert 3000 <= len(site.received) < 3010
    with Site() as site:
        linking(site, 100, "<p>index")
        site["/robots.txt"] = "User-agent: *\nCrawl-delay: 600\n"
        yield "CRAWL_SECONDS", _saying("30 min", Child(home, _unslept, *crawl_arguments(site)).end())
        assert len(site.received) < 6
    with Site() as site:
        linking(site, 1, "<p>index")
        rules = "".join(itertools.islice((f"Disallow: /{n}*a*b$\n" for n in itertools.count()), 600 * KIB // 20))
        site["/robots.txt"] = Answer(f"User-agent: *\n{rules}Disallow: /page\n", "text/plain")
        ended = measured(home, *crawl_arguments(site))
        assert site.hits("/page?0") == 1
        yield "ROBOTS_BYTES", ended


def _unslept(user, *arguments):
    """The pauses between requests move the clock on, and take no time."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: time.monotonic() + sum(slept))
    with patch.object(fetching, "time", clock), patch.object(crawl, "time", clock):
        command(user, *arguments)
