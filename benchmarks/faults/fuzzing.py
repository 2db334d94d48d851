"""Good input to each of our parsers, mutated. What they accept is also put to use. Only our own errors may come out."""

import json
import random
import re
import zipfile
from contextlib import suppress

import zstandard

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import parse_wrapper
from revoir.home.user import User
from revoir.model.addresses.commands import parse_command
from revoir.model.errors import RevoirError
from revoir.model.moments import exact_stamp
from revoir.model.moments.parsing import parse_moment, parse_period
from revoir.model.query.filters import parse_filter
from tests.support.archives import record_page
from tests.support.merging import export_to, try_import

URL = "https://a.test/"
MOMENTS = ["20261102140500", "2026-11-02T14:05:00.5+01:00", "yesterday at 2 pm", "3 weeks ago", "June 2, 2002"]
MOMENTS += ["the last 7 days", "last monday", "Mon, 02 Nov 2026 14:05:00 GMT", "2020..2021", "9999-12-31", "0001"]
COMMANDS = [f"#date={moment}#{URL}" for moment in MOMENTS]
COMMANDS += ["#index#a.test", "http://#search=a-b%2Dc#", "#first#http://[::1]:80/", "https://#last#bücher.test/%41?a#b"]
FILTERS = ['title contains "a b" or not (visits > 3 and pinned)', "logical_size >= 1.5 MB", "dwell > 1 h 05 min"]
FILTERS += ["site is a.test and tag is x", "url starts with https://a", *(f'last_visit before "{m}"' for m in MOMENTS)]
WRAPPERS = ["ul > li:nth-child(2n+1 of :not(.a)) {a: a | @href | absolute(); y: %year} | key($a)", "li:has(> a) ~ li"]
WRAPPERS += ['h2 | section() | split(";") | /(?P<n>\\d+)/i', 'h2 | until(hr) | with("x") | blocks()', "p:lang(en) \\61"]
_PAGE = LoadedPage(URL, URL, b"<h2>x</h2><ul><li><a href=/a>1999</a>; x<li>b</ul><p lang=en><a>c<hr>", "text/html")
_ODD = [
    *"\0\n\ud800\udcff\u202e²٣½İß\"'\\/%#()[]{}|,.:;+-*=$@~ ",
    "9" * 20,
    "9" * 400,
    "0",
    "-1",
    "1e999",
    "nan",
    "%ff",
]
_VALUES = [None, True, -1, 0, 1, 1.5, 2**31, 2**62, 2**63, -(2**63), float("nan"), float("inf"), [], {}, [[]], [None]]


def mutated(chance, samples):
    pieces = re.findall(r"\w+|.", chance.choice(samples))
    for _ in range(chance.randint(1, 3)):
        borrowed = re.findall(r"\w+|.", chance.choice(samples))
        place = chance.randrange(len(pieces) + 1)
        new = chance.choice([[], [chance.choice(_ODD)], [chance.choice(borrowed)], [str(chance.randrange(10_000))]])
        pieces[place : place + chance.randrange(2)] = new
    return "".join(pieces)


def fuzz_text(user, count, seed):
    """Gives how many inputs each parser accepted."""
    record_page(user, URL)
    with Archive.open(user.archive_path) as archive:
        parsers = {
            "moments": (MOMENTS, lambda text: (parse_period(text), exact_stamp(parse_moment(text).until))),
            "URL commands": (COMMANDS, parse_command),
            "filters": (FILTERS, lambda text: list(archive.pages.list(where=parse_filter(text)))),
            "wrappers": (WRAPPERS, lambda text: parse_wrapper(text).items(_PAGE)),
        }
        return {name: _accepted(*parser, count, random.Random(seed)) for name, parser in parsers.items()}


def _accepted(samples, use, count, chance):
    accepted = 0
    for _ in range(count):
        text = mutated(chance, samples)
        try:
            with suppress(RevoirError):
                use(text)
                accepted += 1
        except Exception as error:
            error.add_note(f"The input was {text!a}")
            raise
    return accepted


def fuzz_exchange_file(user, count, seed):
    """Changes values at any depth, and the order of records, inside a sound container. Gives how many were accepted."""
    chance, accepted, source = random.Random(seed), 0, User(user.home / "source")
    record_page(source, URL, components={URL + "a.css": "p {}"}, rendering="<p>seen", thumbnail=b"jpeg")
    with Archive.open(source.archive_path) as archive:
        archive.annotations.tag([1], ["work"])
    path = export_to(user.home / "file.zip", source)
    with zipfile.ZipFile(path) as opened:
        members = {name: opened.read(name) for name in opened.namelist()}
    lines = zstandard.ZstdDecompressor().decompressobj().decompress(members["records/0"]).splitlines()
    for number in range(count):
        records, manifest = [json.loads(line) for line in lines], json.loads(members["revoir.json"])
        _change(chance, chance.choice([manifest, *[records] * 9]))
        data = zstandard.compress("\n".join(map(json.dumps, records)).encode())
        with zipfile.ZipFile(path, "w") as opened:
            for name, member in (members | {"records/0": data, "revoir.json": json.dumps(manifest)}).items():
                opened.writestr(name, member)
        target = User(user.home / str(number // 5))  # What is already stored would be passed over.
        accepted += try_import(target, path)[0].problem is None
        with Archive.open(target.archive_path) as archive:
            assert list(verify(archive)) == [], records
    return accepted


def _change(chance, holder):
    key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    value = holder[key]
    if value and isinstance(value, dict | list) and chance.random() < 0.9:
        _change(chance, value)
    elif chance.random() < 0.15:
        del holder[key]
    elif isinstance(value, str) and chance.random() < 0.7:
        holder[key] = mutated(chance, [value or "a"])
    else:
        siblings = holder.values() if isinstance(holder, dict) else holder
        holder[key] = chance.choice(chance.choice([_VALUES, list(siblings)]))
