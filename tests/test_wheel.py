"""The built wheel, installed away from the checkout with only the dependencies that it declares."""

import contextlib
import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from revoir.browser.cdp import CdpError
from revoir.hosting.extension.folder import BrowserFamily, unpacked
from tests.support.browsers.browser import DrivenBrowser, browser_script
from tests.support.command import wait_for
from tests.support.servers.site import Site

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    # With no option, `build` makes the wheel from the source archive, so that is checked too.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def dependencies(distribution, found):
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            needed = metadata.distribution(requirement.name)
            if found.setdefault(needed.name, needed) is needed:
                dependencies(needed, found)
    return found.values()


def install(wheel, folder):
    """Links the dependencies from this environment, so that the test needs no network."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for needed in dependencies(next(metadata.distributions(path=[str(packages)])), {}):
        for name in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():  # Several distributions share a namespace package.
                (packages / name).symlink_to(needed.locate_file(name))
    return folder / "bin/revoir"


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("environment"))


def test_the_wheel_holds_every_file_of_the_package(wheel):
    files = (path for path in (ROOT / "src/revoir").rglob("*") if path.is_file() and path.suffix != ".pyc")
    with zipfile.ZipFile(wheel) as packed:
        assert {path.relative_to(ROOT / "src").as_posix() for path in files} <= set(packed.namelist())
        assert any(name.endswith("/LICENSE") for name in packed.namelist())


def test_the_installed_wheel_sets_the_extension_up(installed, tmp_path):
    variables = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": "", "DISPLAY": "", "WAYLAND_DISPLAY": "", "PYTHONPATH": ""}
    elsewhere = {"cwd": tmp_path, "env": os.environ | variables | {"REVOIR_HOME": str(tmp_path / "home")}, "text": True}
    subprocess.check_output([installed, "extension", "install", "--profile", "p"], input="", **elsewhere)
    manifest = json.loads((tmp_path / "p/NativeMessagingHosts/org.revoir.host.json").read_bytes())
    assert str(installed.parent) in Path(manifest["path"]).read_text()
    assert subprocess.run([manifest["path"]], input="", **elsewhere).returncode == 0
    for family in BrowserFamily:
        folder = Path(subprocess.check_output([installed, "extension", "path", family], **elsewhere).strip())
        assert contents(folder) == contents(unpacked(tmp_path / "checkout", family))


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.*")}


def test_the_installed_wheel_records_a_page_and_shows_it_offline(installed, tmp_path):
    revoir = installed
    variables = {"REVOIR_HOME": str(tmp_path / "home"), "REVOIR_BROWSER": str(browser_script(tmp_path))}
    elsewhere = {"cwd": tmp_path, "env": os.environ | variables | {"PYTHONPATH": ""}}
    with Site("news.test") as site:
        site["/"] = '<link rel="stylesheet" href="/a.css"><h1></h1><script src="/a.js"></script>'
        site["/a.css"] = "h1 { color: rgb(1, 2, 3) }"
        site["/a.js"] = "document.querySelector('h1').textContent = 'Written by a script'"
        subprocess.run([revoir, "save", site.url()], check=True, **elsewhere)

    seen = """(() => {
        const heading = document.querySelector("#page")?.contentDocument?.querySelector("h1");
        return heading && `${heading.textContent} in ${getComputedStyle(heading).color}`;
    })()"""
    with subprocess.Popen([revoir, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True, **elsewhere) as server:
        try:
            link = server.stdout.readline().strip()
            with DrivenBrowser() as browser:
                tab = browser.attach(browser.call("Target.createTarget", url="about:blank")["targetId"])
                browser.call("Page.navigate", tab, url=f"{link}&next=/web/last/{site.url()}")
                wait_for(lambda: shows(browser, tab, seen) == "Written by a script in rgb(1, 2, 3)")
        finally:
            server.terminate()
    assert server.returncode == 0


def shows(browser, tab, expression):
    with contextlib.suppress(CdpError):  # The tab is between two documents.
        return browser.evaluate(tab, expression)
