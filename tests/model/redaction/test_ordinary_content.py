"""What only looks like a secret comes back byte for byte."""

import json

import pytest

from revoir.model.body import Body
from revoir.model.redaction.redactor import Redactor
from revoir.model.redaction.stand_ins import StandIns
from revoir.model.values import Exchange, Kind, Request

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
