import json
from itertools import count

import pytest

from revoir.archive.archive import Archive
from revoir.archive.forget_plan import plan_forgetting
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.alerts import Courier
from revoir.consistency.rules import Rule, RuleFile, Side, default_file
from revoir.consistency.watch_settings import change_watch_settings
from revoir.consistency.watched import archive_file
from revoir.consistency.watching import Watcher
from revoir.model.forgetting import parse_target
from revoir.record.forgetting import forget
from tests.support.archives import at, everything_stored, record_page
from tests.support.site import Answer, Site

ANN, LAB = "https://ann.test/papers", "https://lab.test/papers"


def listing(*items):
    return "<ul>\n" + "".join(f"<li>{item}</li>\n" for item in items) + "</ul>"


def rule(dependent, referenced, **fields):
    return Rule("papers", Side(str(dependent), "li"), Side(str(referenced), "li"), **fields)


@pytest.fixture
def store(user):
    with Archive.open(user.archive_path) as archive:
        yield archive


def settle(watcher):
    for _ in range(3):
        watcher.look()


def events(store):
    return [event for _, event in reversed(RuleHistory(store.database).unseen(100))]


def test_each_change_is_reported_once_and_in_order(user, store, tmp_path):
    ann, lab, file = tmp_path / "ann.html", tmp_path / "lab.html", RuleFile(tmp_path / "rules.toml")
    ann.write_text(listing("Ferns", "Mosses"))
    lab.write_text(listing("Ferns"))
    file.add(rule("a*.html", "lab.html"))
    history = RuleHistory(store.database)
    with Site() as hook:
        settings = change_watch_settings(user, watch=[str(file.path)], webhook=hook.url("/hook"))
        settle(Watcher(user, store, is_owner=True))
        settle(restarted := Watcher(user, store, is_owner=True))
        for text in ("<p>Redesigned", listing("Ferns"), listing("Ferns", "Mosses")):
            lab.write_text(text)
            settle(restarted)
        courier = Courier(user, settings, "http://manager.test", is_confined=False)
        assert (courier.deliver_due(history), [each.error for each in history.next_alerts()]) == (
            True,
            ["the webhook answered HTTP 404."],
        )
        hook["/hook"] = "ok"
        history.retry_now()
        while courier.deliver_due(history):
            pass
    sent = [json.loads(each.body) for each in hook.received[1:]]
    assert [(each["event"], each["remaining"]) for each in sent] == [
        ("violated", 1),
        ("broken", 2),
        ("repaired", 1),
        ("repaired", 0),
    ]
    assert sent[0]["faults"] == [{"page": "ann.html", "text": "Mosses", "broken": False}]


@pytest.mark.parametrize(("is_owner", "change"), [(True, "fixed"), (False, "broken")])
def test_only_the_owners_rules_touch_files(user, store, tmp_path, is_owner, change):
    ann, lab = tmp_path / "ann.html", tmp_path / "lab.html"
    ann.write_text(listing("Ferns", "Mosses"))
    lab.write_text(listing("Ferns"))
    default_file(user).add(rule(ann, lab, fix=True))
    settle(Watcher(user, store, is_owner=is_owner))
    assert [event.change for event in events(store)] == [change]
    assert ("Mosses" in lab.read_text()) == ("Mosses" in repr(events(store))) == is_owner


def test_live_pages_are_fetched_when_due_and_not_for_ever(user, store, monkeypatch):
    with Site() as site:
        serial = count()
        site["/ann"], site["/lab"] = listing("Ferns"), lambda _: Answer(f"{listing('Ferns')}{next(serial)}")
        default_file(user).add(rule(site.url("/ann"), site.url("/lab")))
        settle(Watcher(user, store, is_owner=False))
        assert not site.received
        settle(watcher := Watcher(user, store, is_owner=True))
        assert site.hits("/lab") == 1
        record_page(user, site.url("/ann"), listing("Ferns", "Mosses"))
        settle(watcher)
        assert site.hits("/lab") == 2
        monkeypatch.setattr("revoir.consistency.watching.now", lambda: at("2100"))
        settle(watcher)
        assert site.hits("/lab") == 3
        monkeypatch.setattr("revoir.consistency.watching.now", lambda: at("2099"))  # The clock steps back.
        settle(watcher)
        assert site.hits("/lab") == 4


@pytest.mark.parametrize("forgotten", [ANN, "ann.test"])
def test_history_says_since_when_and_can_be_forgotten(user, store, forgotten):
    record_page(user, LAB, listing("Ferns"), "202601")
    record_page(user, ANN, listing("Ferns"), "202602")
    archive_file(user).add(rule(ANN, LAB))
    settle(watcher := Watcher(user, store, is_owner=True))
    record_page(user, ANN, listing("Ferns", "Liverworts"), "202603")
    record_page(user, LAB, listing("Ferns", "Pines"), "202604")
    settle(watcher)
    [event] = events(store)
    assert (event.since.time, event.since.page, event.since.before, event.since.after) == (at("202603"), ANN, 2, 3)
    forget(user, store, plan_forgetting(store, parse_target(forgotten, None, store.secrets)))
    settle(watcher)
    settle(Watcher(user, store, is_owner=True))
    assert [each for each in (b"Liverworts", b"ann.test") if each in everything_stored(user)] == []


def test_the_commands_say_since_when_and_keep_settings(user, revoir):
    for month, (url, *items) in enumerate([(ANN, "Ferns"), (LAB, "Ferns"), (LAB, "Pines")], 1):
        record_page(user, url, listing(*items), f"20260{month}")
    default_file(user).add(rule(ANN, LAB))
    [report] = json.loads(revoir("rules", "check", "--at", "2026", "--json", expect=1).stdout)
    assert (report["since"]["page"], report["since"]["before"][-9:]) == (LAB, "/visits/2")
    with Site() as hook:
        hook["/"] = "ok"
        assert b"every: 5m" in revoir("rules", "watch", "--every", "5m", "--webhook", hook.url("/"), "--test").stdout
    sent = json.loads(hook.received[0].body)
    assert (sent["rule"], sent["event"]) == ("Test alert", "test")
