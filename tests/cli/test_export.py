import io
import os
import pty
import stat

import pytest

from revoir.archive.archive import Archive
from revoir.home.user import User
from tests.support.archives import exchange, record_page
from tests.support.command import Revoir
from tests.support.exports import SITE, record_hard_cases, records_in


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("filled") / "home")
    record_hard_cases(user)
    return Revoir(user.home)


def hosts_in(path):
    return {one.url.split("/")[2] for one in records_in(io.BytesIO(path.read_bytes())) if one.type == "response"}


@pytest.mark.parametrize(
    ("arguments", "said", "hosts"),
    [
        (("--with-signed-in",), "1 of 2 pages. --without-signed-in", {"ferns.test", "mail.test", "tool.test"}),
        (("--without-signed-in",), "1 of 2 pages. Left out.", {"ferns.test"}),
        (("--where", "url contains mail", "--with-signed-in"), "1 of 1 page.", {"mail.test"}),
        (("--during", "2026-02"), "0 of 1 page.", {"ferns.test"}),
    ],
)
def test_it_says_how_many_were_signed_in_and_writes_the_selection(filled, tmp_path, arguments, said, hosts):
    out = tmp_path / "OUT.WARC.GZ"
    assert said in filled("export", out, *arguments).stderr.decode()
    assert hosts_in(out) == hosts
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["out.warc", "out.warc.gz", "out.wacz"])
def test_with_no_terminal_it_stops_and_asks_for_one_of_the_two_flags(filled, tmp_path, name):
    said = filled("export", tmp_path / name, expect=2).stderr.decode()
    assert "--with-signed-in" in said and "--without-signed-in" in said
    assert not (tmp_path / name).exists()
    filled("export", tmp_path / name, "https://mail.test/")


def test_on_a_terminal_it_asks_about_signed_in_pages(filled, tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    assert filled.start("export", tmp_path / "out.warc", stdin=terminal, stderr=terminal).wait(120) == 0
    os.close(terminal)
    os.close(keyboard)
    assert hosts_in(tmp_path / "out.warc") == {"ferns.test"}


def test_one_page_as_of_a_moment(filled, tmp_path):
    out = tmp_path / "page.html"
    filled("export", out, f"{SITE}/")
    assert "<p>Second" in out.read_text("utf-8")
    filled("export", out, f"{SITE}/", "--at", "2026-01-15")
    assert "<p>Seen" in out.read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (("out.tar",), 2, "cannot tell a format"),
        (("out.html",), 2, "holds one page, and 2 match"),
        (("out.html", f"{SITE}/", "--at", "2020"), 1, "holds no page"),
        (("out.csv", "--at", "2026"), 2, "--at needs a URL"),
        (("out.csv", "--where", "visits > 9"), 1, "nothing to export"),
        (("absent/out.csv",), 2, "cannot write absent/out.csv"),
    ],
)
def test_a_bad_call_names_its_cause_and_writes_nothing(filled, tmp_path, arguments, code, cause):
    assert cause in filled("export", *arguments, expect=code, cwd=tmp_path).stderr.decode()
    assert not list(tmp_path.iterdir())


def test_an_export_that_lacks_something_keeps_the_file_that_was_there(user, revoir, tmp_path):
    record_page(user, f"{SITE}/")
    with Archive.open(user.archive_path) as archive:
        archive.database.run("UPDATE chunks SET data = x'00'")
    out = tmp_path / "out.wacz"
    out.write_text("earlier")
    assert b"damaged" in revoir("export", out, "--with-signed-in").stderr
    assert [path.read_text() for path in tmp_path.glob("before-*-out.wacz")] == ["earlier"]
    assert out.read_bytes().startswith(b"PK")


def test_a_failed_export_keeps_the_file_that_was_there(user, revoir, tmp_path):
    record_page(user, f"{SITE}/", exchange(f"{SITE}/", b"%PDF-", content_type="application/pdf"))
    out = tmp_path / "out.html"
    out.write_text("earlier")
    assert b"not HTML" in revoir("export", out, expect=2).stderr
    assert out.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"home", "out.html"}


def test_an_encrypted_archive_gives_a_readable_file_only_when_asked(user, tmp_path):
    record_page(user, f"{SITE}/")
    passphrase = "a long enough passphrase"
    environment = {"REVOIR_PASSPHRASE": passphrase, "REVOIR_NEW_PASSPHRASE": passphrase}
    revoir = Revoir(user.home, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring", **environment)
    revoir("encrypt")
    out = tmp_path / "out.warc"
    assert b"--plain" in revoir("export", out, expect=2).stderr
    assert not out.exists()
    assert b"not encrypted" in revoir("export", out, "--plain", "--with-signed-in").stdout
    assert hosts_in(out) == {"ferns.test"}
