import pytest

from revoir.model.moments import LATEST
from revoir.model.values import Kind
from revoir.replay.fonts import ScriptFonts
from revoir.replay.resolver import Resolver
from tests.support.archives import exchange, record_page

URL = "https://a.test/"
FAMILY = ("OpenSans-Regular.woff2", "OpenSans-SemiBold.woff2", "OpenSans-Bold.woff2", "open-sans-700-italic.woff2")


def face(family, weight="normal", style="normal"):
    return {"font-family": family, "font-weight": weight, "font-style": style}


@pytest.mark.parametrize(
    ("files", "faces", "expected"),
    [
        (["3f2a.woff2", "declared.woff2"], [face("Icons"), face("Declared")], ["3f2a.woff2"]),
        (["3f2a.woff2", "9c1b.woff2"], [face("Icons"), face("Signs")], [None, None]),
        ([], [face("Icons")], [None]),
        (FAMILY, [face("Open Sans", *more) for more in (["400"], ["600"], ["bold"], ["700", "italic"])], FAMILY),
        (FAMILY, [face("Open Sans", "300")], [None]),
    ],
)
def test_a_face_gets_a_file_only_if_no_other_could_be_it(user, archive, files, faces, expected):
    components = {URL + name: exchange(URL + name, b"wOF2", kind=Kind.FONT) for name in files}
    sheet = "@font-face { font-family: 'Declared'; src: url(declared.woff2) }"
    record_page(user, URL, components=components | {"": exchange(f"{URL}s.css", sheet, kind=Kind.STYLE)})
    found = ScriptFonts(archive, Resolver(archive).page(URL, LATEST))(faces, "")
    assert [url for _, url in found] == [name and URL + name for name in expected]
