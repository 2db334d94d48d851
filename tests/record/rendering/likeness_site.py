"""Each page of likeness/ uses something that its markup does not show."""

from pathlib import Path

from tests.support.browsers.rendered import png
from tests.support.servers.site import Answer

PAGES = sorted((Path(__file__).parent / "likeness").iterdir())
TYPES = {".html": "text/html", ".xhtml": "application/xhtml+xml", ".svg": "image/svg+xml"}


def serve(page, site, other_site):
    """Gives its URL."""
    site["/page"] = Answer(page.read_text().replace("OTHER", other_site.origin), f"{TYPES[page.suffix]}; charset=utf-8")
    site["/styles/linked.css"] = ".linked { height: 20px; background: url(dot.png) } .deleted { display: none }"
    site["/styles/dot.png"] = png("orange")
    for colour in ("red", "green", "blue"):
        site[f"/{colour}.png"] = other_site[f"/{colour}.png"] = png(colour)
    site["/inner"] = "<!DOCTYPE html><body bgcolor=white><script>document.body.append('made by a script')</script>"
    other_site["/middle"] = f"""<!DOCTYPE html><body style="background: #cde"><p id=p></p>
        <iframe src="{site.url("/inner")}"></iframe>
        <script>p.attachShadow({{mode: "closed"}}).innerHTML = 'Across "origins" &amp;amp; closed'</script>"""
    return site.url("/page")
