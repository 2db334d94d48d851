import json
import os
from dataclasses import replace

import pytest
import trustme

from revoir.archive.rule_history import RuleHistory, RuleState
from revoir.consistency.watching.alerts import Courier, DeliveryError
from revoir.home.watching import EMAIL, WEBHOOK, WatchSettings
from revoir.model.errors import BadInputError
from revoir.model.moments import now
from revoir.model.rule_events import Change, Event, Fault, Since
from tests.support.command import Revoir
from tests.support.servers.mailbox import mailbox
from tests.support.servers.site import Answer, Site

HOSTILE = "論文\r\nBcc: b@b.test\u2028=?utf-8?q?=0D=0ACc:_c@b.test?=\r\n.\r\n"
EVENT = Event(HOSTILE, Change.VIOLATED, 1_800_000_000_000_000, (Fault("a.html", HOSTILE),))


def courier(user, is_confined=False, **settings):
    return Courier(user, WatchSettings(**settings), "http://manager.test", is_confined, os.environ)


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_mail_needs_a_good_certificate_and_text_adds_no_header(user, scheme, tmp_path, monkeypatch):
    ca = trustme.CA()
    monkeypatch.setenv("REVOIR_SMTP_PASSWORD", "secret")
    with mailbox(scheme, ca) as box:
        sender = courier(user, email="me@a.test", smtp=box.url, login="me")
        with pytest.raises(DeliveryError, match="certificate"):
            sender.send(EMAIL, EVENT)
        assert not box.passwords
        ca.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        sender.send(EMAIL, EVENT)
    [message] = box.messages
    assert (box.passwords, message["Bcc"], message["Cc"]) == (["secret"], None, None)
    assert message["Subject"].endswith("1 item missing")
    assert "- 論文 Bcc" in message.get_content()


def test_a_password_never_goes_without_tls(user, monkeypatch):
    monkeypatch.setenv("REVOIR_SMTP_PASSWORD", "secret")
    with mailbox() as box:
        with pytest.raises(DeliveryError, match="STARTTLS"):
            courier(user, email="me@a.test", smtp=box.url, login="me").send(EMAIL, EVENT)
        courier(user, email="me@a.test", smtp=box.url).send(EMAIL, EVENT)
    assert (box.passwords, len(box.messages)) == ([], 1)


@pytest.fixture
def secure_box(tmp_path, monkeypatch):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with mailbox("smtps", ca) as box:
        yield box


def test_a_password_need_not_be_ascii(user, secure_box, monkeypatch):
    monkeypatch.setenv("REVOIR_SMTP_PASSWORD", "pässword")
    courier(user, email="me@a.test", smtp=secure_box.url, login="me").send(EMAIL, EVENT)
    assert (secure_box.passwords, len(secure_box.messages)) == (["pässword"], 1)


@pytest.mark.parametrize("password", ["secret", "pässword"])
@pytest.mark.parametrize("verb", [b"AUTH", b"MAIL", b"RCPT"])
def test_a_refusal_is_told_in_the_servers_words(user, secure_box, monkeypatch, verb, password):
    monkeypatch.setenv("REVOIR_SMTP_PASSWORD", password)
    secure_box.replies[verb] = b"535-Not you.\r\n535 Sorry."
    with pytest.raises(DeliveryError, match=r"^the SMTP server answered 535 Not you\. Sorry\.$"):
        courier(user, email="me@a.test", smtp=secure_box.url, login="me").send(EMAIL, EVENT)


def test_a_missing_password_names_both_places(user, secure_box):
    revoir = Revoir(user.home, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring", REVOIR_SMTP_PASSWORD="")
    settings = ("--email", "me@a.test", "--smtp", secure_box.url, "--login", "me")
    assert b"--password`, or set REVOIR_SMTP_PASSWORD" in revoir("rules", "watch", *settings, "--test", expect=2).stderr


def test_a_test_alert_claims_no_repair(user):
    with mailbox() as box:
        courier(user, email="me@a.test", smtp=box.url).send_test()
    [message] = box.messages
    assert message["Subject"] == "[Revoir] Test alert: alerts arrive here"
    assert message.get_content().splitlines() == ["Test alert: alerts arrive here", "", "http://manager.test/rules"]


def test_other_users_alerts_do_not_reach_this_machine(user):
    with Site() as hook, mailbox() as box:
        sender = courier(user, True, webhook=hook.url("/"), email="me@a.test", smtp=box.url)
        by_name = replace(sender, settings=WatchSettings(webhook=hook.url("/").replace("127.0.0.1", "localhost")))
        for each, channel in ((sender, WEBHOOK), (sender, EMAIL), (by_name, WEBHOOK)):
            with pytest.raises(DeliveryError, match="only whoever started"):
                each.send(channel, EVENT)
    assert hook.received == box.messages == []


@pytest.mark.parametrize(
    "settings",
    [
        {"smtp": "smtps://me:secret@a.test"},
        {"smtp": "smtp://a.test", "email": "a@a.test\nBcc: b@b.test"},
        {"email": "a@a.test"},
        {"webhook": "file:///hook"},
        {"webhook": "http://a.test:x/"},
        {"every": "0"},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(BadInputError):
        WatchSettings(**settings)


def test_a_postponed_alert_is_not_stranded_when_the_clock_steps_back(user, archive):
    history = RuleHistory(archive)
    history.save("rule", RuleState(now(), [], []), [EVENT], [WEBHOOK])
    [alert] = history.next_alerts()
    for seconds, is_due in ((50, False), (10**7, True)):
        history.postpone(alert, now() + seconds * 1_000_000, "refused")
        assert courier(user).deliver_due(history) == is_due


def discord(request):
    text = json.loads(request.body).get("content", "")
    return Answer(status=204 if 0 < len(text.encode("utf-16-le")) <= 2 * 2000 else 400)


def slack(request):
    return Answer("ok", status=200 if json.loads(request.body).get("text") else 400)


@pytest.mark.parametrize(("service", "field"), [(discord, "content"), (slack, "text")])
def test_chat_services_take_a_long_alert_and_mention_nobody(user, service, field):
    faults = tuple(Fault("a.html", f"<!channel> @everyone {n} " + "𠮷" * 400) for n in range(150))
    with Site() as hook:
        hook["/"] = service
        courier(user, webhook=hook.url("/")).send(WEBHOOK, Event("r", Change.VIOLATED, 1, faults, since=Since(1, "")))
    sent = json.loads(hook.received[0].body)
    assert sent[field].startswith("r: 150 items missing")
    assert sent[field].endswith("or earlier.\nhttp://manager.test/rules")
    assert ("<" in sent["text"], sent["allowed_mentions"], len(sent["faults"])) == (False, {"parse": []}, 150)


@pytest.mark.parametrize(("status", "is_given_up"), [(400, True), (429, False), (503, False)])
def test_a_lasting_refusal_is_given_up_on_and_holds_up_nothing(user, archive, revoir, status, is_given_up):
    history = RuleHistory(archive)
    history.save("rule", RuleState(now(), [], []), [EVENT, replace(EVENT, change=Change.REPAIRED)], [WEBHOOK])
    with Site() as hook:
        hook["/"] = lambda request: Answer(status=status if json.loads(request.body)["event"] == "violated" else 200)
        for _ in range(4):
            archive.database.run("UPDATE alert_queue SET due = 0 WHERE due > 0")
            courier(user, webhook=hook.url("/")).deliver_due(history)
    assert json.loads(hook.received[-1].body)["event"] == ("repaired" if is_given_up else "violated")
    assert [alert.is_given_up for alert in history.failed_alerts()] == [is_given_up]
    if is_given_up:
        assert b"given up on: the webhook answered HTTP 400" in revoir("rules", "watch").stderr
        history.retry_now()  # The repair has made it untrue.
        assert history.next_alerts() == []


def test_history_of_the_first_release_is_read(archive):
    fault = {"page": "a", "text": "b", "is_broken": False}
    event = {"rule": "r", "change": "violated", "time": 1, "faults": [fault], "referenced": "", "remaining": 1}
    event["since"] = {"time": 1, "page": "a", "before": None, "after": 2}
    archive.database.run("INSERT INTO rule_states VALUES ('r', 1, '[]', ?)", (json.dumps([fault]),))
    archive.database.run("INSERT INTO rule_events (rule, time, event) VALUES ('r', 1, ?)", (json.dumps(event),))
    history = RuleHistory(archive)
    assert (history.state("r").faults, history.events("r", 1)[0].since) == ([Fault("a", "b")], Since(1, "a", None, 2))
