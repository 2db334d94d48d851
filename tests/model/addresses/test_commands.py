import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.model.addresses.commands import Command, Verb, parse_command, spell, without_command
from revoir.model.addresses.urls import is_web
from revoir.model.errors import BadInputError
from revoir.model.moments import Clock
from revoir.model.moments.parsing import parse_moment

URL = "http://www.example.org/index.html"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("http://#date=19961102#www.example.org/index.html", Command(Verb.DATE, URL, parse_moment("19961102"))),
        (f"#date=1996-1997#{URL}", Command(Verb.DATE, URL, parse_moment("1996-1997"))),
        ("#DATE=2%20Nov%202026#", Command(Verb.DATE, None, parse_moment("2 Nov 2026"))),
        (" #first#a.test/#/inbox", Command(Verb.FIRST, "https://a.test/#/inbox")),
        ("HTTP://#last#https://a.test", Command(Verb.LAST, "https://a.test/")),
        ("http://#current#/", Command(Verb.CURRENT, None)),
        ("https://#index#a.test:8/?q=1", Command(Verb.INDEX, "https://a.test:8/?q=1")),
        ("http://#search=tide-e%2Dmail#", Command(Verb.SEARCH, None, keys=("tide", "e-mail"))),
        ("http://a.test/#date=1996#b.test/", None),
        ("http://%23first%23a.test/", None),
    ],
)
def test_spellings(text, expected):
    assert parse_command(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("http://#soon#a.test/", "no command 'soon'"),
        ("http://##a.test/", "no command"),
        ("http://#first", "second #"),
        ("http://#first=1#a.test/", "takes no value"),
        ("http://#date#a.test/", "needs a value"),
        ("http://#date=02/11/2026#a.test/", "ambiguous"),
        ("http://#date=1997-1996#a.test/", "ends before"),
        ("http://#index#", "needs a URL"),
        ("http://#search=-#", "needs a key"),
        ("http://#search=" + "a-" * 33 + "#", "at most 32"),
        ("http://#current##first#a.test/", "not a web address"),
        ("#last#file:///etc/passwd", "not a web address"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(BadInputError, match=cause):
        parse_command(text)


def test_the_clock_is_the_callers():
    assert parse_command("#date=1996#", Clock.PUBLISHED).moment.clock is Clock.PUBLISHED


@settings(max_examples=500)
@given(
    st.sampled_from(["", "#", "http://#", "https://#"]),
    st.sampled_from([*Verb, "date=", "search=", "date=1996", ""]),
    st.text(max_size=12) | st.text("0123456789-%.:/ ", max_size=24),
    st.sampled_from(["", "#", "#a.test", "#http://"]),
    st.text(st.characters(), max_size=12),
)
def test_any_text_is_a_command_or_none_or_our_error(start, verb, value, close, rest):
    text = start + verb + value + close + rest
    try:
        command = parse_command(text)
    except BadInputError:
        return
    if command is None:
        assert without_command(text) == text
    elif command.url:
        assert is_web(command.url)
        assert parse_command(spell("last", command.url)) == Command(Verb.LAST, command.url)
