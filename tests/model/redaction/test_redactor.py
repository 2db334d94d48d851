import base64
import hashlib
import html
import json
import random
import string
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.http.headers import header
from revoir.model.redaction.detection.findings import SecretFinding, SecretKind
from revoir.model.redaction.detection.randomness import is_random
from revoir.model.redaction.known import KnownSecrets, KnownValues
from revoir.model.redaction.learning import in_headers
from revoir.model.redaction.redactor import Redactor
from revoir.model.redaction.stand_ins import StandIns
from revoir.model.values import Exchange, Kind, Request
from tests.support.redacting import redacted_body

STAND_INS = StandIns(b"key")
REDACTOR = Redactor(STAND_INS)
FOR_OTHERS = Redactor(StandIns(b"another key"), csrf=True)
URL = "https://a.test/page"
TOKEN = "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE"
HASH = hashlib.sha1(b"a commit").hexdigest()


def base64url(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


JWT = f"{base64url({'alg': 'HS256'})}.{base64url({'name': 'Ann', 'exp': 2_000_000_000, 'sid': TOKEN[::-1]})}.{TOKEN}"


def page(markup, known=None, redactor=REDACTOR):
    return redacted_body(redactor, markup.encode(), "text/html", Kind.DOCUMENT, URL, known).value.decode()


def knowing(value, kind=SecretKind.PASSWORD):
    known = KnownValues()
    known.add(value, kind)
    return known


HOLDERS = [
    '{"token":"@"}',
    '{"user": {"sessionToken" : "@"}}',
    '{"access":"@"}',
    '{"token":{"value":"@"}}',
    '{"session":{"id":"@"}}',
    '{"tokens":["@"]}',
    '[{"name":"api_key","value":"@"}]',
    '{"headers":{"Authorization":"Bearer @"}}',
    "<script>window.config = {apiKey: '@'}; var client_secret = '@';</script>",
    "<script>localStorage.setItem('auth', '@')</script>",
    '<body data-jupyter-api-token="@">',
    "<user-menu :token=\"'@'\">",
    "<app-map [apiKey]='\"@\"'>",
    '<x-chat v-bind:access-token="&quot;@&quot;">',
    '{"ticket":"ST-1856339-@"}',
    '<meta content="@" name="api-token">',
    '<input value="@" readonly id="api_key">',
    "<input type=password value=@>",
    '<textarea name="secret">@</textarea>',
    "<sessionId>@</sessionId>",
    '<token type="bearer"><![CDATA[@]]></token>',
    '<label>Secret key</label> <input readonly value="@">',
    "window.__TOKEN__ = `@`",
    "Authorization: Token @",
    "https://a.test/accounts/confirm-email/@/",
    "https://hooks.slack.com/services/T0000000/B0000000/@",
    "<tr><th>API key</th><td><code>@</code></td></tr>",
    "<p>Your token is @.</p>",
    "access_token=@&token_type=bearer",
    '<a href="otpauth://totp/Ann?issuer=A&amp;secret=@">',
    '<a href="/reset/MQ/@/">',
    '<link href="/api.php?action=feedwatchlist&amp;wlowner=Ann&amp;wltoken=@&amp;feedformat=atom">',
    '<a href="/login?next=%2Flab%3Ftoken%3D@%26a%3D1">',
    "postgres://ann:@\u0040db.test/",
    "token: >-\n  @\n",
    "tokens:\n  - @\n",
    "- name: API_TOKEN\n  value: @\n",
    "| API key | @ |",
    '<add key="ApiKey" value="@"/>',
    '<wsse:BinarySecurityToken Id="a">@</wsse:BinarySecurityToken>',
    '<meta property="app:access_token" content="@">',
    '<input readonly aria-label="API key" value="@">',
    '{"apiKeys":["@"]}',
    "Server=a;AccountKey=@;",
    '<a href="/cb?oauth_verifier=@">',
    '<a href="/auth/confirm?token_hash=@&amp;type=email">',
    '<a href="/auth/magic?t=@">',
    '<a href="/reset-password?id=4&amp;hash=@">',
    '<a href="/reset#@">',
    '<a href="/users/sign_in/@">',
    "export GH=ghp_@abcd",
    "-----BEGIN PRIVATE KEY-----\n@@\n@\n-----END PRIVATE KEY-----",
    f'<script id="__NEXT_DATA__">{{"props":{{"t":"{JWT}"}}}}</script>',
]
NESTINGS = {"plain": str, "json": lambda text: json.dumps(text).replace("/", "\\/"), "attribute": html.escape}


def filled(holder):
    return holder.replace("@@db", "@\0db").replace("@", TOKEN).replace("\0", "@")


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_secret_is_known_by_its_form(holder):
    cleaned = page(filled(holder))
    assert TOKEN not in cleaned
    assert "redacted-" in cleaned
    assert page(cleaned) == page(cleaned, redactor=FOR_OTHERS) == cleaned


@pytest.mark.parametrize("nesting", ["json", "attribute"])
@pytest.mark.parametrize("holder", [holder for holder in HOLDERS if not holder.startswith("<") or "href" in holder])
def test_also_inside_json_or_an_attribute(holder, nesting):
    assert TOKEN not in page(NESTINGS[nesting](filled(holder)))


@pytest.mark.parametrize(
    ("holder", "secret"),
    [
        ('{"api_keys":[{"id":1,"name":"a","key":"@"},{"id":2,"name":"b","key":"@"}]}', TOKEN),
        ('{"Name":"access_token","Type":"String","Value":"@"}', TOKEN),
        ("<p>Secret key: <code>@</code>", "JBSW Y3DP EHPK 3PXP"),
        ("db:\n  password: @\n", "Tr0ub4dor&3x"),
        ('{"login":{"totp":"@"}}', "JBSWY3DPEHPK3PXP"),
        ("<h2>Recovery code</h2><p>Write it down.</p><code>@</code>", "K7Q2-9XWP-4MZT-8RVB-3NHC-6JDF"),
        ("<h2>Backup codes</h2><p>@ 5930 2168 6041 3279 7152 4380</p>", "4829 1057"),
        ("Server=a;Password=@;", "sunshine"),
        ("Server=a;Password=@;", "Tr0ub4dor!3x"),
        ("<password>@</password>", "Tr0ub4dor!3x"),
        ("<p>Your new password is <b>@</b>.", "k7Qz2xWp9"),
        ('<h1>Backup codes</h1><p>@<br>5930 2168<br>6041 3279<br>7152 4380<a href="data:,%0A@">', "4829 1057"),
    ],
)
def test_secrets_in_records_settings_and_messages(holder, secret):
    assert secret not in page(holder.replace("@", secret))


@pytest.mark.parametrize(
    "shape",
    [
        "<r><status>ok</status><result>@</result></r>",
        "<methodResponse><params><param><value><string>@</string></value></param></params></methodResponse>",
        f"user_id={HASH}&t=@",
        f"id: {HASH}\nhandle: @\n",
        "OK @",
        ')]}\'\n[["@"]]',
        'data: {"d":"@"}\n\n',
        '\ufeff{"d":"@"}',
        '[1,"@"]',
        '{"token_2fa":"@"}',
        '{"tokenId":"@"}',
    ],
)
def test_the_answer_to_a_password_may_have_any_format(shape):
    answered = Exchange(Request(URL, "POST"), 0, Kind.API, 200, (), Body(filled(shape).encode()))
    cleaned = REDACTOR.exchange(answered, sent_password=True).value.body.read().decode()
    assert cleaned == shape.replace("@", STAND_INS.of(TOKEN))


@pytest.mark.parametrize(
    "cookie",
    [f"s%3A@.{quote(TOKEN[::-1] + '+/x')}", f"@--{HASH}", f"@:1tQx9z:{TOKEN[::-1]}", "@.node0", f"ann|17|@|{HASH}"],
)
def test_the_id_in_a_signed_cookie_is_known_alone(cookie):
    known = KnownValues()
    for value, kind in in_headers((("Set-Cookie", f"c={filled(cookie)}; HttpOnly"),)):
        known.add(value, kind)
    assert page(f"<p>ann {TOKEN}", known) == f"<p>ann {STAND_INS.of(TOKEN)}"


def test_a_link_between_a_caption_and_its_secret_is_searched_too():
    assert HASH not in page(f'<th>Token</th><td><a href="/feed?token={HASH}">{TOKEN}</a>')


def test_only_the_secret_changes_and_the_finding_names_its_key():
    data = f'{{ "id": "{HASH}",\r\n "token": "{TOKEN}", "socket": "/ws/{TOKEN}", "é": 1.0 }}'.encode("latin-1")
    redacted = redacted_body(REDACTOR, data, "application/json", Kind.API, URL)
    assert redacted.value == data.replace(TOKEN.encode(), STAND_INS.of(TOKEN).encode())
    assert SecretFinding(SecretKind.TOKEN, "token") in redacted.findings


@pytest.mark.parametrize(
    "markup",
    [
        f'{{"nextPageToken":"{TOKEN}","continuation_token":"{TOKEN}","cursor":"{TOKEN}"}}',
        f'{{"id":"{HASH}","sha":"{HASH}","key":"{HASH}","etag":"{HASH}","signature":"{TOKEN}"}}',
        f'{{"ticket":"{HASH}"}} {{"ticket":"{TOKEN}"}} {{"ticket":"SUPPORT-3f2b8c1e-9d4a-4e7b-a6c5-0b1d2e3f4a5b"}}',
        f'{{"ticket":"{base64url("gid://helpdesk/Ticket/20260412345678")}"}}',
        """<a :token="'ETH'" :auth="session.user.token"><script>'<a token="'+e.x9Zq7Wk2Lm4Vb8Nt+'">'</script>""",
        '{"token":"ETH","access":"read-only-for-members","session":"2026-autumn-plenary-14"}',
        '{"page":"Special:ResetTokens","wgRelevantArticleId":0,"oldpassword":"恢复账户没被启动。望$1来进行更多设置。"}',
        '{"token":"0x1f9840a85d5aF5bf1D1762F925BDADdC4201F984"}',
        '{"password":"Mot de passe","newPassword":"form.password.label2","token":"The token has expired"}',
        '<a href="?token=ETH&amp;key=PROJECT-ALPHA-10234&amp;code=US&amp;state=CA&amp;pwd=/home/ann">',
        f'<a href="/commit/{HASH}">Fix the refresh token</a> <code>{HASH}</code>',
        f'<a href="/list?pageToken={TOKEN}"><img src="/login/assets/{HASH}/a.png">',
        '<input type="password" name="password" value=""><input type="submit" name="password" value="Change">',
        "<script>const token = response.data.accessToken2 || getToken(), secret=a.b1234567890abcdef(1)</script>",
        f'<script nonce="{TOKEN}" integrity="sha256-{TOKEN}"></script>',
        "https://user:password@example.org/ and ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
    ],
)
def test_ordinary_values_stay(markup):
    assert page(markup) == page(markup, redactor=FOR_OTHERS) == markup


@pytest.mark.parametrize(
    "holder",
    [
        '<input type="hidden" name="csrfmiddlewaretoken" value="@">',
        '<input type="hidden" value="@+\\" name="wpEditToken">',
        '<input name="_token" value="@">',
        '<meta name="csrf-token" content="@">',
        '{"csrfToken":"@+\\\\"}',
    ],
)
def test_csrf_values_go_only_for_others(holder):
    assert page(filled(holder)) == filled(holder)
    assert TOKEN not in page(filled(holder), redactor=FOR_OTHERS)


@pytest.mark.parametrize(
    ("content_type", "kind", "path"),
    [
        ("text/javascript", Kind.SCRIPT, "app"),
        ("text/javascript", Kind.API, "app"),
        ("text/plain", Kind.API, "app.js"),
        ("text/css", Kind.OTHER, "style"),
        ("image/svg+xml", Kind.IMAGE, "logo"),
    ],
)
def test_scripts_sheets_and_media_are_left_alone(content_type, kind, path):
    data = f'var token = "{TOKEN}"'.encode()
    assert redacted_body(REDACTOR, data, content_type, kind, f"{URL}/{path}", knowing(TOKEN)).value == data


def test_a_drawing_that_is_opened_as_a_page_is_a_document():
    drawing = Body(f'<svg><script>var token = "{TOKEN}"</script></svg>'.encode())
    opened = Exchange(Request(f"{URL}.svg"), 0, Kind.DOCUMENT, 200, (("Content-Type", "image/svg+xml"),), drawing)
    assert TOKEN.encode() not in REDACTOR.exchange(opened).value.body.read()


PASSWORD = 'Grüße & "Kü/sse" <7\'€>'


@pytest.mark.parametrize("codec", ["utf-8", "cp1252", "utf-16", "utf-16-be", "utf-32", "utf-32-be", "gb18030"])
@pytest.mark.parametrize(
    "spelled",
    [
        PASSWORD,
        html.escape(PASSWORD),
        html.escape(html.escape(PASSWORD)),
        html.escape(PASSWORD).replace("ü", "&uuml;").replace("ß", "&#223;").replace("€", "&#x20AC;"),
        json.dumps(PASSWORD)[1:-1].replace("/", "\\/").replace("<", "\\u003C"),
        json.dumps(html.escape(PASSWORD))[1:-1].replace("&", "\\u0026"),
        quote_plus(PASSWORD),
        quote(quote(PASSWORD, safe="")),
        quote(PASSWORD, encoding="cp1252"),
    ],
)
def test_a_known_value_is_found_in_any_spelling_and_charset(spelled, codec):
    content_type = f"text/html; charset={codec.replace('-be', 'be')}"
    data = f"<p>é {spelled}!".encode(codec)
    redacted = redacted_body(REDACTOR, data, content_type, Kind.DOCUMENT, URL, knowing(PASSWORD))
    assert redacted.value == "<p>é redacted-password!".encode(codec)


@pytest.mark.parametrize("usual", ["admin", "password1", "administrator", "Sunshine", "12345678", "2026-11-05"])
def test_a_usual_password_makes_no_holes_but_goes_where_it_is_named(usual):
    assert page(f"<p>{usual}</p>", knowing(usual)) == f"<p>{usual}</p>"
    assert page(f'{{"password":"{usual}"}}', knowing(usual)) == '{"password":"redacted-password"}'


def test_values_are_known_on_their_own_site_only():
    known = KnownSecrets()
    assert known.of_site("https://api.shop.co.uk/") is known.of_site("http://www.shop.co.uk:81/")
    for one, other in [("shop.co.uk", "news.co.uk"), ("ann.github.io", "bob.github.io"), ("10.0.0.1", "10.1.0.1")]:
        assert known.of_site(f"https://{one}/") is not known.of_site(f"https://{other}/")


def test_an_application_can_still_read_the_claims_of_a_jwt():
    stand_in = page(JWT)
    _, claims, _ = stand_in.split(".")
    decoded = json.loads(base64.urlsafe_b64decode(claims + "=="))
    assert (decoded["name"], decoded["sid"]) == ("Ann", STAND_INS.of(TOKEN[::-1]))
    assert not any(part in stand_in for part in JWT.split("."))
    assert REDACTOR.url(f"{URL}?jwt={stand_in}").value == REDACTOR.url(f"{URL}?jwt={JWT}").value


def answer(data, *headers, status=200):
    return REDACTOR.exchange(Exchange(Request(URL), 0, Kind.API, status, headers, Body(data))).value


@pytest.mark.parametrize("before", [0, CHUNK_BYTES - 20, CHUNK_BYTES - 32 * 1024 - 20])
def test_a_body_of_any_size_is_redacted_and_its_length_is_true(before):
    data = b"." * before + f'{{"token":"{TOKEN}"}}'.encode() + b"." * 100
    redacted = answer(data, ("Content-Length", str(len(data))), ("Content-MD5", "x"))
    assert redacted.body.read() == data.replace(TOKEN.encode(), STAND_INS.of(TOKEN).encode())
    assert redacted.headers == (("Content-Length", str(redacted.body.size)),)


def test_a_range_and_binary_data_keep_their_length():
    data = f'\0\n{JWT}\x12"token":"{TOKEN}"'.encode()
    for redacted in (
        answer(data, ("Content-Type", "application/grpc-web+proto")),
        answer(data, ("Content-Type", "application/json"), status=206),
    ):
        assert TOKEN.encode() not in redacted.body.read()
        assert redacted.body.size == len(data)


def test_a_policy_still_allows_an_inline_script_by_its_hash():
    def policy(script):
        return f"script-src 'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"

    script = f'start({{token: "{TOKEN}"}})'
    markup = f'<meta http-equiv="Content-Security-Policy" content="{policy(script)}"><script>{script}</script>'
    redacted = answer(markup.encode(), ("Content-Type", "text/html"), ("Content-Security-Policy", policy(script)))
    renewed = policy(script.replace(TOKEN, STAND_INS.of(TOKEN)))
    assert header(redacted.headers, "content-security-policy") == renewed
    assert renewed.encode() in redacted.body.read()


@pytest.mark.parametrize(
    "alphabet",
    [string.hexdigits[:16], string.ascii_letters + string.digits + "-_", string.ascii_uppercase + "234567"],
)
def test_drawn_tokens_look_random(alphabet):
    draw = random.Random(1)
    assert all(is_random("".join(draw.choices(alphabet, k=32))) for _ in range(2000))


PIECES = [*map(filled, HOLDERS), *"\"'<>&?=/\\ \n%.:", TOKEN, "token", "password", "<input ", "&quot;", "%3D", "é"]


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_redacting_again_under_another_key_changes_nothing(markup):
    cleaned = page(markup)
    assert page(cleaned, redactor=Redactor(StandIns(b"another key"))) == cleaned


@pytest.mark.parametrize("start", ["", "a"])
def test_text_is_not_lost_where_a_search_stops_within_a_character(start):
    assert REDACTOR.text(f"<p>Before ?password={start}{'é' * 9000} after").value.endswith(" after")
