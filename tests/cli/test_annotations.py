from tests.support.archives import record_page

A, B = "https://a.test/", "https://b.test/"


def test_pins_tags_notes_and_saved_filters(user, revoir):
    record_page(user, A, seen="2025")
    record_page(user, B)
    revoir("pin", "a.test")
    revoir("tag", A, "Work", "#to read")
    assert revoir.json("tag", "--where", "valid", "all") == {"pages": 2}
    revoir("note", A, "First \x1b[2J")
    assert b"\x1b" not in revoir("note", A, "-", input="\ufeffÉté\r\nend\r\n".encode()).stdout
    revoir("filters", "Mine", "pinned, note contains ÉTÉ")
    [page] = revoir.json("list", "--filter", "MINE")
    assert (page["url"], page["pinned"], page["tags"]) == (A, True, ["all", "to read", "work"])
    assert page["note"] == "First \x1b[2J\nÉté\nend"
    assert [row["site"] for row in revoir.json("sites", "--where", "not pinned")] == ["b.test"]
    revoir("tag", A, "WORK", "--remove")
    assert revoir.json("tag") == {"all": 2, "to read": 1}
    assert revoir.json("filters", "mine", "--remove") == {}

    revoir("pin", B, "absent.test", expect=1)
    revoir("pin", "--where", "", expect=2)
    assert [page["url"] for page in revoir.json("pin")] == [A]
    assert revoir("list", "--where", "visits > x", expect=2).stderr.endswith(b"  visits > x\n           ^\n")
