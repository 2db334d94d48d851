import json
import random

from revoir.model.http.socket_log import SocketOpened, SocketReceived, SocketSent, events_in, packed_events
from revoir.model.http.socket_messages import digested, ids_in, topic_of
from revoir.model.moments import SECOND
from revoir.replay.sockets.playback import Playback


def encoded(message):
    return message.encode() if isinstance(message, str) else json.dumps(message).encode()


class Page:
    """The script has (second, ">" for sent or "<" for received, message)."""

    def __init__(self, *script, moment=0):
        events = [SocketOpened(0)]
        for second, way, message in script:
            at, data = second * SECOND, encoded(message)
            events.append(digested(SocketSent(at, data)) if way == ">" else SocketReceived(at, True, data))
        self.now = moment * SECOND
        self.playback = Playback(events, self.now, self.now)

    def waits(self, seconds=0):
        self.now += seconds * SECOND
        texts = [event.data.decode() for event in self.playback.due(self.now) if isinstance(event, SocketReceived)]
        return [json.loads(text) if text[0] == "{" else text for text in texts]

    def sends(self, message):
        self.playback.page_sent(encoded(message), self.now)
        return self.waits()


CLICK = {"type": "click"}


def test_nothing_comes_before_its_time():
    script = (0, "<", "a"), (10, "<", "b"), (20, "<", "c")
    page = Page(*script)
    assert (page.waits(9), page.waits(1), page.waits(60)) == (["a"], ["b"], ["c"])
    assert Page(*script, moment=15).waits() == ["a", "b"]


def test_an_answer_waits_for_its_click_and_a_heartbeat_is_none():
    page = Page((1, ">", "ping"), (1, "<", "pong"), (50, ">", CLICK), (50, "<", "one"), (60, "<", "later"))
    assert (page.sends("ping"), page.sends("ping"), page.waits(100)) == (["pong"], [], [])
    assert page.sends(CLICK) == ["one", "later"]


def test_an_early_click_does_not_wait_for_the_heartbeats_before_it():
    page = Page((25, ">", "ping"), (50, ">", "ping"), (60, ">", CLICK), (60, "<", "one"), (70, "<", "later"))
    assert (page.sends(CLICK), page.waits(10)) == (["one"], ["later"])


def test_what_was_sent_before_the_moment_need_not_be_sent_again():
    page = Page((5, ">", CLICK), (6, "<", "one"), (20, ">", CLICK), (20, "<", "two"), moment=10)
    assert (page.waits(), page.waits(1), page.waits(60)) == ([], ["one"], [])


def test_replies_get_the_new_ids_in_whatever_order_the_page_asks():
    def call(method, number):
        return {"method": method, "id": number}

    page = Page(
        (1, ">", call("list", 1)),
        (1, ">", call("get", "0a1b2c3d4e5f")),
        (1, "<", {"result": [{"id": 1}], "id": 1}),
        (1, "<", {"parent_header": {"msg_id": "0a1b2c3d4e5f"}}),
    )
    assert page.sends(call("get", "9f8e7d")) == [{"parent_header": {"msg_id": "9f8e7d"}}]
    assert page.sends(call("list", 12)) == [{"result": [{"id": 1}], "id": 12}]


def test_a_digest_tells_no_key_and_no_typed_text():
    for one, other in (("h", "u"), ("hunter22", "swordfish"), (["stdin", "h"], ["stdin", "u"]), ({"q": 1}, {"q": 2})):
        assert digested(SocketSent(0, encoded(one))) == digested(SocketSent(0, encoded(other)))


def test_any_bytes_can_be_read():
    draw, sound = random.Random(17), packed_events([SocketOpened(1), SocketReceived(2, True, b'{"id":"1"}')])
    for _ in range(2000):
        data = bytes(draw.choice([byte] * 9 + [draw.randrange(256)]) for byte in sound)
        assert topic_of(data) and all(data.startswith(one.value, one.start) for one in ids_in(data))
        assert (events := events_in(data)) is None or events_in(packed_events(events)) == events
