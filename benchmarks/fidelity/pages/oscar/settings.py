# Added to the settings of a new Django project.
# ruff: noqa: F403, F405
from collections import defaultdict

import oscar
from oscar.defaults import *


class NoMigrations(defaultdict):
    """Making the tables outright is many times quicker."""

    def __contains__(self, application):
        return True


MIGRATION_MODULES = NoMigrations(lambda: None)
INSTALLED_APPS = [*oscar.INSTALLED_APPS, "sorl.thumbnail"]
MIDDLEWARE += ["oscar.apps.basket.middleware.BasketMiddleware"]
TEMPLATES[0]["DIRS"] = [BASE_DIR / "templates"]
TEMPLATES[0]["OPTIONS"]["context_processors"] += [
    "oscar.apps.search.context_processors.search_form",
    "oscar.apps.checkout.context_processors.checkout",
    "oscar.apps.communication.notifications.context_processors.notifications",
    "oscar.core.context_processors.metadata",
]
AUTHENTICATION_BACKENDS = ["oscar.apps.customer.auth_backends.EmailBackend"]
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.whoosh_backend.WhooshEngine", "PATH": "index"}}
SITE_ID, MEDIA_ROOT, MEDIA_URL = 1, BASE_DIR / "pictures", "/media/"
OSCAR_SHOP_NAME = "The Fernery"
