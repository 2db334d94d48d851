import json
from dataclasses import replace
from functools import partial
from itertools import count

import pytest

from revoir.archive.archive import Archive
from revoir.archive.removal.forget_plan import plan_forgetting
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.checking import check_rule
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.rules import Rule, RuleFile, RuleSide, Same, archive_file, default_file
from revoir.consistency.watching.alert_text import alert_text, since_json
from revoir.consistency.watching.alerts import Courier
from revoir.consistency.watching.watcher import Watcher
from revoir.home.watching import Handover, change_watch_settings
from revoir.model.moments import now, rfc3339
from revoir.model.retention.forgetting import parse_target
from revoir.protocol.calls import Job
from revoir.upkeep.forgetting import forget
from tests.support.archives import at, everything_stored, record_page
from tests.support.servers.site import Answer, Site

ANN, LAB = "https://ann.test/papers", "https://lab.test/papers"


def listing(*items):
    return "<ul>\n" + "".join(f"<li>{item}</li>\n" for item in items) + "</ul>"


def rule(dependent, referenced, **fields):
    return Rule("papers", RuleSide(str(dependent), "li"), RuleSide(str(referenced), "li"), **fields)


@pytest.fixture
def store(user):
    with Archive.open(user.archive_path) as archive:
        yield archive


def watcher_of(user, store, is_owner=True):
    return partial(Watcher(Job(user, store)).look, Handover(user.name if is_owner else "another", 0, {}))


def settle(look):
    for _ in range(3):
        look()


def events(store):
    return [event for _, event in reversed(RuleHistory(store).unseen(100))]


def test_each_change_is_reported_once_and_in_order(user, store, tmp_path):
    ann, lab, file = tmp_path / "ann.html", tmp_path / "lab.html", RuleFile(tmp_path / "rules.toml")
    ann.write_text(listing("Ferns", "Mosses"))
    lab.write_text(listing("Ferns"))
    file.add(rule("a*.html", "lab.html"))
    history = RuleHistory(store)
    with Site() as hook:
        settings = change_watch_settings(user, watch=[str(file.path)], webhook=hook.url("/hook"))
        settle(watcher_of(user, store))
        settle(restarted := watcher_of(user, store))
        for text in ("<p>Redesigned", listing("Ferns"), listing("Ferns", "Mosses")):
            lab.write_text(text)
            settle(restarted)
        courier = Courier(user, settings, "http://manager.test", False, {})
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
    settle(watcher_of(user, store, is_owner=is_owner))
    assert [event.change for event in events(store)] == [change]
    assert ("Mosses" in lab.read_text()) == ("Mosses" in repr(events(store))) == is_owner


def test_live_pages_are_fetched_when_due_and_not_for_ever(user, store, monkeypatch):
    with Site() as site:
        serial = count()
        site["/ann"], site["/lab"] = listing("Ferns"), lambda _: Answer(f"{listing('Ferns')}{next(serial)}")
        default_file(user).add(rule(site.url("/ann"), site.url("/lab")))
        settle(watcher_of(user, store, is_owner=False))
        assert not site.received
        settle(watcher := watcher_of(user, store))
        assert site.hits("/lab") == 1
        record_page(user, site.url("/ann"), listing("Ferns", "Mosses"))
        settle(watcher)
        assert site.hits("/lab") == 2
        monkeypatch.setattr("revoir.consistency.watching.watcher.now", lambda: at("2100"))
        settle(watcher)
        assert site.hits("/lab") == 3
        monkeypatch.setattr("revoir.consistency.watching.watcher.now", lambda: at("2099"))  # The clock steps back.
        settle(watcher)
        assert site.hits("/lab") == 4


@pytest.mark.parametrize("forgotten", [ANN, "ann.test"])
def test_history_says_since_when_and_can_be_forgotten(user, store, forgotten):
    record_page(user, LAB, listing("Ferns"), "202601")
    record_page(user, ANN, listing("Ferns"), "202602")
    archive_file(user).add(rule(ANN, LAB))
    settle(watcher := watcher_of(user, store))
    record_page(user, ANN, listing("Ferns", "Liverworts"), "202603")
    record_page(user, LAB, listing("Ferns", "Pines"), "202604")
    settle(watcher)
    [event] = events(store)
    assert (event.since.time, event.since.page, event.since.before, event.since.after) == (at("202603"), ANN, 2, 3)
    forget(user, store, plan_forgetting(store, parse_target(forgotten, None, store.secrets)))
    settle(watcher)
    settle(watcher_of(user, store))
    assert [each for each in (b"Liverworts", b"ann.test") if each in everything_stored(user)] == []


def test_the_first_item_of_an_optional_page_is_dated(user, revoir):
    record_page(user, LAB, listing("Ferns"), "202601")
    record_page(user, ANN, "<p>I am new here.", "202602")
    record_page(user, ANN, listing("Mosses"), "202603")
    default_file(user).add(Rule("papers", RuleSide(ANN, f'li | optional("{ANN}")'), RuleSide(LAB, "li")))
    [report] = json.loads(revoir("rules", "check", "--at", "2026", "--json", expect=1).stdout)
    assert (report["since"]["before"] or "").endswith("/visits/2")


def test_the_commands_say_since_when_and_keep_settings(user, revoir):
    for month, (url, *items) in enumerate([(ANN, "Ferns"), (LAB, "Ferns"), (LAB, "Pines")], 1):
        record_page(user, url, listing(*items), f"20260{month}")
    default_file(user).add(rule(ANN, LAB))
    [report] = json.loads(revoir("rules", "check", "--at", "2026", "--json", expect=1).stdout)
    assert (report["since"]["page"], report["since"]["before"][-9:]) == (LAB, "/visits/2")
    default_file(user).remove("papers")  # Or the watching would fetch its pages.
    with Site() as hook:
        hook["/"] = "ok"
        assert b"every: 5m" in revoir("rules", "watch", "--every", "5m", "--webhook", hook.url("/"), "--test").stdout
    sent = json.loads(hook.received[0].body)
    assert (sent["rule"], sent["event"]) == ("Test alert", "test")


PHONE, OLD_PHONE = "Ann Quill, tel. 555 0142", "Ann Quill, tel. 555 0199"


@pytest.fixture
def edit(user, store, tmp_path):
    """Gives the two files of a watched rule these items, and returns the events that follow."""
    ann, lab, watcher = tmp_path / "ann.html", tmp_path / "lab.html", watcher_of(user, store)

    def run(dependent=None, referenced=None):
        known = len(events(store))
        for path, items in ((ann, dependent), (lab, referenced)):
            if items:
                path.write_text(listing(*items))
        settle(watcher)
        return events(store)[known:]

    default_file(user).add(rule(ann, lab))
    assert run(["Ferns", OLD_PHONE], ["Ferns", OLD_PHONE]) == []
    return run


def test_one_alert_names_all_new_faults_and_the_next_what_is_left(edit):
    began = now()
    [violated] = edit(["Ferns", "Mosses", PHONE])
    text = alert_text(violated, "http://manager.test")
    assert text.startswith("papers: 1 item missing, 1 item differing")
    assert all(part in text for part in ("- Mosses", "0142]]", "0199]]", "some time between"))
    assert violated.since.held < began < violated.since.time
    [repaired] = edit(referenced=["Ferns", "Mosses", OLD_PHONE])
    assert (repaired.change, [fault.text for fault in repaired.faults]) == ("repaired", ["Mosses"])
    assert [(fault.text, fault.other, fault.since) for fault in repaired.left] == [(PHONE, OLD_PHONE, violated.since)]
    assert "0142]]" in alert_text(repaired, "").partition("Still to mend:")[2]


def test_what_the_user_excuses_is_not_repaired(edit, user):
    edit(["Ferns", "Mosses", PHONE])
    default_file(user).accept("papers", "Mosses")
    assert edit() == []
    default_file(user).declare_same("papers", Same(PHONE, OLD_PHONE))
    assert edit() == []
    assert [event.remaining for event in edit(["Ferns", "Mosses", "Pines", PHONE])] == [1]


def test_excusing_what_could_not_be_fixed_repairs_nothing(edit, user, tmp_path):
    (tmp_path / "lab.html").chmod(0o444)
    [kept] = default_file(user).read()
    default_file(user).edit(kept, replace(kept, fix=True))
    assert [(event.change, len(event.faults)) for event in edit(["Ferns", "Mosses"])] == [("broken", 2)]
    default_file(user).accept("papers", "Mosses")
    assert edit() == []


def test_files_are_checked_though_the_archive_is_damaged(user, revoir, tmp_path):
    (tmp_path / "a.html").write_text(listing("Ferns"))
    user.archive_path.write_text("no archive" * 500)
    revoir("rules", "add", tmp_path / "a.html", "li", tmp_path / "a.html", "li")
    assert b"not dated" in revoir("rules", "check").stderr


def test_a_reworded_item_is_the_same_fault(edit):
    [violated] = edit(["Ferns", "Mosess of Wales, 2019"])
    assert edit(["Ferns", "Mosses of Wales, 2019"]) == []
    [again] = edit(["Ferns", "Mosses of Wales, 2020"])
    assert (again.change, again.since) == ("violated", violated.since)
    assert [event.change for event in edit(["Ferns", "Mosses of Old Wales, 2020"])] == ["violated"]
    edit(["Ferns", "Mosses of Wales, 2020"])
    changes = edit(["Mosses of Wales, 2020", "Mosses of Yale, 2020"], ["Ferns", "Mosses of Wales, 2020"])
    assert [event.change for event in changes] == ["repaired", "violated"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Mosses of Wales, Part I", "Mosses of Wales, Part II"),
        ("Mosses of Wales, Part XVIII", "Mosses of Wales, Part XXVIII"),
        ("Ann Leeson", "Ian Leeson"),
        ("Mosses with spores", "Mosses without spores"),
        ("日本の苔の研究上巻", "日本の苔の研究下巻"),
    ],
)
def test_another_item_that_is_spelled_much_alike_is_news(edit, old, new):
    edit(["Ferns", old])
    assert [fault.text for event in edit(["Ferns", new]) if event.change == "violated" for fault in event.faults] == [
        new
    ]


def test_a_fault_that_an_edited_wrapper_no_longer_sees_is_not_repaired(edit, user):
    edit(["Ferns", "Mosses", "Lichens"])
    [old] = default_file(user).read()
    default_file(user).edit(old, replace(old, dependent=RuleSide(old.dependent.page, "li:not(:last-child)")))
    assert edit() == []
    [repaired] = edit(referenced=["Ferns", "Mosses"])
    assert (repaired.change, [fault.text for fault in repaired.faults]) == ("repaired", ["Mosses"])


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_rule_that_is_added_again_alerts_again(edit, user, store, revoir, by_hand):
    [first] = edit(["Ferns", "Mosses"])
    file = default_file(user)
    [kept] = file.read()
    if by_hand:
        file.remove("papers")
        edit()
        file.add(kept)
    else:
        revoir("rules", "remove", "papers", "--yes")
        revoir("rules", "add", kept.dependent.page, "li", kept.referenced.page, "li", "--name", "papers")
    edit()
    [again] = events(store)
    assert (again.change, again.time > first.time) == ("violated", True)


def test_the_command_dates_files_by_the_last_check_and_swallows_no_alert(edit, revoir, tmp_path):
    began = now()
    revoir("rules", "check")
    (tmp_path / "ann.html").write_text(listing("Ferns", "Mosses"))
    [report] = json.loads(revoir("rules", "check", "--json", expect=1).stdout)
    [event] = edit()
    assert began < event.since.held < event.since.time
    assert report["since"] == since_json(event.since, "")


def test_an_item_that_goes_again_after_a_fix_is_dated_anew(edit, revoir, tmp_path):
    edit(["Ferns", "Mosses"])
    before_fix = rfc3339(now())
    revoir("rules", "fix", "--apply")
    (tmp_path / "lab.html").write_text(listing("Ferns"))
    assert json.loads(revoir("rules", "check", "--json", expect=1).stdout)[0]["since"]["held"] >= before_fix


def test_a_broken_check_is_not_one_that_held(edit, tmp_path):
    began = now()
    (tmp_path / "lab.html").unlink()
    edit(["Ferns", "Mosses"])
    assert edit(referenced=["Ferns"])[-1].since.held < began


def test_archive_only_rules_are_listed_checked_and_removed(user, revoir):
    record_page(user, ANN, listing("Ferns"))
    record_page(user, LAB, listing("Ferns"))
    archive_file(user).add(rule(ANN, LAB))
    [listed] = json.loads(revoir("rules", "list", "--json").stdout)
    assert (listed["name"], listed["archive_only"]) == ("papers", True)
    assert b"papers: holds" in revoir("rules", "check", "papers").stdout
    revoir("rules", "remove", "papers", "--yes")
    assert archive_file(user).read() == []


WALL = "<title>Sign in</title><ul><li>Ferns</ul><form><input name=user><input type=password></form>"
TO_WALL = Answer(status=302, headers={"Location": "/login"})


@pytest.mark.parametrize(
    ("path", "answer", "page"),
    [
        ("/people/ann", WALL, "/people/ann"),
        ("/people/ann", WALL, "/people/*"),
        ("/people/ann", TO_WALL, "/people/*"),
        ("/people/", WALL, "/people/a*"),
    ],
)
def test_a_sign_in_wall_breaks_a_live_rule(user, path, answer, page):
    with Site() as site, PageLoader(user) as pages:
        site["/lab"] = site["/people/ann"] = site["/people/bob"] = listing("Ferns")
        site["/people/"], site["/login"] = listing("Ferns") + "<a href=ann></a><a href=bob></a>", WALL
        site[path] = answer
        [problem] = check_rule(rule(site.url(page), site.url("/lab")), pages).problems
    assert problem == f"cannot load {site.url(path)}: the site shows a sign-in form in its place."


def test_a_site_that_is_down_is_named_in_plain_words(user):
    with Site() as site:
        url = site.url("/lab")
    with PageLoader(user) as pages:
        assert check_rule(rule(url, url), pages).problems == [f"cannot load {url}: the connection was refused."]
