"""The sites that are programs, each filled with something to look at. Each function yields its site's origin."""

import getpass
import json
import os
import shutil
import sqlite3
import unicodedata
from contextlib import closing, contextmanager

from jinja2 import Template

from benchmarks import applications
from benchmarks.applications import PASSWORD, listening, maintain_mediawiki, manage_django
from benchmarks.fidelity.catalogue import PAGES
from benchmarks.fidelity.content import illustrated_articles, paragraphs
from benchmarks.load import free_port
from benchmarks.packages import python_programs, run

JUPYTER_TOKEN = "5c1e0f9b7a2d48e3b6f4a09d8c7e2b1f3a6d5e4c9b8a7f01"
LONG_AGO = 1_700_000_000  # The age of a new file would change on the screen every few seconds.


@contextmanager
def mediawiki(site, folder):
    with applications.mediawiki(folder, "--extensions=Cite,MultimediaViewer,WikiEditor") as origin:
        with (folder / "LocalSettings.php").open("a") as settings:
            settings.write(f'$wgUploadDirectory = "{folder}/images"; $wgUploadPath = "/img_auth.php";\n')
            # The parser's cache would keep red links to articles that are imported in the same second.
            settings.write("$wgUseImageMagick = false; $wgParserCacheType = CACHE_NONE;\n")
        articles = illustrated_articles(folder / "pictures", (600, 400), 12)
        maintain_mediawiki(folder, "importImages", folder / "pictures")
        template = Template((PAGES / "mediawiki/article.wiki").read_text())
        for number, article in enumerate(articles[:3]):
            (folder / f"{article['title']}.wiki").write_text(template.render(article, number=number, all=articles))
        maintain_mediawiki(folder, "importTextFiles", *folder.glob("*.wiki"))
        maintain_mediawiki(folder, "runJobs")
        yield origin


@contextmanager
def django_admin(site, folder):
    with applications.django(folder, requirements=site.pip) as origin:
        manage_django(folder, "shell", "-c", (PAGES / "django-admin/fill.py").read_text(), requirements=site.pip)
        yield origin


@contextmanager
def oscar(site, folder):
    settings, urls, fill = ((PAGES / f"oscar/{name}.py").read_text() for name in ("settings", "urls", "fill"))
    shutil.copytree(PAGES / "oscar/templates", folder / "templates")
    with applications.django(folder, settings=settings, urls=urls, requirements=site.pip) as origin:
        (folder / "articles.json").write_text(json.dumps(illustrated_articles(folder / "pictures", (600, 600), 3)))
        manage_django(folder, "shell", "-c", fill, requirements=site.pip)
        yield origin


@contextmanager
def jupyterlab(site, folder):
    texts = paragraphs("notebook", 4)
    cells = [{"cell_type": "markdown", "source": f"# Fern survey\n\n{texts[0]}", "metadata": {}, "id": "heading"}]
    for number, source in enumerate((PAGES / "jupyterlab/cells.py").read_text().split("# %%\n")[1:]):
        code = {"cell_type": "code", "source": source.strip(), "outputs": [], "execution_count": None}
        cells.append(code | {"metadata": {}, "id": f"code-{number}"})
        cells.append({"cell_type": "markdown", "source": texts[number + 1], "metadata": {}, "id": f"text-{number}"})
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": cells}
    (folder / "survey.ipynb").write_text(json.dumps(notebook))
    for command in (["jupyter-execute", "--inplace"], ["jupyter-trust"]):
        program, environment = python_programs(*site.pip) / command[0], os.environ | {"HOME": str(folder)}
        run(program, *command[1:], folder / "survey.ipynb", env=environment)
    os.utime(folder / "survey.ipynb", (0, LONG_AGO))
    settings = folder / ".jupyter/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"fetchNews": "false", "checkForUpdates": False}))
    with applications.jupyterlab(folder, JUPYTER_TOKEN) as origin:
        yield origin


def streamlit(site, folder):
    port = free_port()
    command = [python_programs(*site.pip) / "streamlit", "run", PAGES / "streamlit/survey.py", "--server.headless=true"]
    command += ["--server.address=127.0.0.1", f"--server.port={port}", "--browser.gatherUsageStats=false"]
    return listening(command, port, folder)


@contextmanager
def _mariadb(folder):
    """Yields the server's socket."""
    port, socket = free_port(), folder / "mariadb.socket"
    options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    run("mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-name-resolve")
    command = ["/usr/sbin/mariadbd", *options, f"--socket={socket}", "--bind-address=127.0.0.1", f"--port={port}"]
    with listening(command, port, folder):
        yield socket


@contextmanager
def wordpress(site, folder):
    port, root = free_port(), folder / "www"
    shutil.copytree("/usr/share/wordpress", root, ignore=shutil.ignore_patterns(".htaccess", "wp-config.php"))
    shutil.copytree(PAGES / "wordpress", root, dirs_exist_ok=True)
    with _mariadb(folder) as socket:
        articles = illustrated_articles(folder / "pictures", (1200, 675), 8)
        site_facts = {"socket": str(socket), "port": port, "password": PASSWORD, "articles": articles}
        (folder / "site.json").write_text(json.dumps(site_facts))
        run("php", root / "fill.php")
        with listening(["php", "-S", f"127.0.0.1:{port}", "-t", root], port, folder) as origin:
            yield origin


def fava(site, folder):
    port, programs, ledger = free_port(), python_programs(*site.pip), folder / "example.beancount"
    run(programs / "bean-example", "--seed=1", "--date-begin=2024-01-01", "--date-end=2026-01-01", "-o", ledger)
    return listening([programs / "fava", "--host=127.0.0.1", f"--port={port}", ledger], port, folder)


def copyparty(site, folder):
    port, files = free_port(), folder / "files"
    files.mkdir()
    for article in illustrated_articles(files / "pictures", (900, 600), 2):
        (files / f"{article['title']}.txt").write_text("\n\n".join(article["paragraphs"]))
    shutil.copy(PAGES / "mkdocs/docs/growing.md", files / "pictures/README.md")
    command = [python_programs(*site.pip) / "copyparty", "-i", "127.0.0.1", "-p", str(port), "--http-only"]
    return listening([*command, "-a", f"annabel:{PASSWORD}", "-v", f"{files}::r,annabel"], port, folder)


def datasette(site, folder):
    """It serves a table of the Latin, Greek and Cyrillic characters."""
    characters = [chr(code) for code in range(0x21, 0x500) if unicodedata.name(chr(code), "")]
    rows = [(ord(each), each, unicodedata.name(each), unicodedata.category(each)) for each in characters]
    with closing(sqlite3.connect(folder / "unicode.db")) as database, database:
        database.execute("create table characters (code integer primary key, glyph text, name text, category text)")
        database.executemany("insert into characters values (?, ?, ?, ?)", rows)
    port = free_port()
    command = [python_programs(*site.pip) / "datasette", "unicode.db", "--host", "127.0.0.1", "--port", str(port)]
    return listening(command, port, folder)


SERVERS = {
    server.__name__.replace("_", "-"): server
    for server in (mediawiki, django_admin, oscar, jupyterlab, streamlit, wordpress, fava, copyparty, datasette)
}
