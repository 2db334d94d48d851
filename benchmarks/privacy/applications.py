"""Real applications with a login, on loopback. Each says what a user does there, and which secrets that involves.

The secrets come from the application's own database and settings, not from anything that Revoir finds.
"""

import os
import secrets
import subprocess
import sys
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.load import free_port, is_listening, running
from benchmarks.peers import WORK
from tests.support.command import wait_for

PACKAGES = ("django==5.2.20", "jupyterlab==4.7.0")
MEDIAWIKI = Path("/usr/share/mediawiki")
PASSWORD, MISTYPED = "Tr0ub4dor&3-h\u00f6rse", "Tr0ub4dor&3-h\u00f6rsf"
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@dataclass
class Application:
    """A step is a path to open, or the fields to fill in and send. `replayed` is a page, and a selector in it."""

    origin: str
    steps: list[str | dict[str, str]]
    secrets: Callable[[], dict[str, str]]
    replayed: tuple[str, str]


def _program(name):
    programs = WORK / "applications" / "bin"
    if not (programs / name).exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "-q", *PACKAGES], check=True)
    return programs / name


@contextmanager
def _serving(command, port, **options):
    with running(subprocess.Popen(command, **options, **_QUIET)):
        wait_for(lambda: is_listening(port), 120)
        yield f"http://127.0.0.1:{port}"


@contextmanager
def mediawiki(folder):
    port, environment = free_port(), os.environ | {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}
    install = ["php", MEDIAWIKI / "maintenance/install.php", "--dbtype=sqlite", f"--dbpath={folder}", "--scriptpath="]
    install += [f"--confpath={folder}", f"--server=http://127.0.0.1:{port}", f"--pass={PASSWORD}", "Ferns", "Annabel"]
    subprocess.run(install, check=True, env=environment, stdout=subprocess.DEVNULL)
    with (folder / "LocalSettings.php").open("a") as settings:
        settings.write(f'$wgCacheDirectory = "{folder}"; $wgPingback = false;\n')
    special = "/index.php?title=Special:"
    steps = ["/index.php?title=Main_Page", special + "UserLogin"]
    steps += [{"wpName": "Annabel", "wpPassword": one} for one in (MISTYPED, PASSWORD)]
    steps += ["/index.php?title=Fern&action=edit", {"wpTextbox1": "A [[fern]] has no seeds.", "wpSummary": "New"}]
    steps += [special + name for name in ("Watchlist", "Preferences", "ResetTokens", "RecentChanges", "Version")]
    steps += ["/index.php?title=Fern&action=history", "/api.php?action=query&meta=userinfo&uiprop=options&format=json"]

    def known():
        script = 'echo User::newFromName("Annabel")->getTokenFromOption("watchlisttoken");'
        asking = {"input": script, "env": environment, "capture_output": True, "text": True, "check": True}
        return {"watchlist token": subprocess.run(["php", MEDIAWIKI / "maintenance/eval.php"], **asking).stdout.strip()}

    with _serving(["php", "-S", f"127.0.0.1:{port}", "-t", MEDIAWIKI], port, env=environment) as origin:
        yield Application(origin, steps, known, (special + "Preferences", ".oo-ui-tabOptionWidget.oo-ui-optionWidget"))


@contextmanager
def django(folder):
    port, options = free_port(), {"cwd": folder, "check": True, **_QUIET}
    subprocess.run([_program("django-admin"), "startproject", "ferns", folder], **options)
    with (folder / "ferns/urls.py").open("a") as urls:
        urls.write("from django.urls import include\nurlpatterns += [path('', include('django.contrib.auth.urls'))]\n")
    manage = [_program("python"), "manage.py"]
    subprocess.run([*manage, "migrate"], **options)
    making = [*manage, "createsuperuser", "--noinput", "--username=annabel", "--email=annabel@example.org"]
    subprocess.run(making, env=os.environ | {"DJANGO_SUPERUSER_PASSWORD": PASSWORD}, **options)
    script = "from django.contrib.auth import models, tokens; user = models.User.objects.create_user('bob'); "
    script += "print(tokens.default_token_generator.make_token(user))"
    made = subprocess.run([*manage, "shell", "-c", script], cwd=folder, capture_output=True, text=True, check=True)
    reset = made.stdout.split()[-1]
    steps = ["/admin/", *({"username": "annabel", "password": one} for one in (MISTYPED, PASSWORD))]
    steps += [f"/admin/{path}" for path in ("auth/user/", "auth/user/1/change/", "auth/group/add/")]
    steps += [{"name": "Gardeners"}, "/admin/password_change/", f"/reset/Mg/{reset}/", "/admin/no-such-page"]
    with _serving([*manage, "runserver", "--noreload", f"127.0.0.1:{port}"], port, cwd=folder) as origin:
        yield Application(origin, steps, lambda: {"reset token": reset}, ("/admin/auth/user/1/change/", ".selector"))


@contextmanager
def jupyterlab(folder, *, types_token):
    port, token = free_port(), secrets.token_hex(24)
    (folder / "ferns.txt").write_text("A fern has no seeds.")
    command = [_program("jupyter-lab"), "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    command += [f"--IdentityProvider.token={token}", "--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    steps = ["/lab", {"password": token}] if types_token else [f"/lab?token={token}"]
    with _serving(command, port, cwd=folder, env=os.environ | {"HOME": str(folder)}) as origin:
        path = "/lab" if types_token else steps[0]
        yield Application(origin, steps, lambda: {"server's token": token}, (path, ".jp-DirListing-item"))
