"""The manual's pages about the library and the JSON API."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

from revoir.hosting.revoir import Revoir
from revoir.web.json_api.routes import ENDPOINTS
from revoir.web.server import Manager
from tests.support.archives import record_page
from tests.support.servers.site import Site
from tests.test_docs import DOCS, ROOT, fenced

SCRIPT = runpy.run_path(str(ROOT / "scripts/command_reference.py"))
WITHOUT_METHOD = {"service run"}  # It is the service's own process.
PAGE = "<title>Tides</title><p>The spring tide is on Monday."


def test_the_reference_is_what_the_docstrings_say():
    advice = "It is out of date. Renew it with: .venv/bin/python scripts/command_reference.py"
    assert SCRIPT["PYTHON_PAGE"].read_text("utf-8") == SCRIPT["python_reference"](), advice


def test_every_command_and_route_has_a_documented_method():
    commands = set(re.findall(r"^#+ revoir (.+)", SCRIPT["command_reference"](), flags=re.M))
    groups = {command.partition(" ")[0] for command in commands if " " in command}
    assert commands - groups - WITHOUT_METHOD == {command for some in SCRIPT["METHODS"] for command in some}
    methods = " ".join(SCRIPT["METHODS"].values()).split()
    assert [name for name in methods if not getattr(Revoir, name).__doc__] == []
    only_by_http = {"stream_export", "wrap_stored"}
    assert {each.method.__name__ for each in ENDPOINTS if not each.subject} - only_by_http <= set(methods)


def test_the_reference_lists_every_route():
    listed = re.findall(r"^\| (GET|POST) \| (.+?) \|", (DOCS / "reference/http.md").read_text("utf-8"), flags=re.M)
    routes = {(verb, path) for verb, paths in listed for path in re.findall("`(.+?)`", paths)}
    assert routes == {(each.verb, each.path) for each in ENDPOINTS} | {("GET", "openapi.json"), ("POST", "import")}


def record_examples(user, url):
    for seen in ("20260101", "20260102"):
        record_page(user, url, PAGE, seen, title="Tides")
    for other in ("https://old.example/", "https://ads.example/"):
        record_page(user, other)


def test_the_guides_python_runs(revoir, user):
    with Site() as site:
        site["/"] = PAGE
        record_examples(user, url := site.url())
        script = "\n".join(fenced("python-and-http.md", "python")).replace("https://example.org/", url)
        printed = subprocess.check_output([sys.executable, "-c", script], env=revoir.environment, text=True)
    for line in (f"{url} The spring tide is on Monday.", "3 Tides", f"{len(PAGE)} bytes", "To be forgotten"):
        assert line in printed
    assert {row["url"]: row["tags"] for row in revoir.json("list")} == {url: ["sea"], "https://ads.example/": []}


def test_the_guides_curl_runs(revoir, user, tmp_path):
    record_examples(user, "https://example.org/")
    environment = revoir.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    strict = 'curl() { command curl --noproxy "*" --fail --silent --show-error "$@"; echo; }'
    with Manager(user, port=0) as manager:
        script = "\n".join([strict, *fenced("python-and-http.md", "sh")]).replace(":7386", f":{manager.port}")
        printed = subprocess.check_output(["sh", "-ec", script], env=environment, cwd=tmp_path, text=True).splitlines()
    found, listed, tagged, _, forgotten, stored = printed[:6]
    assert [json.loads(each)["results"][0]["title"] for each in (found, listed)] == ["Tides", "Tides"]
    assert (json.loads(tagged), json.loads(forgotten)["done"], stored) == ({"pages": 1}, True, PAGE)
    assert {row["url"] for row in revoir.json("list")} == {"https://example.org/", "https://old.example/"}
