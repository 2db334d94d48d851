"""Made the files `format-2-*` beside it. It runs only in a checkout of 69f0380, with the target folder as argument."""

import json
import lzma
import shutil
import sys
import tempfile
from pathlib import Path

from revoir.home.user import User
from revoir.model.values import DroppedText, Kind, Rendering, Request, Via
from revoir.record.recorder import Recorder
from tests.support.archives import at, exchange, record_exchanges, record_page
from tests.support.command import Revoir

target, user = Path(sys.argv[1]), User(Path(tempfile.mkdtemp()))
revoir = Revoir(user.home, REVOIR_PASSPHRASE="correct horse battery", REVOIR_NEW_PASSPHRASE="correct horse battery")
filler = " ".join(f"fern{number}" for number in range(2000))
for day, word in (("20250301", "moss"), ("20250302", "lichen"), ("20260105", "heather")):
    page = f"<title>Garden</title><p>{word} {filler}"
    parts = {"https://a.test/s.css": "p{color:green}", "https://a.test/leaf.png": bytes(range(256))}
    visit = record_page(
        user,
        "https://a.test/",
        page,
        day,
        components=parts,
        rendering=f"{page} drawn",
        thumbnail=b"\xff\xd8" + word.encode(),
        title="Garden",
        dwell_seconds=12,
    )
with Recorder(user) as recorder:
    recorder.visit(visit)
    recorder.rendering(Rendering("<p>a second screen", visit.started + 60_000_000, keeps_previous=True), visit)
    recorder.dropped_text(DroppedText("a row that scrolled away", visit.started + 30_000_000), visit)

gaps = [
    "net::ERR_ABORTED",
    "net::ERR_CONNECTION_ABORTED",
    "aborted by the client",
    "the upstream proxy refused the connection",
    "TLS with the origin failed: WRONG_VERSION_NUMBER",
    "not kept: over 50.0 MB of audio and video in one visit",
    "a revisit whose original has not been imported",
    "Something that another tool said",
]
parts = {
    f"https://b.test/{number}.png": exchange(f"https://b.test/{number}.png", None, "20260201", status=None, error=error)
    for number, error in enumerate(gaps)
}
record_page(user, "https://b.test/", "<p>Gaps".encode("utf-16"), "20260201", components=parts, led_by=visit.uid)
down = exchange(
    "https://down.test/", None, "20260202", kind=Kind.DOCUMENT, status=None, error="the origin refused the connection"
)
record_page(user, "https://down.test/", down, "20260202", via=Via.PROXY)
record_page(user, "https://c.test/feed?token=9f8Kq2LmX7vB4nR1tY6w", "<p>Feed", "20260203")
record_page(user, "https://c.test/large", bytes(5 * 2**20), "20260204")
record_page(user, "https://history.test/", None, "20240101", via=Via.HISTORY, title="Only in the history")
posted = Request("https://c.test/api", "POST", (("Cookie", "id=1"),), b"page=2")
record_exchanges(
    user, exchange(posted.url, '{"page":2}', at("20260205"), request=posted, content_type="application/json")
)

revoir("tag", "https://a.test/", "plants")
revoir("note", "https://a.test/", "Water on Fridays")
revoir("pin", "https://b.test/")
revoir("filters", "often", "visits > 1")
revoir("compact")
revoir("reindex")
revoir("timeline", "https://a.test/")
revoir("export", target / "exchange-file-1.zip", "--plain")
shown = {page["url"]: revoir.json("show", page["url"]) for page in revoir.json("list") if page["content"]}
(target / "format-2-shown.json").write_text(json.dumps(shown))
for name in ("plain", "encrypted"):
    if name == "encrypted":
        revoir("encrypt", "--no-keyring")
    revoir("verify", "--deep")
    (target / f"format-2-{name}.sqlite.xz").write_bytes(lzma.compress(user.archive_path.read_bytes()))
shutil.rmtree(user.home)
