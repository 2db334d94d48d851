import base64
import json
import random
import sys
import zipfile

import pytest
import zstandard

from revoir.archive.archive import Archive
from revoir.formats.exchange_file.parts import new_key
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.model.values import Request, Window
from tests.support.archives import exchange, record_page
from tests.support.command import Revoir
from tests.support.merging import dump, export_to, try_import

URL, PASSPHRASE = "https://a.test/secret-plans", "correct horse battery staple"


@pytest.fixture
def other(tmp_path):
    return User(tmp_path / "other")


@pytest.fixture
def file(tmp_path, user):
    style = exchange(URL + ".css", "p {}", request=Request(URL + ".css", "POST", (("Accept", "*/*"),), b"a=b"))
    parts = {"components": {"style": style}, "rendering": "<p>seen", "thumbnail": b"jpeg"}
    record_page(user, URL, "secret-plans", window=Window(0, 0, 8, 6), **parts)
    with Archive.open(user.archive_path) as archive:
        archive.annotations.tag([1], ["work"])
    return export_to(tmp_path / "x.zip", user)


def members_of(path):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def with_members(path, changes):
    changed = path.with_name("changed.zip")
    with zipfile.ZipFile(changed, "w") as opened:
        for name, data in (members_of(path) | changes).items():
            if data is not None:
                opened.writestr(name, data)
    return changed


def expanded(path, name):
    return zstandard.ZstdDecompressor().decompressobj().decompress(members_of(path)[name])


def problem_with(path, user, **options):
    before = dump(user)
    [outcome] = try_import(user, path, **options)
    assert dump(user) == before
    return outcome.problem


def test_a_newer_version_is_refused(file, other):
    newer = with_members(file, {"revoir.json": '{"version": 2, "encryption": "new"}'})
    assert "version 2, which is newer" in problem_with(newer, other)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("bodies/0", lambda data: data[:-1] + b"!", "does not match its hash"),
        ("bodies/0", lambda data: bytes(2 * limits.MIB), "expands past the limit"),
        ("records/0", lambda data: data.replace(b'{"type":"end"}', b""), "records/1 is missing"),
        ("records/0", lambda data: data.partition(b"\n")[2], "before its visit"),
        ("records/0", lambda data: data.replace(b'"work"', b'""'), "a tag is empty"),
    ],
)
def test_damage_is_named_and_nothing_is_stored(file, other, name, change, cause):
    assert cause in problem_with(with_members(file, {name: zstandard.compress(change(expanded(file, name)))}), other)


def test_a_bomb_is_refused_by_its_stated_sizes(file, other):
    visit, source, *_ = map(json.loads, expanded(file, "records/0").splitlines())
    huge = [source | {"body": source["body"] | {"size": limits.BODY_BYTES, "part": part}} for part in (1, 2)]
    data = "\n".join(map(json.dumps, [visit, *huge, {"type": "end"}])).encode()
    assert "expands past" in problem_with(with_members(file, {"records/0": zstandard.compress(data)}), other)


def test_any_value_in_any_field_is_taken_or_refused(file, other):
    records = [json.loads(line) for line in expanded(file, "records/0").splitlines()]
    values = [
        None,
        -1,
        2**63,
        2**40,
        "",
        "\0",
        "\ud800",
        "http://[",
        "https://a.test:99999/",
        [["\0", "//["]],
        {},
        "AA==",
    ]
    problems = set()
    for place, record in enumerate(records):
        for field in record:
            for value in values:
                changed = [*records[:place], record | {field: value}, *records[place + 1 :]]
                data = zstandard.compress("\n".join(map(json.dumps, changed)).encode())
                problems.add(try_import(other, with_members(file, {"records/0": data}))[0].problem)
    assert None in problems and len(problems) > 20
    assert dump(other)["visits"]


def test_flipped_and_cut_bytes_change_nothing(file, user):
    chance, whole, before = random.Random(0), file.read_bytes(), dump(user)
    refused = 0
    for _ in range(400):
        place = chance.randrange(len(whole))
        file.write_bytes(whole[:place] + chance.choice([b"", *[chance.randbytes(1) + whole[place + 1 :]] * 4]))
        refused += try_import(user, file)[0].problem is not None
    assert refused > 200
    assert dump(user) == before


def test_no_key_or_token_is_in_it(file, archive, revoir):
    key = archive.database.value("SELECT value FROM meta WHERE name = 'digest_key'")
    members = members_of(file)
    assert list(members) == ["revoir.json", "bodies/0", "records/0"]
    data = members["revoir.json"] + expanded(file, "bodies/0") + expanded(file, "records/0")
    assert b"secret-plans" in data
    assert not any(
        secret in data for secret in (key, base64.b64encode(key), key.hex().encode(), revoir("token").stdout.strip())
    )


def test_from_an_encrypted_archive(file, user, other):
    before, sealed, plain = dump(user), file.with_name("sealed.zip"), file.with_name("plain.zip")
    Revoir(user.home, REVOIR_NEW_PASSPHRASE=PASSPHRASE)("encrypt", "--no-keyring")
    owner = Revoir(user.home, REVOIR_PASSPHRASE=PASSPHRASE)
    owner("export", sealed)
    owner("export", plain, "--plain")
    assert members_of(plain) == members_of(file)
    members = members_of(sealed)
    assert all(members[name][:4] != zstandard.FRAME_HEADER for name in members)

    assert b"needs a passphrase" in Revoir(other.home)("import", sealed, expect=2).stderr
    assert "wrong passphrase" in problem_with(sealed, other, passphrase="wrong")
    for data in (members["bodies/0"][:-1], members["records/0"], b""):
        altered = with_members(sealed, {"bodies/0": data})
        assert "bodies/0 was altered" in problem_with(altered, other, passphrase=PASSPHRASE)
    Revoir(other.home, REVOIR_FILE_PASSPHRASE=PASSPHRASE)("import", sealed)
    assert dump(other) == before
    owner("import", sealed)


def test_an_intel_macs_older_cryptography_is_named_as_the_cause(monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography.cobblestone", None)
    with pytest.raises(RevoirError, match="needs version 51"):
        new_key(PASSPHRASE)
