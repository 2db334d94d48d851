"""What the user asks to forget."""

import re
from dataclasses import dataclass

from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END
from revoir.model.periods import parse_during
from revoir.model.secrets import Secrets
from revoir.model.urls import host_of, lookup_key, page_url, port_of, site_of, typed_url, within_site


@dataclass(frozen=True, slots=True)
class Target:
    """A site, or some URLs by their look-up keys, or with neither everything; within a time range."""

    site: str | None = None
    port: int | None = None
    keys: frozenset[str] = frozenset()
    since: int = BEGINNING
    until: int = END

    @property
    def is_timed(self) -> bool:
        return (self.since, self.until) != (BEGINNING, END)

    def covers(self, url: str) -> bool:
        if self.site:
            return within_site(host_of(url), self.site) and self.port in (None, port_of(url))
        return not self.keys or lookup_key(url) in self.keys

    def is_named_in(self, text: str) -> bool:
        """Whether something that the user wrote holds an address that this covers."""
        for word in re.findall(r"[^\s\"()]+", text):
            try:
                if self.covers(page_url(typed_url(word))):
                    return True
            except BadInputError:
                continue
        return False


def parse_target(address: str | None, during: str | None, secrets: Secrets) -> Target:
    """A bare host is a site with its subdomains. With a scheme or a path it is one URL."""
    if address is None and during is None:
        raise BadInputError("say what to forget: a URL, a site, or a time range.")
    moment = None if during is None else parse_during(during)
    since, until = (moment.since, moment.until) if moment else (BEGINNING, END)
    if address is None:
        return Target(since=since, until=until)
    url = typed_url(address)
    if re.search(r"[/?#]", address):
        # Secret values in a stored URL are digests, and the user may have copied either form.
        keys = frozenset(lookup_key(page_url(spelling)) for spelling in (url, secrets.url(url)))
        return Target(keys=keys, since=since, until=until)
    port = re.search(r":(\d+)$", address.strip())
    return Target(site_of(url), int(port[1]) if port else None, since=since, until=until)
