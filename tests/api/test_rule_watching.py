"""The service watches rules with what was handed over, whoever started it."""

import json
from base64 import b64encode

import pytest
import trustme

from revoir.api.library import Library
from revoir.archive.rule_history import RuleHistory
from revoir.home.error_log import ErrorLog
from revoir.home.user import User
from revoir.home.watching import handover_for
from revoir.protocol.control import stop_service, user_status
from revoir.web.server import Manager
from tests.support.archives import bytes_under
from tests.support.command import Revoir, wait_for
from tests.support.servers.mailbox import mailbox
from tests.support.servers.manager import Client
from tests.support.servers.site import Site


@pytest.fixture
def library(user):
    with Library(user) as opened:
        yield opened
    stop_service(user.home)


@pytest.fixture
def site():
    with Site() as site:
        site["/mine"], site["/all"] = "<li>Ferns<li>Mosses", "<li>Ferns"
        yield site


@pytest.fixture
def proxy(site, library):
    """It answers for the site, so a request that the site itself gets has gone round it."""
    library.add_rule((site.url("/mine"), "li"), (site.url("/all"), "li"))
    with Site() as proxy:
        proxy.routes |= {site.url(path): answer for path, answer in site.routes.items()}
        yield proxy


def shell(user, proxy="", **more):
    return Revoir(user.home, http_proxy=proxy, HTTP_PROXY=proxy, no_proxy="", NO_PROXY="", **more)


def restart_without_a_proxy(user):
    stop_service(user.home)
    shell(user)("rules", "check", "-f", user.folder / "other.toml", expect=1)


@pytest.fixture(autouse=True)
def other_rule(library, user):
    """Checking it starts the service."""
    library.add_rule(("none.html", "li"), ("none.html", "li"), file=user.folder / "other.toml")


def test_a_restarted_service_still_uses_the_proxy(user, site, proxy):
    shell(user, proxy.url())("rules", "watch")
    wait_for(lambda: proxy.hits(site.url("/mine")) == 1)
    assert user_status(user).kept_open_for == "rules are being watched"
    restart_without_a_proxy(user)
    wait_for(lambda: proxy.hits(site.url("/mine")) == 2)
    assert not site.received
    assert b"no longer checked with HTTP_PROXY" in shell(user)("rules", "watch").stderr
    shell(user)("rules", "watch", "--stop")
    assert user_status(user).kept_open_for is None


def test_passwords_are_not_written_and_checks_wait_for_them(user, site, proxy, tmp_path):
    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    secrets = {"SSL_CERT_FILE": str(tmp_path / "ca.pem"), "REVOIR_SMTP_PASSWORD": "mail-secret"}
    own = shell(user, proxy.url().replace("//", "//me:proxy-secret@"), **secrets)
    restart_without_a_proxy(user)
    with mailbox("smtps", authority) as box:
        own("rules", "watch", "--email", "me@a.test", "--smtp", box.url, "--login", "me")
        wait_for(lambda: box.messages)
    assert box.passwords == ["mail-secret"]
    assert proxy.received[0].headers["Proxy-Authorization"] == "Basic " + b64encode(b"me:proxy-secret").decode()
    assert b"-secret" not in bytes_under(user.home)
    assert (user.folder / "watching.json").stat().st_mode & 0o777 == 0o600

    restart_without_a_proxy(user)
    wait_for(lambda: any("waiting for the password" in error.message for error in ErrorLog(user).recent()))
    with Manager(user, port=0) as manager:
        assert "waiting for the password" in Client(manager.port, user.token()).get("/rules").text
    assert proxy.hits(site.url("/mine")) == 1
    own("rules", "watch")
    wait_for(lambda: proxy.hits(site.url("/mine")) == 2)
    assert not site.received


def test_two_managers_check_once_and_show_that_check(user, library, site, archive):
    library.add_rule((site.url("/mine"), "li"), (site.url("/all"), "li"))
    site["/hook"] = "ok"
    with Manager(user, port=0, everyone=True) as one, Manager(user, port=0) as other:
        library.watch_rules(webhook=site.url("/hook"))
        wait_for(lambda: site.hits("/hook"))
        for manager in (one, other):
            client = Client(manager.port, user.token())
            link = client.get("/rules").text.partition('class="title" href="')[2].partition('"')[0]
            assert 'id="missing"' in client.get(link).text
    [alert] = (json.loads(each.body) for each in site.received if each.body)
    assert alert["text"].endswith((f":{one.port}/rules", f":{other.port}/rules"))
    assert (site.hits("/mine"), len(RuleHistory(archive).unseen(9))) == (1, 1)


def test_looking_after_another_users_rules_gives_that_user_no_rights(user, library, site):
    library.start_watching()
    remarks, other = [], User(user.home, "other")
    with Library(other, remarks.append) as theirs:
        theirs.add_rule((site.url("/mine"), "li"), (site.url("/all"), "li"))
        theirs.watch_rules(webhook=site.url("/hook"))
        assert "only from the archive" in remarks[0]
        with Manager(user, port=0, everyone=True) as manager:
            client = Client(manager.port, other.token())
            wait_for(lambda: "only whoever started" in client.get("/rules").text)
    assert not site.received


def test_a_first_rule_is_watched_though_the_service_had_ended(user, library, site):
    library.watch_rules()
    stop_service(user.home)
    library.add_rule((site.url("/mine"), "li"), (site.url("/all"), "li"))
    wait_for(lambda: site.hits("/mine"))


def test_on_a_locked_archive_the_watching_is_kept_for_when_it_is_unlocked(user, archive, revoir):
    archive.close()
    Revoir(user.home, REVOIR_PASSPHRASE="a long enough passphrase")("encrypt")
    said = revoir("rules", "watch").stderr.decode()
    assert "revoir service unlock" in said and "Rules cannot be watched" not in said
    assert handover_for(user).owner == user.name
