import re
import runpy
import shlex
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import click
import pytest

from revoir.cli.main import revoir
from revoir.home.settings import NAMES
from revoir.model.query.filters import parse_filter
from revoir.record.recorder import Recorder

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)?"


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def fenced(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), flags=re.S)


def test_the_command_reference_is_what_the_commands_print():
    script = runpy.run_path(str(ROOT / "scripts/command_reference.py"))
    assert script["PAGE"].read_text() == script["command_reference"](), (
        "It is out of date. Renew it with: .venv/bin/python scripts/command_reference.py"
    )


def test_every_setting_is_documented():
    reference = (DOCS / "reference/settings.md").read_text()
    assert [name for name in NAMES if f"`{name}`" not in reference] == []


@pytest.mark.parametrize(("index", "folder"), [("README.md", "docs"), ("docs/reference/README.md", "docs/reference")])
def test_every_page_is_listed(index, folder):
    index = ROOT / index
    listed = {index, *(index.parent / name for name in re.findall(r"\]\(([^)#]+)", index.read_text()))}
    assert set((ROOT / folder).glob("*.md")) - listed == set()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose)
    assert [link for link in links if not leads_somewhere(page, *link)] == []


def leads_somewhere(page, name, anchor):
    target = page.parent / name if name else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), flags=re.M)
    return anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_source_names_only_pages_that_exist():
    files = [file for ending in ("py", "sql", "html", "js") for file in (ROOT / "src/revoir").rglob(f"*.{ending}")]
    named = {(name_of(file), name) for file in files for name in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text())}
    assert named
    assert [(file, name) for file, name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_commands_and_options_shown_exist(page):
    calls = re.findall(r"(?:^ *|`|\$ )revoir (?:--user \w+ )?([a-z][^`#\n]*)", page.read_text(), flags=re.M)
    assert [call for call in calls if not exists(call)] == []


def exists(call):
    command = revoir
    for word in call.split():
        if not (isinstance(command, click.Group) and re.fullmatch("[a-z]+", word)):
            break
        if not (command := command.get_command(None, word)):
            return False
    options = {name for option in command.params for name in option.opts + option.secondary_opts}
    return set(re.findall(r"--[a-z-]+", call)) <= options


def test_the_filters_shown_parse():
    shown = [found[2] for page in PAGES for found in re.finditer(r"""--where (["'])(.+?)\1""", page.read_text())]
    assert shown
    for expression in shown:
        parse_filter(expression)


@pytest.fixture
def port_of_site(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield str(site.server_port)
        site.shutdown()


def test_the_walk_through_prints_what_it_shows(revoir, tmp_path, port_of_site):
    def run(line):
        line = re.sub("^revoir", lambda _: shlex.join(revoir.line()), line)
        return subprocess.check_output(
            line, shell=True, cwd=tmp_path, env=revoir.environment, text=True, stderr=subprocess.STDOUT
        )

    (making_the_site,) = [block for block in fenced("getting-started.md", "sh") if "http.server" in block]
    run(making_the_site.partition("python3 -m http.server")[0])
    session = "".join(fenced("getting-started.md", "console")).replace("8437", port_of_site)
    steps, printed = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, flags=re.M), ""
    assert steps
    for line, shown in steps:
        printed = run(re.sub(TIME, lambda _, last=printed: re.search(TIME, last)[0], line))
        parts = [re.escape(without_figures(part)) for part in shown.split("…")]
        assert re.fullmatch(".*".join(parts), without_figures(printed)), printed


def without_figures(output):
    return " ".join(re.sub(rf"{TIME}|[\d.]+ kB", "", output).split())


def test_the_protocols_example_records_a_page(revoir, user):
    (example,) = fenced("reference/protocol.md", "python")
    with Recorder(user):  # So that the service is running.
        subprocess.run([sys.executable, "-c", example], env=revoir.environment, check=True, timeout=60)
    assert revoir("cat", "example.org/tides").stdout == b"<p>The spring tide is on Monday."
