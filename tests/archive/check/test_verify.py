import pytest

from revoir.archive.check.verify import verify
from tests.support.archives import record_page

URL = "https://a.test/"
IMAGE = "(SELECT body_id FROM exchanges WHERE kind = 'image')"


@pytest.fixture(autouse=True)
def two_pages(user):
    record_page(user, URL, components={URL + "a.png": b"image"})
    record_page(user, "https://b.test/", "other")


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (f"DELETE FROM chunks WHERE body_id = {IMAGE}", "hash"),
        (f"UPDATE pages SET visits = 7 WHERE url = '{URL}'", "counts and sizes"),
        (f"UPDATE chunks SET data = zeroblob(length(data)) WHERE body_id = {IMAGE}", "hash"),
        ("UPDATE exchanges SET headers = x'00' WHERE kind = 'image'", "headers"),
        ("DELETE FROM components WHERE role = 'component'", "version"),
    ],
)
def test_damage_is_found_and_its_page_named(archive, damage, finding):
    assert not list(verify(archive))
    archive.database.run(damage)
    found = list(verify(archive))
    assert any(finding in one.what for one in found)
    assert {url for one in found for url in one.pages} == {URL}


def test_a_damaged_body_is_never_given_out(archive, revoir):
    archive.database.run(
        f"UPDATE chunks SET data = CAST(replace(data, 'image', 'imagf') AS BLOB) WHERE body_id = {IMAGE}"
    )
    done = revoir("cat", URL + "a.png", expect=1)
    assert (done.stdout, b"damaged" in done.stderr) == (b"", True)


def test_an_overwritten_file_gives_exit_1(user, revoir):
    data = user.archive_path.read_bytes()
    user.archive_path.write_bytes(data[:20480] + b"\xff" * 60000 + data[80480:])
    done = revoir("verify", expect=1)
    assert b"damaged" in done.stdout + done.stderr
