"""The extension's `isCovered` against `Scope.covers`, on addresses as a browser spells them."""

import json
import random
import subprocess
from importlib.resources import files

from revoir.home.settings import Settings
from revoir.hosting.extension.host import _rules
from revoir.model.addresses.scopes import parse_scope
from revoir.model.errors import BadInputError
from revoir.record.privacy.filter import _REFERENCES
from revoir.record.privacy.referrers import _ADDRESS_IN_QUERY, _NAMING_THE_ASKER

HOSTS = ("a.test", "A.test.", "www.a.test", "b.a.test", "ba.test", "u:p@a.test", "bü.test", "127.0.0.1", "[::1]")
PORTS = ("", "", "", ":80", ":443", ":8080")
PIECES = (
    *("r", "R", "%72", "rs", "1", "_", "-", ".", "/", "/", "//", "%2F", "/../", ",", ";", "+", "%20", "%", "%zz"),
    *("?", "?", "&", "=", "q=1", "Q=%31", "q=", "%26", "#", "#/", "#!", "%23", "%3F", "%25"),
    *("é", "É", "e\u0301", "%E9", "%C3", "ß", "ẞ", "ss", "\u0130", "\u0131", "i", "ς", "Σ", "ǰ", "²", "%EF%BB%BF"),
)
SCRIPT = """
const { isCovered } = await import("data:text/javascript," + encodeURIComponent(process.argv[1]));
const cases = JSON.parse((await import("node:fs")).readFileSync(0));
console.log(JSON.stringify(cases.map(([url, scopes]) => [new URL(url).href, isCovered(new URL(url).href, scopes)])));
"""


def cases(count):
    chance = random.Random(16)

    def address(host, pieces):
        return f"{chance.choice(('http', 'https'))}://{host}{chance.choice(PORTS)}/{''.join(pieces)}"

    def varied(pieces):
        return [chance.choice(PIECES) if chance.random() < 0.2 else piece for piece in pieces]

    for _ in range(count):
        host, pieces = chance.choice(HOSTS), chance.choices(PIECES, k=chance.randrange(4))
        near = chance.choice((host, host, chance.choice(HOSTS)))
        try:
            scope = parse_scope(address(host, pieces))
        except BadInputError:
            continue
        yield address(near, varied(pieces) + chance.choices(PIECES, k=chance.randrange(3))), scope


def test_the_extension_excludes_all_that_the_archive_does_and_hardly_more():
    found = list(cases(4000))
    given = [(url, _rules(Settings(excluded=(str(scope),)))["excluded"]) for url, scope in found]
    policy = (files("revoir.hosting.extension") / "web_extension/background/policy.js").read_text("utf-8")
    line = ["node", "--input-type=module", "--eval", SCRIPT, "--", policy]
    answers = json.loads(subprocess.run(line, input=json.dumps(given).encode(), capture_output=True, check=True).stdout)
    verdicts = [
        (url, scope, scope.covers(url), theirs) for (url, theirs), (_, scope) in zip(answers, found, strict=True)
    ]
    assert [(url, scope) for url, scope, ours, theirs in verdicts if ours and not theirs] == []
    # JavaScript cannot fold case quite as Python does: it takes a dotless i for an i.
    stricter = [(url, scope) for url, scope, ours, theirs in verdicts if theirs and not ours]
    assert [(url, scope) for url, scope in stricter if "%c4%b1" not in f"{url}{scope}".lower()] == []
    assert 0.2 < sum(ours for _, _, ours, _ in verdicts) / len(verdicts) < 0.8


def test_the_extension_looks_for_addresses_wherever_the_privacy_filter_does():
    script = """const { ADDRESS_IN_QUERY, NAMING_THE_ASKER, REFERENCES } = await import(process.argv[1]);
    const [naming, url] = JSON.parse(process.argv[2]);
    const references = Object.fromEntries([...REFERENCES].map(([name, { source }]) => [name, source]));
    const named = naming.filter((name) => NAMING_THE_ASKER.test(name));
    console.log(JSON.stringify([references, named, url.match(ADDRESS_IN_QUERY)]));"""
    url = "http://a.test/?a=https://b.test/x?y&b=http%3a%2f%2fc.test&c=https%3A%2F%2Fd.test#e=http:f&g=httpx"
    mentions = files("revoir.hosting.extension") / "web_extension/background/mentions.js"
    line = [
        "node",
        "--input-type=module",
        "--eval",
        script,
        "--",
        mentions.as_uri(),
        json.dumps([_NAMING_THE_ASKER, url]),
    ]
    references, naming, found = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    assert {
        name: pattern.pattern.replace('\\"', '"') for name, pattern in _REFERENCES.items()
    }.items() <= references.items()
    assert (naming, found) == (list(_NAMING_THE_ASKER), _ADDRESS_IN_QUERY.findall(url))
