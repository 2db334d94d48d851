"""Secrets that are known by where they stand: recovery codes in a list, and cells under a heading."""

import json
import random
import string

import pytest

from revoir.model.http.body import CHUNK_BYTES
from revoir.model.redaction.redactor import ContentSearch, Redactor, SlidingRedactor
from revoir.model.redaction.stand_ins import StandIns
from revoir.model.values import Kind
from tests.support.redacting import redacted_body

STAND_INS = StandIns(b"key")
REDACTOR = Redactor(STAND_INS)
GONE = "redacted-password"
KEY = "wJa7rXUt9FEMI/K7MD3NG/bPx4fiCYq2Zr8LmKEY"


def cleaned(text, path="file", content_type="text/plain", codec="utf-8"):
    return redacted_body(REDACTOR, text.encode(codec), content_type, Kind.OTHER, f"https://a.test/{path}").value.decode(
        codec
    )


HEX, BASE_36 = "0123456789abcdef", string.digits + string.ascii_lowercase
SHAPES = [
    ("xxxxx-xxxxx", HEX),
    ("xxxx xxxx", string.digits),
    ("xxxxxxxx", string.digits),
    ("xxxxxxxx", BASE_36),
    ("xxxx-xxxx-xxxx", BASE_36.upper()),
    ("xxxx xxxx xxxx", BASE_36),
    ("xxxx\xa0xxxx", string.digits),
    ("x" * 16, HEX),
]
LISTS = [
    lambda codes: (
        "<h2>Recovery codes</h2><p>Keep them in a safe place.</p><ul>"
        + "".join(f'<li class="code"><code>{code}</code></li>' for code in codes)
        + "</ul><button>Download</button>"
    ),
    lambda codes: "Your backup verification codes\r\n\r\n" + "".join(f"{n}. {c}\r\n" for n, c in enumerate(codes, 1)),
    lambda codes: "<p>Recovery codes help. " * 50 + "".join(f'<li class="recovery-code">{c}</li>' for c in codes),
    lambda codes: "<h2>2FA codes</h2>" + "".join(f"<p><b>{code}</b><i>Not used</i></p>" for code in codes),
    lambda codes: json.dumps({"backup_codes": codes, "userId": "12345678"}),
    lambda codes: json.dumps({"recoveryCodes": [{"code": code, "consumed": False} for code in codes]}),
    lambda codes: json.dumps({"html": "<b>Scratch codes</b><pre>" + "\n".join(codes) + "</pre>"}),
    lambda codes: "<label>Backup codes</label>" + "".join(f'<input readonly value="{c}" class="a">' for c in codes),
]


def drawn(shape, alphabet, seed):
    draw = random.Random(seed)
    return ["".join(draw.choice(alphabet) if one == "x" else one for one in shape) for _ in range(10)]


@pytest.mark.parametrize(("shape", "alphabet"), SHAPES)
@pytest.mark.parametrize("listed", LISTS)
def test_recovery_codes_go_and_nothing_else(listed, shape, alphabet):
    for seed in range(20):
        assert cleaned(listed(drawn(shape, alphabet, seed))) == listed([GONE] * 10)
    assert cleaned(listed([GONE] * 10)) == listed([GONE] * 10)


def test_an_address_may_name_the_codes_and_a_key_may_hold_the_last_one():
    codes = "\n".join(drawn(*SHAPES[0], 1))
    assert cleaned(codes) == codes
    assert cleaned(codes, "site-recovery-codes.txt") == "\n".join([GONE] * 10)
    assert cleaned('{"backup_codes":["4829 1057"]}') == f'{{"backup_codes":["{GONE}"]}}'


@pytest.mark.parametrize(
    "text",
    [
        "<h1>Backup codes</h1><ul><li>Overview<li>Security<li>Settings<li>Accounts<li>Download</ul>",
        "<h1>Recovery codes</h1><li>sign-out<li>user-api<li>read-me1<li>next-one<li>help-faq",
        "Backup codes were offered in 2019-2020, 2020-2021, 2021-2022, 2022-2023.",
        "Add recovery codes a1b2c3d\nFix typo e4f5a6b\nBump version 7c8d9e0\nTidy 1f2a3b4\nMerge 5c6d7e8",
        "Recovery code: 0x8007000D. Backup codes: 10 remaining. Backup codes: enabled",
        "Backup codes, see #104233 #104871 #105902 #107345",
        '{"backup_codes":null,"orders":[48291057,59302168,60413279,71524380]}',
        "token,price\nETH,3021.5\n0x1f9840a85d5aF5bf1D1762F925BDADdC4201F984,7\n",
        "user,password_enabled,password_last_used,has password\nann,true,2026-11-02T14:05:00+00:00,maybe\n",
        "Enter username, password\nThen sign in, and carry on\n",
        "<p>The format is<pre>user,password\n</pre>\n<p>One line each, no more",
        "student,pass\nann,merit\nbob,fail\n",
        "If you are stuck, reset your password\nThen sign in, and carry on\n",
        "<table><tr><th>Token<th>Hash<tr><td>ETH<td>9f2c4e7a1b8d3f605c9e2a7b4d1f8c36</table>",
    ],
)
def test_other_lists_and_tables_stay(text):
    assert cleaned(text) == text


TABLES = [
    "\ufeffUser name,Password,Access key ID,Secret access key,Link\r\nann,{0},A1,{1},https://a.test/\r\n",
    'name,note,password,login_totp\n"a, b","two\n""lines""","{0}",{1}\n\nc,,{0},\nd,,,',
    "sep=;\nURL;PASSWORD;api_key\nhttps://a.test/;{0};{1}",
    "# Exported today, by Ann\nuser\tpassword\ttoken\nann\t{0}\t{1}\n",
]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("content_type", ["text/csv", "application/octet-stream"])
def test_a_column_that_names_a_credential_loses_its_cells(table, codec, content_type):
    expected = table.format(GONE, STAND_INS.of(KEY))
    assert cleaned(table.format("sunshine", KEY), "file", content_type, codec) == expected
    assert cleaned(expected, "file", content_type, codec) == expected


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("size", [1, 7, 50])
def test_a_table_may_come_in_pieces(table, size):
    data, window = table.format("sunshine", KEY).encode(), SlidingRedactor(REDACTOR, ContentSearch())
    pieces = [window.feed(data[start : start + size], 0) for start in range(0, len(data), size)]
    assert b"".join([*pieces, window.feed(b"", 0, may_go_on=False)]).decode() == table.format(GONE, STAND_INS.of(KEY))


def test_a_table_may_be_of_any_size():
    table = "note,password\n" + ("." * 1000 + ",{0}\n") * (CHUNK_BYTES // 1000)
    assert cleaned(table.format("sunshine")) == table.format(GONE)


@pytest.mark.parametrize(
    "markup",
    [
        "<html><body><pre>user,password,token\nann,{0},{1}</pre></body></html>",
        "<table><thead><tr><th>Password</th><th>API key</th><th>Made</th></tr></thead>"
        "<tr><td>{0}</td><td><code>{1}</code></td><td>today</td></tr></table>",
    ],
)
def test_a_table_on_the_screen(markup):
    assert REDACTOR.text(markup.format("Tr0ub4dor!3", KEY)).value == markup.format(GONE, STAND_INS.of(KEY))


def test_bytes_that_only_begin_like_utf_32_come_back():
    data = b"\xff\xfe\0\0" + bytes(range(256))
    assert redacted_body(REDACTOR, data, "text/plain", Kind.API, "https://a.test/").value == data


@pytest.mark.parametrize(
    "heading",
    [
        *("Codes de récupération", "Codes de r&eacute;cup&eacute;ration", "Vos codes de secours"),
        *("Wiederherstellungscodes", "Notfall-Codes", "Códigos de recuperación", "Códigos de respaldo"),
        *("リカバリーコード", "バックアップ コード"),
    ],
)
def test_recovery_codes_are_known_in_other_languages(heading):
    def listed(codes):
        return f"<h2>{heading}</h2><ul>" + "".join(f"<li>{code}</li>" for code in codes)

    assert cleaned(listed(drawn(*SHAPES[0], 1))) == listed([GONE] * 10)


@pytest.mark.parametrize("shaped", [lambda codes: codes, lambda codes: [{"code": code} for code in codes]])
@pytest.mark.parametrize("indent", [None, 2])
def test_json_stays_valid_when_its_recovery_codes_are_numbers(shaped, indent):
    sent = json.dumps({"backup_codes": shaped([48291057, 91827364, 57102938, 30495867])}, indent=indent)
    expected = {"backup_codes": shaped([GONE] * 4)}
    assert json.loads(cleaned(sent)) == expected
    assert json.loads(json.loads(cleaned(json.dumps({"data": sent})))["data"]) == expected


@pytest.mark.parametrize(
    ("holder", "secret"),
    [
        ("<pre>curl -X POST -u ann:%s https://a.test/</pre>", "hunter2x"),
        ("curl https://a.test/ \\\n  --user 'ann:%s'", "Tr0ub4dor-3"),
        ("curl -u %s: https://a.test/", "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6R"),
        ('<button data-clipboard-text="%s" aria-label="Copy API key">', "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6R"),
        ('<h3>Your token</h3><p>••••<button class="copy" data-clipboard-text="%s">', "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6R"),
        ("https://a.test/auth/link/%s", "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6R"),
        ('{"login": {"uris": [{"uri": "https://b.test"}], "username": "ann", "password": "%s"}}', "sunshine"),
        ('[{"password": "%s", "email": "ann@ferns.org"}]', "sunshine"),
    ],
)
def test_what_stands_around_a_value_may_show_it_to_be_a_secret(holder, secret):
    before, after = holder.split("%s")
    result = cleaned(holder % secret)
    assert secret not in result and result.startswith(before + "redacted-") and result.endswith(after)
    assert cleaned(result) == result
