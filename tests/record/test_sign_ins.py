"""No digest of a request lets its password be guessed, and other requests are still told apart."""

import hashlib
import json

import pytest

from revoir.model.moments import LATEST
from revoir.model.redaction.secrets import Secrets
from revoir.model.values import Request
from revoir.record.privacy.filter import PrivacyFilter
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Match, Resolver
from tests.record.test_privacy import SITE, TOKEN, answer

SESSION = ("Set-Cookie", f"id={TOKEN}; HttpOnly")


def post(path, body):
    return Request(SITE + path, "POST", (), body.encode())


def digest(user, exchange, typed=None, before=None):
    privacy = PrivacyFilter(Secrets(b"key"))
    if typed:
        privacy.learn_password(typed, SITE)
    if before:
        privacy.exchange(before, user.settings())
    return privacy.exchange(exchange, user.settings()).request_digest


@pytest.mark.parametrize(
    "body",
    [
        "who=ann&k=%s",
        '{"a": {"k": "%s"}}',
        '{"k": %s}',
        '["ann", "%s"]',
        '{"query": "mutation { enter(k: \\"%s\\") }"}',
        '{"password": "%s", "again": "%s"}',
        "<k>%s</k>",
        "%s",
    ],
)
def test_a_short_password_that_was_typed(user, body):
    first, second = (
        digest(user, answer(post("rpc", body.replace("%s", pin)), "{}"), typed=pin) for pin in ("4711", "2580")
    )
    assert first == second


@pytest.mark.parametrize(
    ("path", "headers", "status"), [("api/login", (), 200), ("rpc", (SESSION,), 200), ("rpc", (), 401)]
)
def test_one_that_nobody_saw_typed_even_if_it_is_hashed(user, path, headers, status):
    bodies = (f"user=ann&k={sent}" for sent in ("hunter2", "abc", hashlib.md5(b"abc").hexdigest()))
    assert len({digest(user, answer(post(path, body), "{}", *headers, status=status)) for body in bodies}) == 1


@pytest.mark.parametrize(
    "body",
    [
        "action=enter&user=ann&k=%s",
        '{"user": "ann", "k": %s}',
        '{"method": "enter", "user": "ann", "params": ["%s"]}',
        '{"query": "mutation { enter(k: %s) }", "variables": {"user": "ann"}}',
    ],
)
def test_one_that_nobody_saw_typed_among_ordinary_fields(user, body):
    assert len({digest(user, answer(post("rpc", body % pin), "{}", SESSION)) for pin in ("4711", "2580")}) == 1


def test_one_from_a_password_input_leaves_no_holes_in_other_fields(user):
    form = answer(SITE, "<input name=k type=password>")
    sent = (answer(post("rpc", f"who=administrator&k={password}"), "{}") for password in ("admin", "other"))
    assert len({digest(user, one, before=form) for one in sent}) == 1


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("search", "q=the admin", ()),
        ("search", "q=ferns&page=2", (SESSION,)),
        ("find", '{"userId": "ann", "q": "ferns", "page": 2}', (SESSION,)),
        ("contact", "email=ann@a.test&subject=Ferns&message=Hello", (SESSION,)),
        ("graphql", '{"query": "query Profile { bio }", "variables": {"username": "bob"}}', (SESSION,)),
        ("api/session/7/query", '{"admin": "ferns", "page": 2}', ()),
        ("authors", "user=ann&sort=new", ()),
        ("login", "user=admin&password=admin", (SESSION,)),
    ],
)
def test_other_requests_keep_the_digest_that_a_replay_works_out(user, path, body, headers):
    request = post(path, body)
    assert digest(user, answer(request, "{}", *headers), typed="admin") == Secrets(b"key").request_digest(request)


def test_a_replay_signs_in_with_any_password_and_still_tells_other_requests_apart(user, archive):
    def asking(**fields):
        return post("rpc", json.dumps(fields))

    with Recorder(user) as recorder:
        recorder.typed_password("hunter2", SITE)
        for request, text in ((asking(u="ann", k="hunter2"), "in"), (asking(q="a"), "A"), (asking(q="b"), "B")):
            recorder.exchange(answer(request, text))

    def replayed(request):
        found = Resolver(archive).resolve(request, LATEST)
        return found and (archive.bodies.read(found.exchange.body.id), found.match)

    assert replayed(asking(u="ann", k="hunter2")) == replayed(asking(u="ann", k="x")) == (b"in", Match.INEXACT)
    assert [replayed(asking(q=q)) for q in "abc"] == [(b"A", Match.EXACT), (b"B", Match.EXACT), None]


@pytest.mark.parametrize(("sent", "is_redacted"), [("4711", True), ("ferns", False)])
def test_the_answer_to_a_short_password_under_any_name_loses_its_unnamed_token(user, sent, is_redacted):
    privacy = PrivacyFilter(Secrets(b"key"))
    privacy.learn_password("4711", SITE)
    answered = answer(post("rpc", json.dumps({"k": sent})), json.dumps({"r": TOKEN}), content_type="application/json")
    assert privacy.exchange(answered, user.settings()).redacted == is_redacted
