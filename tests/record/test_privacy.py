"""Secrets on their way through a real recorder into a real archive."""

import base64
import gzip
import html
import json
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from revoir.archive.archive import Archive
from revoir.model.http.body import Body
from revoir.model.http.purposes import kind_answered
from revoir.model.moments import LATEST, now
from revoir.model.redaction.secrets import Secrets
from revoir.model.values import DroppedText, Exchange, Kind, Rendering, Request, Role, Via, Visit
from revoir.record.privacy.filter import PrivacyFilter, shows_stand_in
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Resolver
from tests.support.archives import everything_stored, record_page
from tests.support.command import Revoir
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Answer, Site
from tests.support.traces import all_bytes

SITE = "https://app.ferns.test/"
TOKEN = "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE"
OTHER_TOKEN = "9944b09199c62bcf9418ad846dd0e4bbdfc6ee4b"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm5hYmVsIn0.{TOKEN}"
PASSWORD = "Tr0ub4dor&3-horse"
SIGN_IN = Request(SITE + "api/enter", "POST", (), json.dumps({"user": "ann", "password": PASSWORD}).encode())


def answer(request, body, *headers, status=200, content_type="text/html"):
    request = Request(request) if isinstance(request, str) else request
    body = Body(body.encode()) if body else None
    return Exchange(request, now(), Kind.API, status, (("Content-Type", content_type), *headers), body)


def record(user, *exchanges):
    """Gives what was stored for the last one: the exchange, and its text."""
    with Recorder(user) as recorder:
        recorder.visit(visit := Visit(SITE, now(), Via.BROWSER))
        for exchange in exchanges:
            recorder.exchange(exchange, visit, Role.COMPONENT)
    with Archive.open(user.archive_path) as archive:
        stored = archive.exchanges.get(archive.database.value("SELECT max(id) FROM exchanges"))
        return stored, archive.bodies.read(stored.body.id).decode()


@pytest.mark.parametrize(
    "shape",
    [
        {"token": TOKEN},
        {"access": JWT, "refresh": TOKEN},
        {"user": {"token": TOKEN}},
        {"sessionToken": TOKEN},
        {"access_token": TOKEN, "token_type": "bearer"},
        {"key": TOKEN},
        {"AuthenticationResult": {"IdToken": JWT, "RefreshToken": TOKEN}},
        {"data": {"signIn": {"viewer": {"sessions": [{"node": {"authToken": TOKEN}}]}}}},
        {"ok": True, "anything": OTHER_TOKEN},
        {"youSent": {"password": PASSWORD}},
        JWT,
        TOKEN,
    ],
)
def test_no_answer_to_a_sign_in_is_stored_with_its_token(user, shape):
    body = shape if isinstance(shape, str) else json.dumps({"name": "Annabel", **shape})
    stored, text = record(user, answer(SIGN_IN, body, ("Set-Cookie", f"x={OTHER_TOKEN}; HttpOnly")))
    everything = everything_stored(user).decode("latin-1")
    assert not [secret for secret in (TOKEN, OTHER_TOKEN, PASSWORD) if secret in everything]
    assert stored.redacted and stored.error is None
    assert isinstance(shape, str) or json.loads(text)["name"] == "Annabel"


def asking(*headers, url=SITE + "first", form=None):
    return Request(url, "POST" if form else "GET", headers, form and urlencode(form).encode())


@pytest.mark.parametrize(
    "first",
    [
        answer(asking(url=f"{SITE}lab?token={TOKEN}"), ""),
        answer(asking(form={"password": TOKEN}), ""),
        answer(asking(("Authorization", f"token {TOKEN}")), ""),
        answer(asking(("Authorization", "Basic " + base64.b64encode(f"ann:{TOKEN}".encode()).decode())), ""),
        answer(asking(("X-Api-Key", TOKEN), ("Origin", SITE[:-1]), url="https://api.elsewhere.test/"), ""),
        answer(asking(("Cookie", f"theme=dark; sessionid={TOKEN}")), ""),
        answer("https://ferns.test/", "", ("Set-Cookie", f"a=1\nx={TOKEN}; Secure; HttpOnly")),
        answer(SITE + "first", "", ("Location", f"/reset/MQ/{TOKEN}/"), status=302),
        answer(SITE + "first", json.dumps({"apiToken": TOKEN})),
    ],
)
def test_a_value_that_was_seen_as_a_secret_goes_wherever_its_site_repeats_it(user, first):
    page = Visit(f"{SITE}u/{TOKEN}", now(), Via.BROWSER, f"Hello {TOKEN}")
    with Recorder(user) as recorder:
        recorder.exchange(first)
        recorder.visit(page)
        recorder.exchange(answer(page.url, f"<p>{TOKEN}", ("X-Debug", f"for {TOKEN}")), page, Role.SOURCE)
        recorder.rendering(Rendering(f"<p>Seen {TOKEN}", now()), page)
        recorder.dropped_text(DroppedText(f"Gone {TOKEN}", now()), page)
        recorder.exchange(answer(asking(("Referer", page.url), url="https://cdn.test/"), "a"), page)
    assert TOKEN.encode() not in everything_stored(user)
    assert Revoir(user.home)("cat", page.url).stdout.startswith(b"<p>redacted-")


def test_a_password_input_with_any_name_is_known_when_its_form_is_sent(user):
    form = answer(SITE, '<input name="j_cred" type="password">')
    sent = answer(asking(form={"j_cred": PASSWORD}), f"<p>{PASSWORD.replace('&', '&amp;')} is wrong")
    assert record(user, form, sent)[1] == "<p>redacted-password is wrong"


def test_a_typed_password_makes_a_sign_in_of_a_request_that_gives_it_any_name(user):
    def stored(password):
        privacy, body = PrivacyFilter(Secrets(b"key")), json.dumps({"u": "ann", "p": password}).encode()
        privacy.learn_password(password, SITE)
        exchange = answer(replace(SIGN_IN, body=body), json.dumps({"t": TOKEN}), content_type="application/json")
        return privacy.exchange(exchange, user.settings())

    assert TOKEN.encode() not in stored(PASSWORD).body.read()
    assert stored(PASSWORD).request_digest == stored("c0rrect-Horse9").request_digest


def test_a_usual_password_goes_from_its_input_and_nowhere_else(user):
    page = '<p>Ask the admin <input type=password name=password value="admin"> <html lang="en">'
    sent = answer(asking(form={"password": "admin"}), page, ("Set-Cookie", "lang=en; HttpOnly"), ("ETag", '"md5"'))
    stored, text = record(user, sent)
    assert text == page.replace('"admin"', '"redacted-password"')
    assert "ETag" not in dict(stored.headers)


def test_other_sites_and_cookies_that_scripts_may_read_make_no_holes(user):
    signed_in = answer("https://other.test/", "", ("Set-Cookie", f"x={TOKEN}; HttpOnly"))
    page = answer(SITE, f"<p>{TOKEN} {OTHER_TOKEN}", ("Set-Cookie", f"basket={OTHER_TOKEN}"))
    stored, text = record(user, signed_in, page)
    assert (stored.redacted, text) == (False, f"<p>{TOKEN} {OTHER_TOKEN}")


def test_a_copy_that_a_304_confirms_is_still_marked(user):
    first = answer(SITE, f'{{"token":"{TOKEN}"}}', ("ETag", '"1"'))
    stored, text = record(user, first, answer(asking(("If-None-Match", '"1"'), url=SITE), "", status=304))
    assert (stored.id, stored.status, stored.redacted) == (2, 200, True) and TOKEN not in text


@pytest.mark.parametrize("step", [1, 3, 7, 20, 50])
def test_the_pieces_of_an_open_stream_hold_no_secret(user, step):
    data = f'data: {{"token":"{TOKEN}"}}\n\ndata: {PASSWORD} {JWT}\n\n'.encode()
    stream = answer(SIGN_IN, "", content_type="text/event-stream")
    with Recorder(user) as recorder:
        for offset in range(0, len(data), step):
            piece = Exchange(SIGN_IN, stream.seen, Kind.API, 200, stream.headers, Body(data[offset : offset + step]))
            recorder.piece(piece, None, offset)
    Recorder(user).close()  # As the start after a crash does.
    with Archive.open(user.archive_path) as archive:
        stored = archive.exchanges.last(SIGN_IN.url)
        text = archive.bodies.read(stored.body.id).decode()
    assert stored.redacted and text.endswith("\n\n") and text.count("data: ") == 2
    assert TOKEN[:8] not in text and PASSWORD[:8] not in text and TOKEN[-8:] not in text


@pytest.mark.parametrize("query", ["key=PROJECT-ALPHA-10234", "code=US&state=CA", "token=ETH", "pwd=/home/ann"])
def test_an_ordinary_address_is_stored_as_it_is(user, query):
    record_page(user, f"{SITE}?pwd=/home/bob", "Bob")
    record_page(user, f"{SITE}?{query}", "Ours")
    with Archive.open(user.archive_path) as archive:
        assert {page.url for page in archive.pages.list()} == {f"{SITE}?{query}", f"{SITE}?pwd=/home/bob"}


@pytest.mark.parametrize("path", ["?token=ETH", "?key=PROJECT-ALPHA-10234", "?pwd=/home/ann", f"reset/MQ/{TOKEN}/"])
def test_a_page_that_format_2_stored_is_found_by_its_original_address(user, path):
    with Archive.open(user.archive_path) as archive:
        _, stored_as = archive.secrets.stored_forms(SITE + path)
        old = Visit(stored_as, 1000, Via.BROWSER)
        with archive.write() as writer:
            writer.visit(old)
            writer.exchange(
                Exchange(Request(stored_as), 1000, Kind.DOCUMENT, 200, (), Body(b"Old")), old.uid, Role.SOURCE
            )
    revoir = Revoir(user.home)
    assert revoir("cat", SITE + path).stdout == b"Old"
    record_page(user, SITE + path, "New", "20260301")
    assert [revoir("cat", SITE + path, *at).stdout for at in ([], ["--at", "2025"])] == [b"New", b"Old"]
    revoir("forget", SITE + path, "--yes")
    with Archive.open(user.archive_path) as archive:
        assert Resolver(archive).page(SITE + path, LATEST) is None


@pytest.mark.parametrize("name", ["all.zip", "all.warc.gz"])
def test_show_says_what_is_redacted_also_after_an_export_and_import(user, tmp_path, name):
    record_page(user, SITE, f'<script id="__NEXT_DATA__">{{"t":"{JWT}"}}</script>', components={SITE + "a.css": "p {}"})
    here, there = Revoir(user.home), Revoir(tmp_path / "elsewhere")
    here("export", tmp_path / name, *(["--with-signed-in"] if "warc" in name else []))
    there("import", tmp_path / name)
    for revoir in (here, there):
        assert (
            f"Redacted: secrets in these were replaced by stand-ins\n  GET {SITE}\n"
            in revoir("show", SITE).stdout.decode()
        )
        shown = revoir.json("show", SITE)
        assert shown["redacted"] and [one["url"] for one in shown["components"] if one["redacted"]] == [SITE]


def test_the_proxy_learns_a_secret_from_the_exchange_that_repeats_it(user):
    page = gzip.compress(f"<title>{TOKEN} {html.escape(PASSWORD)}</title><p>{TOKEN}".encode())
    with Proxied(user) as proxy, Site() as site:
        site["/"] = Answer(page, headers={"Set-Cookie": f"x={TOKEN}; HttpOnly", "Content-Encoding": "gzip"})
        headers = {"Sec-Fetch-Dest": "document", "Content-Type": "application/x-www-form-urlencoded"}
        assert proxy.fetch(site.url(), headers, method="POST", body=urlencode({"password": PASSWORD})).body == page
        proxy.flush()
        [title] = [one.title for one in proxy.archive.pages.list()]
    assert title.startswith("redacted-") and title.endswith(" redacted-password")
    assert TOKEN.encode() not in everything_stored(user) and b"Tr0ub4dor" not in everything_stored(user)


@pytest.mark.parametrize(
    ("markup", "is_kept"), [(f"<p>Your token is {TOKEN}", False), (f'<a href="?token={TOKEN}">Feed</a>', True)]
)
def test_no_picture_is_kept_of_a_screen_that_shows_a_secret(user, markup, is_kept):
    record_page(user, SITE, "<p>Keys", rendering=markup, thumbnail=b"JPEG-bytes")
    assert (b"JPEG-bytes" in everything_stored(user)) == is_kept


@pytest.mark.parametrize("is_stored_first", [True, False])
def test_a_secret_goes_from_what_was_recorded_just_before_it_was_known(user, is_stored_first):
    markup = f"<p>Ferns<p>{TOKEN}<script>boot('{TOKEN}')</script>"
    with Recorder(user) as recorder:
        recorder.visit(visit := Visit(SITE, now(), Via.BROWSER))
        recorder.exchange(replace(answer(SITE, markup), kind=Kind.DOCUMENT), visit, Role.SOURCE)
        recorder.exchange(answer(f"{SITE}me.png?t={TOKEN}", "PNG", content_type="image/png"), visit, Role.COMPONENT)
        recorder.rendering(Rendering(markup + "<p>Drawn", now(), b"\xff\xd8picture"), visit)
        if is_stored_first:
            recorder.flush()
            Revoir(user.home)("reindex")
        recorder.exchange(answer(Request(SITE + "api", "GET", (("Authorization", f"Bearer {TOKEN}"),)), "{}"), visit)
    revoir = Revoir(user.home)
    stored = all_bytes(user)
    assert TOKEN.lower().encode() not in stored and b"\xff\xd8picture" not in stored
    assert revoir("cat", SITE).stdout.startswith(b"<p>Ferns<p>redacted-")
    assert revoir("cat", SITE, "--rendered").stdout.endswith(b"<p>Drawn")
    assert revoir.json("show", SITE)["components"][0]["redacted"]
    revoir("verify")


@pytest.mark.parametrize(
    "field", ['<input value="https://a.test/invite/{}">', '<iframe srcdoc="<input value=&quot;{}&quot;>">']
)
def test_a_stand_in_is_seen_anywhere_in_a_field(field):
    assert shows_stand_in(field.format("redacted-0123456789abcdef"))


@pytest.mark.parametrize("sent", [html.escape(PASSWORD), f"<![CDATA[{PASSWORD}]]>"])
def test_a_password_that_was_sent_in_xml_is_known(user, sent):
    asked = Request(
        SITE + "soap", "POST", (), f"<a:Login><a:Password kind='text'>{sent}</a:Password></a:Login>".encode()
    )
    assert record(user, answer(asked, f"<e>Not {html.escape(PASSWORD)}</e>"))[1] == "<e>Not redacted-password</e>"


def test_a_sign_in_that_answers_json_as_javascript_is_no_script(user):
    label = "text/javascript"
    answered = answer(SIGN_IN, json.dumps({"token": TOKEN}), content_type=label)
    assert TOKEN not in record(user, replace(answered, kind=kind_answered(SIGN_IN, label)))[1]
