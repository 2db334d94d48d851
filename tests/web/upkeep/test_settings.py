from dataclasses import fields
from urllib.parse import urlencode

import pytest

from revoir.home.settings import Settings
from revoir.web.upkeep.settings import fields_of


def opened_form(user):
    """As a browser would send it, untouched."""
    shown = {field.name: field.text.replace("\n", "\r\n") for field in fields_of(user.settings())}
    was = {f"was.{name}": text for name, text in shown.items()}
    return was | {name: text for name, text in shown.items() if text != "false"}


def test_every_setting_that_a_user_chooses_is_shown():
    assert [each.name for each in fields(Settings) if not each.metadata] == ["introduced"]


def test_lines_are_read_as_people_type_them(user, client):
    user.change_settings(media_limits={"odd.test": "1234567"})
    form = opened_form(user)
    form["excluded"] = "\r\n https://WWW.Bank.test/ \r\n\r\nb.test, c.test"
    form["media_limits"] += "\r\n\r\ntv.test = 1.5 GB\r\nradio.test\t2MiB"
    assert client.post("/settings", urlencode(form)).status == 303
    assert user.settings().excluded == ("bank.test", "b.test", "c.test")
    assert user.settings().media_limits == {"odd.test": 1234567, "tv.test": 1_500_000_000, "radio.test": 2 << 20}


def test_the_form_excludes_a_path_or_a_port_and_refuses_stray_words(user, client):
    assert client.post("/settings", urlencode(opened_form(user) | {"excluded": "my bank"})).status == 400
    client.post("/settings", urlencode(opened_form(user) | {"excluded": "a.test/r/secret\r\nlocalhost:8080"}))
    assert user.settings().excluded == ("a.test/r/secret", "localhost:8080")
    assert user.settings().excludes("https://lastpass.com/")


def test_a_form_left_open_undoes_nothing(user, client):
    form = opened_form(user)
    user.change_settings(paused=True, excluded=["bank.test"])
    assert client.post("/settings", urlencode(form | {"clock": "published"})).status == 303
    refused = client.post("/settings", urlencode(form | {"excluded": "other.test"}))
    assert (refused.status, "changed elsewhere" in refused.text) == (400, True)
    assert user.settings() == Settings(paused=True, excluded=("bank.test",), clock="published")


@pytest.mark.parametrize("bad", [{"media_limits": "a.test"}, {"media_limits": "a.test lots"}, {"clock": "<b>"}])
def test_one_bad_value_saves_nothing(user, client, bad):
    reply = client.post("/settings", urlencode(opened_form(user) | {"paused": "true"} | bad))
    assert (reply.status, "Nothing was saved" in reply.text, "<b>" in reply.text) == (400, True, False)
    assert user.settings() == Settings()
