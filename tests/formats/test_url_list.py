import random

import pytest

from revoir.formats.url_list import read_url_list
from revoir.model.errors import BadInputError

A, B = "https://a.test/tides", "https://b.test/moon?day=3"
LINES = [
    "{url}",
    "{url} | {title}",
    "{url}\t{title}",
    "{url},{title}",
    "{url};{title}",
    '{url},"{title}, and more"',
    '"{url}","{title}"',
    "{url}, {title}",
    "{url} - {title}",
    "{url} {title}",
    "{url}  # {title}",
    "{title}: {url}",
    "{title}\t{url}",
    "{title},{url}",
    '  "{url}",',
    "'{url}'",
    "“{url}”",
    "<{url}>",
    "- {url}",
    "• {url} ({title})",
    "12. {url}",
    "- [ ] [{title}]({url})",
    '<li><a href="{url}">{title}</a>',
    "| {title} | {url} |",
    "See {title} ({url}).",
]


def read(text):
    return read_url_list(text, lambda _: None)


@pytest.mark.parametrize("line", LINES)
def test_a_list_gives_its_addresses_and_nothing_else(line):
    text = "\r\n".join(line.format(url=url, title=title) for url, title in ((A, "Spring tides"), (B, "Moon")))
    assert read(text) == read(f"Reading list\n====\n\n{text}\n") == [A, B]


@pytest.mark.parametrize(
    "url",
    [
        "https://a.test/wiki/Washington,_D.C.",
        "https://a.test/wiki/C_(language)",
        "https://a.test/maps/@52.1,13.4,12z",
        "https://a.test/0,1518,123,00.html",
        "https://a.test/?fields=id,name",
        "https://a.test/?shares=AAPL,MSFT",
        "https://a.test/css?family=Lato|Roboto&display=swap",
        "https://a.test/x;jsessionid=1",
        "https://a.test/l'heure",
        "https://a.test/web/2020/https://b.test/",
        "https://a.test/#/inbox",
    ],
)
def test_an_address_keeps_its_own_punctuation(url):
    assert read(url) == read(f"{url}\tTitle") == read(f'"{url}",Title') == read(f"- [Title]({url})") == [url]


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("a.test/tides | Tides\nlocalhost:8080,Mine", [A, "http://localhost:8080/"]),
        (f"{A},Tides\n{B},Moon", [A, B]),
        (f"{A} {B}", [A, B]),
        (f"{A} | Copied from {B}", [A]),
        (f"Node.js: {A}\nLater:\n{B}", [A, B]),
        (f"{A}\nhttps://a.test/tags/sea,moon", [A, "https://a.test/tags/sea,moon"]),
        (f'Exported 2026-11-02\nTitle;Referrer;URL\n"Two\nlines";{B};{A}\n;;\n', [A]),
        (f'url\ttitle\n{A}\t"Tides\n{B}\tMoon', [A, B]),
    ],
)
def test_other_layouts(text, urls):
    assert read(text) == urls


@pytest.mark.parametrize(
    "line",
    [
        "Recipes",
        "Node.js tutorials",
        "htp://a.test/",
        "ann@a.test",
        "https://a.test/my file.pdf",
        "https://a.test/?q=spring tide",
        "https://a.test/Paris,Texas",
    ],
)
def test_a_line_that_is_not_one_address_is_named(line):
    with pytest.raises(BadInputError, match=r"^line 3: "):
        read(f"{A}\n\n{line}\n{B}")


def test_no_mix_of_layouts_gives_a_mangled_address():
    rng = random.Random(0)
    for _ in range(500):
        urls = rng.choices([A, B, "https://c.test/", "http://127.0.0.1:8000/7"], k=3)
        titles = rng.choices(["Spring tides", "Moon", "Été 2026", "東京", "Q&A for beginners"], k=3)
        text = "\n".join(
            rng.choice(LINES).format(url=url, title=title) for url, title in zip(urls, titles, strict=True)
        )
        try:
            assert read(text) == urls, text
        except BadInputError as error:
            assert "not clear" in str(error), text
