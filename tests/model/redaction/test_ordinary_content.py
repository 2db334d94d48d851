"""What only looks like a secret comes back byte for byte."""

import json

import pytest

from revoir.model.http.body import Body
from revoir.model.redaction.detection.findings import SecretKind
from revoir.model.redaction.known import KnownValues
from revoir.model.redaction.redactor import Redactor
from revoir.model.redaction.stand_ins import StandIns
from revoir.model.values import Exchange, Kind, Request
from tests.support.redacting import redacted_body

REDACTOR = Redactor(StandIns(b"key"))
UUID = "f421318b-beae-4b6b-854f-f62847fa703f"


@pytest.mark.parametrize(
    "text",
    [
        '{"session":"2026-11-02T14:05:00.123456Z","refresh":"2026-11-02T14:05:00.123456+01:00"}',
        "<resumptionToken>q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE</resumptionToken>",
        "curl https://a.test/?user=USER&password=PASSWORD or ?password=YOUR_PASSWORD or ?password=$DB_PASSWORD",
        '<input type="password" value={this.state.password} /><input type="password" value={password}/>',
        '<input type="password" value="<?php echo $password ?>">',
        "https://shop.test/cart?code=SUMMER2024SALE50",
        f'{{"session":{{"id":"{UUID}","title":"Keynote"}}}}',
        f'{{"kind":"session","{UUID}":1}}',
        f'<span class="token">{UUID}</span>',
        f'<a href="/login?client_id={UUID}"><a href="/verify?utm_campaign={UUID}">',
        "password: ${DB_PASSWORD}\npassword: str = Field(min_length=8)\npassword: hashedPassword123,",
        "<script>f({password:e.target1.value,b:2});a.password=t1&&n2Xq9Zk;x={password:_0x4f2A1b9c}</script>",
        "<script>var a;password=e;b();pwd=f.pwd.value;a&&password==b;c;password=prompt('?')</script>",
        "<script>a?password=b:c;if(x){e.ok?password=t.value:n()}f(g()?pwd=!0:1)</script>",
        f'<a href="/search?q=token:{UUID}"><a href="/?a=1&amp;query=secret%3A{UUID}">',
        f"https://a.test/search?q=token:{UUID}",
        "curl -u user:password a.test; curl -u USER:API_KEY a.test; curl -u $U:$P a.test; curl -u <name>:<key>",
        "docker run -u 1000:1000 image",
        '<button aria-label="Copy SHA" data-clipboard-text="9944b09199c62bcf9418ad846dd0e4bbdfc6ee4b">',
        '{"username": "Benutzername", "email": "du@example.org", "password": "Kennwort"}',
        '{"url": "https://a.test", "username": "string", "password": "string"}',
        "<password>changeme</password> The key idea here goes like this",
    ],
)
def test_times_cursors_and_code_samples_stay(text):
    assert REDACTOR.text(text).value == text


@pytest.mark.parametrize("password", ["{x7!kQ2}", "<3kittens", "$unshine"])
def test_a_password_may_begin_like_a_template(password):
    assert password not in REDACTOR.text(f'<input type="password" value="{password}">').value


@pytest.mark.parametrize(("key", "stays"), [("workspace", True), ("defaultOrg", True), ("result", False)])
def test_the_answer_to_a_password_keeps_the_ids_of_things(key, stays):
    body, headers = Body(json.dumps({key: UUID}).encode()), (("Content-Type", "application/json"),)
    answer = Exchange(Request("https://a.test/enter", "POST"), 1, Kind.API, 200, headers, body)
    assert REDACTOR.exchange(answer, sent_password=True).value.redacted != stays


def test_a_sessions_id_goes_when_it_answers_a_sign_in_or_was_a_cookie():
    data, known = json.dumps({"session": {"id": UUID}}), KnownValues()
    assert redacted_body(REDACTOR, data.encode(), "application/json", Kind.API, "https://a.test/login").findings
    known.add(UUID, SecretKind.COOKIE)
    assert UUID not in REDACTOR.text(data, known).value


@pytest.mark.parametrize(
    "path", ["login?password=forgot", "?pwd=docs", "?pwd=photos", "?cmd=ls&pwd=ann", "browse?pwd=bob"]
)
def test_a_step_or_a_folder_is_no_password_unless_it_was_typed_or_has_an_account(path):
    url, known = f"https://a.test/{path}", KnownValues()
    assert REDACTOR.url(url).value == url
    assert REDACTOR.url(f"{url}&user=cy").value.endswith("=redacted&user=cy")
    known.add(path.rpartition("=")[2], SecretKind.PASSWORD)
    assert REDACTOR.url(url, known).value.endswith("=redacted")


def test_in_doubt_a_value_goes_and_addresses_stay_apart_unless_that_would_give_it_away():
    one, other = (REDACTOR.url(f"https://a.test/?key={key}").value for key in (UUID, UUID.replace("f", "0")))
    assert UUID not in one
    assert one != other
    assert REDACTOR.url("https://a.test/?pwd=sunshine").value == "https://a.test/?pwd=redacted"
