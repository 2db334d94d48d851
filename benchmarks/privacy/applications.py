"""Real applications with a login, on loopback. Each says what a user does there, and which secrets that involves.

The secrets come from the application's own database and settings, not from anything that Revoir finds.
"""

import secrets
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks import applications
from benchmarks.applications import PASSWORD, maintain_mediawiki, manage_django

MISTYPED = PASSWORD[:-1] + "f"


@dataclass
class Application:
    """A step is a path to open, or the fields to fill in and send. `replayed` is a page, and a selector in it."""

    origin: str
    steps: list[str | dict[str, str]]
    secrets: Callable[[], dict[str, str]]
    replayed: tuple[str, str]


@contextmanager
def mediawiki(folder):
    special = "/index.php?title=Special:"
    steps = ["/index.php?title=Main_Page", special + "UserLogin"]
    steps += [{"wpName": "Annabel", "wpPassword": one} for one in (MISTYPED, PASSWORD)]
    steps += ["/index.php?title=Fern&action=edit", {"wpTextbox1": "A [[fern]] has no seeds.", "wpSummary": "New"}]
    steps += [special + name for name in ("Watchlist", "Preferences", "ResetTokens", "RecentChanges", "Version")]
    steps += ["/index.php?title=Fern&action=history", "/api.php?action=query&meta=userinfo&uiprop=options&format=json"]

    def known():
        script = 'echo User::newFromName("Annabel")->getTokenFromOption("watchlisttoken");'
        return {"watchlist token": maintain_mediawiki(folder, "eval", input=script)}

    with applications.mediawiki(folder) as origin:
        yield Application(origin, steps, known, (special + "Preferences", ".oo-ui-tabOptionWidget.oo-ui-optionWidget"))


@contextmanager
def django(folder):
    urls = "from django.urls import include\nurlpatterns += [path('', include('django.contrib.auth.urls'))]\n"
    script = "from django.contrib.auth import models, tokens; user = models.User.objects.create_user('bob'); "
    script += "print(tokens.default_token_generator.make_token(user))"
    with applications.django(folder, urls=urls) as origin:
        reset = manage_django(folder, "shell", "-c", script).split()[-1]
        steps = ["/admin/", *({"username": "annabel", "password": one} for one in (MISTYPED, PASSWORD))]
        steps += [f"/admin/{path}" for path in ("auth/user/", "auth/user/1/change/", "auth/group/add/")]
        steps += [{"name": "Gardeners"}, "/admin/password_change/", f"/reset/Mg/{reset}/", "/admin/no-such-page"]
        yield Application(origin, steps, lambda: {"reset token": reset}, ("/admin/auth/user/1/change/", ".selector"))


@contextmanager
def jupyterlab(folder, *, types_token):
    token = secrets.token_hex(24)
    (folder / "ferns.txt").write_text("A fern has no seeds.")
    steps = ["/lab", {"password": token}] if types_token else [f"/lab?token={token}"]
    with applications.jupyterlab(folder, token) as origin:
        path = "/lab" if types_token else steps[0]
        yield Application(origin, steps, lambda: {"server's token": token}, (path, ".jp-DirListing-item"))
