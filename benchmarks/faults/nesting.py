"""Pages that nest 100,000 deep."""

from benchmarks.faults.child import revoir, verified
from benchmarks.faults.pages import URL, written
from tests.support import warcs

NESTINGS = {
    "div": "<div>",
    "lists": "<ul><li>",
    "items in sections": "<li><section>",
    "tables": "<table><tr><td>",
    "formatting": "<b><i>",
    "SVG names outside SVG": "<path><stop></x>",
    "end tags in comments": "<div><!--</div>-->",
    "end tags in attributes": '<div title="</div>">',
    "end tags in raw text": "<div><style></div></style>",
    "end tags that are ignored": "<span><div></span>",
    "end tags out of scope": "<div><object></div>",
}


def nested(folder, markup):
    """A page 100,000 deep is stored, and each command that reads it answers or refuses."""
    home, body = folder / "home", b"<title>deep</title>" + markup.encode() * 100_000
    earlier = warcs.response(URL, b"<p>shallow", date="2019-01-01T00:00:00Z")
    runs = [revoir(home, "import", written(folder, "deep.warc", earlier, warcs.response(URL, body)))]
    runs.append(revoir(home, "wrap", URL, "p", "--at", "2021", expect=(2,)))
    assert "deep" in runs[-1].output
    for arguments in (("search", "deep"), ("diff", URL), ("timeline", URL), ("export", folder / "out.html", URL)):
        runs.append(revoir(home, *arguments, expect=(0, 1, 2)))
    assert revoir(home, "cat", URL).output.encode() == body and len(verified(home)) == 2
    return max(runs, key=lambda ended: ended.seconds)
