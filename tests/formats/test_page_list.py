import csv
import io

from revoir.formats.exporting.export import export
from revoir.formats.exporting.selection import Selection
from tests.support.archives import record_page

TITLES = {
    "=CMD()": "'=CMD()",
    "+1+1": "'+1+1",
    "-2+3": "'-2+3",
    "@SUM(A1)": "'@SUM(A1)",
    "＝1+1": "'＝1+1",
    'a;=1+1;"=2': "a;'=1+1;'\"=2",
    '<script>alert(1)</script>, "蕨" - 1+1': '<script>alert(1)</script>, "蕨" - 1+1',
}


def exported(archive, path):
    warnings = []
    export(Selection().choose(archive), path, warn=warnings.append)
    data = path.read_bytes()
    assert data.startswith(b'\xef\xbb\xbf"url",') and data.endswith(b"\r\n")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))), warnings


def test_a_formula_in_a_title_stays_text(user, archive, tmp_path):
    for number, title in enumerate(TITLES):
        record_page(user, f"https://ferns.test/{number}", title=title)
    rows, _ = exported(archive, tmp_path / "pages.csv")
    assert [row["title"] for row in rows] == list(TITLES.values())


def test_a_row_has_the_pages_figures_and_marks(user, archive, tmp_path):
    for day in ("20260101", "20260203"):
        record_page(user, "https://ferns.test/", day, day, dwell_seconds=2.2)
    (page_id,) = archive.pages.ids()
    archive.annotations.tag([page_id], ["=a", "b"])
    archive.annotations.write_note(page_id, "one\n =two\n" + "x" * 40_000)
    (row,), (warning,) = exported(archive, tmp_path / "pages.csv")
    figures = [row[name] for name in ("visits", "versions", "dwell_seconds", "last_visit_utc", "tags")]
    assert figures == ["2", "2", "4", "2026-02-03 00:00:00", "'=a, b"]
    assert row["note"] == "one\n' =two\n".ljust(32_767, "x")
    assert "cut a cell" in warning
