import re
from pathlib import Path

import click
import pytest

from revoir.cli.main import COMMANDS, revoir
from revoir.home.settings import NAMES
from revoir.model.query.filters import parse_filter

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_command_and_setting_is_documented():
    reference = (ROOT / "docs/commands.md").read_text()
    assert [name for name in COMMANDS if f"`revoir {name}" not in reference] == []
    assert [name for name in NAMES if f"`{name}`" not in reference] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_options_shown_exist(page):
    calls = re.findall(r"(?:^ *|`|\$ )revoir ([a-z][^`#\n]*)", page.read_text(), flags=re.M)
    assert [call for call in calls if not set(re.findall(r"--[a-z-]+", call)) <= options_of(call)] == []


def options_of(call):
    command = revoir
    for word in call.split():
        if not (inner := isinstance(command, click.Group) and command.get_command(None, word)):
            break
        command = inner
    return {name for option in command.params for name in option.opts + option.secondary_opts}


def test_the_filters_shown_parse():
    shown = [found[2] for page in PAGES for found in re.finditer(r"""--where (["'])(.+?)\1""", page.read_text())]
    assert shown
    for expression in shown:
        parse_filter(expression)
