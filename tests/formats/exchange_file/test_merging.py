import platform
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.archive.annotations import Mute
from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.annotations import PageMarks, merged_notes
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.moments import SECOND
from revoir.model.values import DroppedText, Kind, Provenance, Rendering, Request, Role, Via, Visit, Window
from tests.support.archives import at, delete_pages, everything_stored, exchange, record_exchanges, record_page
from tests.support.merging import dump, export_to, merge

A, B = "https://a.test/page", "https://b.test/secret-plans"


@pytest.fixture
def other(tmp_path):
    return User(tmp_path / "other")


def page_id(archive, url):
    return archive.database.value("SELECT id FROM pages WHERE url = ?", (url,))


def browse(user, chance, offset):
    """Writes as a recorder would, and yields between steps, while the visit is still open."""
    visit = None
    with Archive.open(user.archive_path) as archive:
        for number in range(6):
            started, url = at("2026") + number * 100 * SECOND + offset, f"https://a.test/{chance.randrange(3)}"
            via = chance.choice([Via.BROWSER, Via.PROXY])
            earlier = visit and visit.uid
            continues = earlier if via is Via.BROWSER and chance.random() < 0.3 else None
            made = Provenance(f"person {offset}", "machine")
            visit = Visit(url, started, via, "", 0, None, earlier, continues, made, chance.randbytes(16))
            with archive.write() as writer:
                writer.visit(visit)
            for step in range(1, 8):
                with archive.write() as writer:
                    act(writer, visit, chance, started + step, is_first=step == 1 and not continues)
                yield
            chosen = [page_id(archive, url)]
            archive.annotations.tag(chosen, [chance.choice("xyz")])
            archive.annotations.write_note(chosen[0], f"note {chance.randrange(3)}")
            if chance.random() < 0.3:
                archive.annotations.pin(chosen)


def act(writer, visit, chance, seen, is_first):
    text, part = chance.choice("ab"), f"https://a.test/{chance.randrange(2)}.css"
    match 0 if is_first else chance.randrange(8):
        case 0:
            writer.exchange(exchange(visit.url, text, seen, kind=Kind.DOCUMENT), visit.uid, Role.SOURCE)
        case 1 | 2:
            writer.exchange(exchange(part, text, seen), visit.uid, Role.COMPONENT)
        case 3:
            writer.exchange(exchange(part, None, seen, status=None, error="gap"), chance.choice([visit.uid, None]))
        case 4 | 5:
            thumbnail = chance.choice([None, str(seen).encode()])
            writer.rendering(Rendering(f"<p>{seen}", seen, thumbnail, until=chance.choice([None, seen + 1])), visit.uid)
        case 6:
            writer.dropped_text(DroppedText(text, seen), visit.uid)
        case 7:
            window = Window(0, 0, chance.randrange(900), 600)
            writer.visit(replace(visit, title=text, dwell_seconds=chance.randrange(3), window=window))


@pytest.mark.parametrize("seed", range(12))
def test_any_order_any_number_of_times_and_there_and_back_give_one_archive(tmp_path, seed):
    chance = random.Random(seed)
    office, home, first, second, copy = (User(tmp_path / name) for name in "abcde")
    files = []
    for offset, user in enumerate((office, home)):
        for step, _ in enumerate(browse(user, chance, offset * SECOND)):
            if chance.random() < 0.1:
                files.append(export_to(tmp_path / f"{offset}-{step}.zip", user))
        files.append(export_to(tmp_path / f"{offset}.zip", user))
    merge(copy, files[-1])
    assert dump(copy) == dump(home)

    merge(first, *files)
    merge(second, *chance.sample(files * 2, len(files) * 2))
    assert dump(first) == dump(second)

    merge(home, tmp_path / "0.zip")
    merge(office, export_to(tmp_path / "back.zip", home))
    assert dump(office) == dump(home)
    assert len(dump(home)["visits"]) == 12
    # Only notes may differ: the earlier files hold some that were later written over.
    assert dump(first) | {"notes": None} == dump(home) | {"notes": None}


notes = st.lists(st.sampled_from(["a", "b", " ", "\n", "\n⁂\n", "⁂", "."]), max_size=6).map("".join).map(str.strip)


@given(notes, notes, notes)
def test_merging_notes_is_commutative_associative_and_idempotent(a, b, c):
    assert merged_notes(a, a) == a
    assert merged_notes(a, b) == merged_notes(b, a) == merged_notes(merged_notes(a, b), b)
    assert merged_notes(merged_notes(a, b), c) == merged_notes(a, merged_notes(b, c))


def test_both_notes_are_kept_unless_one_continues_the_other():
    assert merged_notes("Pay 10", "Pay 1") == "Pay 1\n\n⁂\n\nPay 10"
    assert merged_notes("Ask Jo", "Ask Jo, then pay") == "Ask Jo, then pay"


def test_equal_versions_unite_and_visits_say_whose_they_are(tmp_path, user, other, revoir):
    record_page(user, A, seen="20260101", dwell_seconds=2)
    revoir("config", "person", " Ada  L ")
    record_page(user, A, seen="20260102")
    for url in (A, B):
        record_page(other, url, seen="20260103", dwell_seconds=3, provenance=Provenance("Bo", "laptop"))
    revoir("import", export_to(tmp_path / "x.zip", other))
    shown = revoir.json("show", A)
    made = [(visit["person"], visit["machine"]) for visit in shown["visits"]]
    assert made == [("Ada L", platform.node())] * 2 + [("Bo", "laptop")]
    assert (len(shown["versions"]), shown["dwell_seconds"]) == (1, 5)
    assert b"by Bo on laptop" in revoir("show", A).stdout
    for where, urls in {"person is ada l": [A], "machine is laptop and not person contains ada": [B]}.items():
        assert [page["url"] for page in revoir.json("list", "--where", where)] == urls


def test_large_and_empty_bodies_arrive_whole(tmp_path, user, other):
    bodies = [b"", random.Random(0).randbytes(2 * CHUNK_BYTES + 1), bytes(CHUNK_BYTES), b"a" * 700_000, b"b" * 700_000]
    record_page(user, A, components={f"{A}/{number}.png": body for number, body in enumerate(bodies)})
    merge(other, export_to(tmp_path / "x.zip", user))
    assert dump(other) == dump(user)


def test_a_selection_holds_nothing_of_other_pages_and_a_whole_export_completes_it(tmp_path, user, other, archive):
    leader = record_page(user, B, "secret-plans", "20260101", title="secret-plans")
    archive.annotations.write_note(page_id(archive, B), "secret-plans")
    source = exchange(A, "hi", "20260102", request=Request(A, headers=(("Referer", B),)), kind=Kind.DOCUMENT)
    record_page(user, A, source, "20260102", led_by=leader.uid)
    record_exchanges(user, exchange(B + ".css", "secret-plans"))
    part = export_to(tmp_path / "part.zip", user, "site is a.test")
    merge(other, part)
    stored = everything_stored(other)
    assert b"secret-plans" not in stored and leader.uid not in stored
    merge(other, export_to(tmp_path / "whole.zip", user), part)
    assert dump(other) == dump(user)


def test_a_purged_visit_is_restored_and_a_forgotten_one_only_on_request(tmp_path, user, archive, revoir):
    record_page(user, A)
    record_page(user, B, "secret-plans")
    archive.annotations.write_note(page_id(archive, B), "secret-plans")
    file, before = export_to(tmp_path / "x.zip", user), dump(user)
    delete_pages(archive, [page_id(archive, A)])
    revoir("forget", B, "--yes")
    tally = merge(user, file)
    assert (tally.new_visits, tally.deleted) == (1, 1)
    assert [row[0] for row in dump(user)["pages"]] == [A]
    archive.close()
    assert b"secret-plans" not in everything_stored(user)
    merge(user, file, restore=True)
    assert dump(user) == before


def test_the_importing_archive_excludes_and_filters(tmp_path, user, other, archive):
    record_page(user, B, "secret-plans", rendering="secret-plans")
    visit = record_page(user, A, components={B + ".css": "secret-plans"})
    with archive.write() as writer:  # Past the filter, as in a file that another program wrote.
        request = Request(A + "?token=hunter2", headers=(("Cookie", "hunter2"),))
        writer.exchange(exchange(A, request=request), visit.uid)
        writer.rendering(Rendering('<a href="/?password=hunter2">', 1), visit.uid)
    other.change_settings(excluded=["b.test"])
    assert merge(other, export_to(tmp_path / "x.zip", user)).refused == 1
    stored = everything_stored(other)
    assert b"token=redacted" in stored and b"hunter2" not in stored and b"secret-plans" not in stored


def test_a_removed_note_stays_out_unless_restored_or_written_anew(user, archive, other, tmp_path):
    record_page(user, A)
    page, marks, files = page_id(archive, A), archive.annotations, []
    for number, note in enumerate(("Ask Jo", "Pay")):
        marks.write_note(page, note)
        files.append(export_to(tmp_path / f"{number}.zip", user))
    merge(user, *files)
    assert marks.of(page).note == "Pay"
    marks.write_note(page, "")
    merge(user, *files)
    assert marks.of(page).note == ""

    merge(other, files[1])
    with Archive.open(other.archive_path) as theirs:
        theirs.annotations.write_note(page_id(theirs, A), "Ask Jo")
    merge(user, export_to(tmp_path / "theirs.zip", other))
    assert marks.of(page).note == "Ask Jo"
    merge(user, *files, restore=True)
    assert marks.of(page).note == "Ask Jo\n\n⁂\n\nPay"


def test_removed_tags_pins_and_mutes_stay_out_unless_restored(user, archive, tmp_path):
    record_page(user, A)
    page, marks, place = page_id(archive, A), archive.annotations, "0" * 16

    def held():
        return marks.of(page).pinned, marks.of(page).tags, marks.note_time_and_mutes(page)[1]

    marks.pin([page])
    marks.tag([page], ["divorce", "kept"])
    archive.annotations.mute(Mute(page, place, False))
    before, file = held(), export_to(tmp_path / "x.zip", user)
    marks.unpin([page])
    marks.untag([page], ["divorce"])
    archive.annotations.unmute(page, place)

    assert "left out 3 of its tags, pins and mutes" in merge(user, file).remarks[0]
    assert held() == (False, ("kept",), ())
    merge(user, file, restore=True)
    assert held() == before
    assert merge(user, file).remarks == []


def test_removing_what_a_page_never_had_keeps_nothing_out(user, archive, other, tmp_path):
    for each in (user, other):
        record_page(each, A)
    page = page_id(archive, A)
    archive.annotations.unpin([page])
    archive.annotations.untag([page], ["new"])
    with Archive.open(other.archive_path) as theirs:
        theirs.annotations.pin([page_id(theirs, A)])
        theirs.annotations.tag([page_id(theirs, A)], ["new"])
    merge(user, export_to(tmp_path / "x.zip", other))
    assert archive.annotations.of(page) == PageMarks(True, ("new",), "")
