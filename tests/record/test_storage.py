"""What is kept of a page's storage, and what never is."""

import json
import random
import string
import zipfile

import pytest

from revoir.api.library import Library
from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import compact
from revoir.archive.check.verify import verify
from revoir.archive.removal.delete import delete_visits
from revoir.home.user import User
from revoir.model.moments import now
from revoir.model.redaction.opaque import without_opaque
from revoir.model.storage import Area, StorageFound, StorageItem, StorageWritten
from revoir.model.values import Environment, Kind, Request, Role, Via, Visit
from revoir.record.recorder import Recorder
from tests.support.archives import at, everything_stored, exchange
from tests.support.merging import export_to, merge

APP, OTHER = "https://app.test/", "https://app.test/other"
TOKEN = "q7ZxK2mVw9RtLp4cYbN8sHd3"
DARK = Environment("dark", "de-CH,de", "Europe/Zurich")


def item(key, value, previous=None):
    return StorageItem(Area.LOCAL, key, value, previous)


def visit(recorder, time, found=(), wrote=(), url=APP):
    """Its page names the keys `prefs`, `recent` and `draft:…`."""
    made = Visit(url, at(time), Via.BROWSER, environment=DARK)
    recorder.visit(made)
    page = "<p>Hello<script>prefs; recent; 'draft:' + id</script>"
    recorder.exchange(exchange(url, page, time, content_type="text/html", kind=Kind.DOCUMENT), made, Role.SOURCE)
    recorder.found_in_storage(StorageFound(tuple(found)), made)
    recorder.wrote_to_storage(StorageWritten(tuple(wrote), made.started, made.started + 1), made)
    return made


def kept(user, made):
    with Archive.open(user.archive_path) as archive:
        assert list(verify(archive)) == []
        return {one.key: one.value for one in archive.starts.storage(archive.visits.by_uid(made.uid).id).items}


def written_and_found(user, *items):
    with Recorder(user) as recorder:
        return visit(recorder, "2020", wrote=items), visit(recorder, "2021", found=items, url=OTHER)


def forget(user, address=None, during=None):
    with Library(user) as library:
        library.forget(library.plan_forget(address, during), browser=False)


@pytest.mark.parametrize(
    "value",
    [
        TOKEN,
        f"Bearer {TOKEN}",
        f"a=1&b={TOKEN}&c=2",
        f"https://app.test/go/{TOKEN}",
        json.dumps({"a": [{"b": TOKEN}]}),
        json.dumps({TOKEN: True}),
        json.dumps({"state": json.dumps({"colour": TOKEN})}),
        json.dumps("".join(f"\\u{ord(letter):04x}" for letter in TOKEN)).replace("\\\\", "\\"),
        f"function run() {{ colour = '{TOKEN}' }}",
        f"function run() {{ colour = 'Bearer {TOKEN}' }}",
        f"/the/address/of/something/interesting/and/rather/remote/in/the/settings/{TOKEN}",
    ],
)
def test_a_token_goes_under_any_name_and_at_any_depth(value):
    cleaned = without_opaque(value, lambda _: "gone", "colour")
    assert "gone" in cleaned
    assert TOKEN not in cleaned


@pytest.mark.parametrize(
    "letters", [string.hexdigits[:16], string.ascii_lowercase, string.ascii_letters + string.digits]
)
def test_tokens_of_any_alphabet_go(letters):
    draw = random.Random(0)
    tokens = ["".join(draw.choices(letters, k=24)) for _ in range(500)]
    assert [token for token in tokens if token in without_opaque(f"x {token}", lambda _: "gone")] == []


def test_a_stored_script_keeps_its_names():
    script = """function f(ua){return '&a='+encodeURIComponent(ua)+'&b='+rLayoutVersion.exec(mw.get('wgScriptPath'))}
        options = {cssAsc: 'headerSortUp', "editsectiononrightclick": 0}"""
    stored = json.dumps({"items": {"jquery.tablesorter@1x9zq": script}, "watchlisthidecategorization": 1})
    assert without_opaque(stored, lambda _: "gone") == stored


def test_ordinary_values_stay_as_they_are_and_keys_and_passwords_do_not():
    for value in (
        "dark",
        '{ "lastOpened": 1767225600000, "file": "notes/garden-plan.md" }',
        "{",
        "[1, 2]",
        "Dear Ann,",
    ):
        assert without_opaque(value, lambda _: "gone") == value
    secrets = {"k": list(random.Random(0).randbytes(32)), "pin": 4711, "password": "tulip", "sid": "abc"}
    cleaned = json.loads(without_opaque(json.dumps(secrets), lambda _: "gone"))
    assert cleaned == {"k": [0] * 32, "pin": 0, "password": "redacted-password", "sid": "gone"}
    assert without_opaque("[" * 100_000, lambda _: "gone") == "gone"


def test_only_named_keys_whose_writing_was_seen_are_kept_and_without_secrets(user):
    items = [item("prefs", json.dumps({"theme": "dark", "x": TOKEN})), item("draft:7", "my pass is Tr0ub4dor&3 now")]
    with Recorder(user) as recorder:
        recorder.typed_password("Tr0ub4dor&3", APP)
        visit(recorder, "2020", wrote=[*items, item("unnamed", "NOBODY-READS")])
        found = [*items, item("unnamed", "NOBODY-READS"), item("recent", "WRITTEN-UNSEEN")]
        later, elsewhere = (visit(recorder, "2021", found, url=url) for url in (APP, "https://app.test:8443/"))
    values = kept(user, later)
    assert (json.loads(values["prefs"])["theme"], values["draft:7"]) == ("dark", "my pass is redacted-password now")
    assert (len(values), kept(user, elsewhere)) == (2, {})
    stored = everything_stored(user)
    assert [text for text in (TOKEN, "Tr0ub4dor", "NOBODY-READS", "WRITTEN-UNSEEN") if text.encode() in stored] == []


def test_what_a_pause_wrote_stays_out_also_when_a_later_value_builds_on_it(user):
    with Recorder(user) as recorder:
        open_since = now()
        user.change_settings(paused=True)
        visit(recorder, now(), wrote=[item("recent", "clinic"), item("prefs", "dark")])
        user.change_settings(paused=False)
        visit(recorder, open_since, wrote=[item("draft:1", "seen at the clinic")])
        visit(recorder, now(), wrote=[item("recent", "shop clinic", "clinic"), item("prefs", "light", "dark")])
        found = [item("recent", "shop clinic"), item("prefs", "light"), item("draft:1", "seen at the clinic")]
        later = visit(recorder, now(), found)
    assert kept(user, later) == {"prefs": "light"}
    assert b"clinic" not in everything_stored(user)


def test_a_stored_script_or_sheet_still_parses(user):
    script = "function f(a){data+='&token='+encodeURIComponent(token);if(a==='multipart/form-data'){}}"
    items = {"recent": script, "prefs": "a.button{font-size:1em;line-height:1.42857143em}"}
    assert kept(user, written_and_found(user, *(item(*pair) for pair in items.items()))[1]) == items


def test_a_site_with_an_excluded_part_keeps_no_storage(user):
    user.change_settings(excluded=["app.test/private"])
    assert kept(user, written_and_found(user, item("recent", "private things"))[1]) == {}


def test_a_forgotten_time_leaves_later_visits_and_does_not_come_back(user):
    found = [item("recent", "shop clinic"), item("prefs", "dark")]
    with Recorder(user) as recorder:
        visit(recorder, "2019", wrote=[item("prefs", "dark")])
        visit(recorder, "2020", wrote=[item("recent", "clinic")])
        visit(recorder, "2021", wrote=[item("recent", "shop clinic", "clinic")])
        later = visit(recorder, "2022", found)
    assert len(kept(user, later)) == 2
    forget(user, during="2020")
    with Recorder(user) as recorder:
        visit(recorder, "201912", wrote=[item("draft:1", "a tab that was open at the clinic")])
        again = visit(recorder, now(), [*found, item("draft:1", "a tab that was open at the clinic")])
    assert kept(user, later) == kept(user, again) == {"prefs": "dark"}
    assert b"clinic" not in everything_stored(user)


def test_forgetting_a_page_takes_what_it_may_have_written_from_the_others(user):
    later = written_and_found(user, item("recent", "clinic"))[1]
    forget(user, APP)
    assert kept(user, later) == {}
    assert b"clinic" not in everything_stored(user)


def test_it_outlasts_a_purge_of_the_writer_and_goes_with_its_own_visit(user, archive):
    first, later = written_and_found(user, item("recent", "clinic"))
    delete_visits(archive, [archive.visits.by_uid(first.uid).id])
    with Recorder(user) as recorder:
        last = visit(recorder, "2022", [item("recent", "clinic")])
    assert kept(user, later) == kept(user, last) == {"recent": "clinic"}
    delete_visits(archive, [archive.visits.by_uid(one.uid).id for one in (later, last)])
    assert [archive.database.value(f"SELECT count(*) FROM {name}") for name in ("bodies", "storage_writes")] == [0, 0]


def test_a_secret_that_is_learnt_later_is_replaced(user):
    with Recorder(user) as recorder:
        items = [item("recent", "we said Correct-Horse-77 today")]
        visit(recorder, "2020", wrote=items)
        later = visit(recorder, "2021", items)
        recorder.flush()
        assert "Correct-Horse-77" in kept(user, later)["recent"]
        form = (("Content-Type", "application/x-www-form-urlencoded"),)
        recorder.exchange(exchange(APP + "in", request=Request(APP + "in", "POST", form, b"password=Correct-Horse-77")))
    assert kept(user, later) == {"recent": "we said redacted-password today"}
    assert b"Correct-Horse-77" not in everything_stored(user)


def test_a_value_that_grows_is_stored_as_a_delta(user, archive):
    text = " ".join(str(random.Random(number).randrange(10**6)) for number in range(5000))
    with Recorder(user) as recorder:
        for year, value in enumerate((text, text + " more"), 2020):
            visit(recorder, f"{year}01", wrote=[item("recent", value)])
            visit(recorder, f"{year}02", [item("recent", value)])
    compact(archive)
    sql = "SELECT stored_size FROM storage_items JOIN bodies ON bodies.id = body_id ORDER BY storage_items.id"
    [(first,), (second,)] = archive.database.run(sql)
    assert second < first / 50


def test_no_export_and_no_search_has_it(user, tmp_path):
    later = written_and_found(user, item("recent", "marmalade"))[1]
    assert kept(user, later) == {"recent": "marmalade"}
    for name in ("all.warc", "one.html"):
        assert b"marmalade" not in export_to(tmp_path / name, user, 'url contains "other"').read_bytes()
    for name in ("all.wacz", "all.zip"):
        merge(other := User(tmp_path / name.replace(".", "-")), path := export_to(tmp_path / name, user))
        with zipfile.ZipFile(path) as packed:
            assert b"marmalade" not in everything_stored(other) + b"".join(map(packed.read, packed.namelist()))
    with Archive.open(other.archive_path) as archive:
        assert archive.starts.environment(archive.visits.by_uid(later.uid).id) == DARK
    with Library(user) as library:
        assert [bool(library.search(word)) for word in ("hello", "marmalade")] == [True, False]
