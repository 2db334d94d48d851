"""A proxy and a manager that serve every user of a home."""

from contextlib import contextmanager
from dataclasses import dataclass

from revoir.web.server import Manager
from tests.support.servers.manager import Client
from tests.support.servers.proxy import Proxied, basic


@dataclass
class Household:
    proxy: Proxied
    manager: Manager

    def client(self, user):
        return Client(self.manager.port, user.token())

    def common_client(self, user):
        return Client(self.manager.common_port, user.token())

    def fetch(self, user, url, headers=None, suffix=""):
        login = basic(user.name + suffix, user.token())
        return self.proxy.fetch(url, {"Sec-Fetch-Dest": "document"} | (headers or {}) | login)

    def flush(self, *names):
        for name in names:
            self.proxy.accounts.held(name).recording.flush()


@contextmanager
def household(owner):
    with (
        Proxied(owner, everyone=True) as proxy,
        Manager(owner, 0, proxy=(proxy.host, proxy.port), catch_up=proxy.catch_up, everyone=True) as manager,
    ):
        yield Household(proxy, manager)
