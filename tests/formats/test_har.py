import base64
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.formats.importing.json_stream import JsonStream
from revoir.model.gaps import Cause, Gap
from tests.support.archives import everything_stored
from tests.support.importing import all_visits, imported, row_counts, stored_bodies
from tests.support.samples import sample


def entry(url, text="", type_="text/html", *, second=0, status=200, page=None, asked=(), answered=(), **content):
    def pairs(headers):
        return [{"name": name, "value": value} for name, value in dict(headers).items()]

    return {
        "pageref": page,
        "startedDateTime": f"2024-05-01T12:00:{second:02}.000+02:00",
        "request": {"method": "GET", "url": url, "headers": pairs(asked)},
        "response": {
            "status": status,
            "headers": pairs(answered),
            "content": {"mimeType": type_, "text": text} | content,
        },
    }


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=1).encode()


@pytest.mark.parametrize("name", ["charles", "chrome", "firefox", "with-bom"])
def test_each_body_of_a_sample_equals_a_plain_reading(user, archive, name):
    path = sample(f"mitmproxy/{name}.har")
    expected = set()
    for one in json.loads(path.read_bytes())["log"]["entries"]:
        if text := (content := one["response"]["content"]).get("text"):
            expected.add((one["request"]["url"], base64.b64decode(text) if content.get("encoding") else text.encode()))
    assert imported(user, archive, path).problem is None
    assert {pair for pair in stored_bodies(archive) if pair[1]} == expected
    before = row_counts(archive)
    assert before["exchanges"]
    assert imported(user, archive, path).tally.new_visits == 0
    assert row_counts(archive) == before


@pytest.mark.parametrize("page", ["page_1", None])
def test_a_page_gets_its_redirect_frames_components_and_gaps(user, archive, page):
    from_page = {"Referer": "https://a.test/"}
    data = har(
        entry("http://a.test/", status=301, answered={"Location": "https://a.test/"}, page=page),
        entry("https://a.test/", "<title>A</title><iframe src=/f></iframe>", page=page),
        entry("https://a.test/f", "<p>Frame", page=page, asked=from_page, second=1),
        entry("https://a.test/i.png", "AAEC", "image/png", encoding="base64", page=page, asked=from_page, second=2),
        entry("https://a.test/gone.png", "", "image/png", size=90, page=page, asked=from_page, second=3),
        entry("data:,x", "x"),
        entry("https://a.test/next", "<p>Next", page=page and "page_2", asked=from_page, second=30),
    )
    assert imported(user, archive, data).problem is None
    first, second = all_visits(archive)
    assert (first.title, first.started, second.led_by) == ("A", 1714557600_000000, first.id)
    assert [(one.role, one.exchange.kind, one.exchange.error) for one in archive.visits.components(first.id)] == [
        ("extra", "document", None),
        ("source", "document", None),
        ("component", "frame", None),
        ("component", "image", None),
        ("extra", "image", Gap(Cause.HAR_NO_BODY)),
    ]
    assert ("https://a.test/i.png", b"\0\1\2") in stored_bodies(archive)


def test_text_goes_back_into_its_charset(user, archive):
    japanese = "<meta charset=shift_jis><title>日本</title>"
    misfit = entry("https://b.test/", "<title>日本</title>", "text/html; charset=latin1", second=1)
    imported(user, archive, har(entry("https://a.test/", japanese), misfit))
    assert ("https://a.test/", japanese.encode("shift_jis")) in stored_bodies(archive)
    assert [visit.title for visit in all_visits(archive)] == ["日本", "日本"]


def test_credentials_and_excluded_sites_stay_out(user, archive):
    user.change_settings(excluded=("bank.test",), paused=True)
    post = entry("https://a.test/in?access_token=SECRET", "<p>In", asked={"Cookie": "s=SECRET"})
    post["request"] |= {"method": "POST", "postData": {"params": [{"name": "password", "value": "SECRET"}]}}
    post["response"]["headers"] = [{"name": "set-cookie", "value": "a=SECRET\nb=SECRET"}]
    outcome = imported(user, archive, har(post, entry("https://bank.test/", "SECRET")))
    assert (outcome.tally.exchanges, outcome.tally.refused) == (1, 1)
    assert b"SECRET" not in everything_stored(user)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-100], "cut short"),
        (lambda data: data.replace(b'"url": "https://b', b'"url"; "https://b'), "the JSON on line 27"),
        (lambda data: data.replace(b'"url": "https://b', b'"uri": "https://b'), "entry 2 has no 'url'"),
        (lambda data: data.replace(b'"https://b.test/"', b"[" * 100_000), "nested too deeply"),
    ],
)
def test_damage_is_named_and_what_is_whole_is_kept(user, archive, damage, cause):
    data = har(entry("https://a.test/", "<p>A"), entry("https://b.test/", "<p>B"))
    assert cause in imported(user, archive, damage(data)).problem
    assert [visit.url for visit in all_visits(archive)] == ["https://a.test/"]


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(_VALUES, max_size=5), st.integers(1, 9), st.booleans())
def test_the_stream_agrees_with_json_at_any_block_size(values, block_bytes, escaped):
    stream = JsonStream(io.BytesIO(json.dumps(values, ensure_ascii=escaped, indent=1).encode("utf-8-sig")), block_bytes)
    assert [stream.value() for _ in stream.elements()] == values
