import pytest

from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import parse_wrapper
from revoir.model.errors import BadInputError, LimitError

FEED = """
<?xml version="1.0" encoding="%s"?>
<rss xmlns:dc="urn:dc"><channel><item><title><![CDATA[a < b]]>&nbsp;日本</title><link>http://a.test/?a&amp;b</link>
<guid isPermaLink="false"/><pubDate>2020</pubDate><dc:creator>Ito</dc:creator>
<description>&lt;a href=x>H&lt;/a>i&lt;script>no&lt;/script></description></item></channel></rss>"""


def texts(wrapper, data, content_type=None):
    document = LoadedPage("feed", "http://a.test/", data, content_type)
    return [item.text for item in parse_wrapper(wrapper).items(document)]


@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis", "utf-16"])
@pytest.mark.parametrize("content_type", [None, "text/html", "application/rss+xml"])
def test_a_feed_is_read_as_xml(encoding, content_type):
    data = (FEED % encoding).encode(encoding)
    assert texts("item", data, content_type) == ["a < b 日本 http://a.test/?a&b 2020 Ito Hi"]
    assert texts(r"item > link, pubDate, dc|creator", data, content_type) == ["http://a.test/?a&b", "2020", "Ito"]
    assert texts("guid[isPermaLink] | @isPermaLink", data, content_type) == ["false"]
    assert texts(":root description a | @href", data, content_type) == ["x"]


def test_html_names_mean_nothing_in_xml():
    data = b'<!DOCTYPE a [<!ENTITY w "ter">]><a><style>Wa<x>&w;</x></style><template>b</template><br>c</br></a>'
    assert texts("a", data, "text/xml") == ["Water b c"]


def test_xhtml_is_read_as_html():
    assert texts("body", b'<?xml version="1.0"?><html><body>a<u>b</u><br>c<script>d</script>') == ["ab c"]


@pytest.mark.parametrize(
    "data",
    [
        b'<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><a>&b;</a>',
        b'<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&#38;a;&#38;a;">]><a>&b;</a>',
        b'<!DOCTYPE a [<!ENTITY a "%s">]><a>%s</a>' % (b"a" * 250, b"&a;" * 10_000),
        b"<a>" * 6000,
    ],
    ids=["nested", "escaped", "repeated", "deep"],
)
def test_bombs_are_refused(data):
    with pytest.raises(LimitError, match=r"^feed: "):
        texts("a", data, "text/xml")


def test_external_entities_are_not_read(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    data = f'<!DOCTYPE a [<!ENTITY s SYSTEM "{secret.as_uri()}">]><a>x&s;</a>'
    assert texts("a", data.encode(), "text/xml") == ["x"]


def test_broken_xml_names_its_line():
    with pytest.raises(BadInputError, match="line 3: mismatched tag"):
        texts("a", b"\n<rss>\n<a></rss>")
