"""What the user asks to forget."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from revoir.model.addresses.scopes import Scope, listed_scope, parse_scope
from revoir.model.addresses.urls import lookup_key, page_url, site_of, typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END, describe_range
from revoir.model.moments.parsing import parse_during
from revoir.model.text import counted

if TYPE_CHECKING:
    from revoir.model.redaction.secrets import Secrets  # Slow to import.

_WILDCARD = re.compile(r"^(\w+://)?\*?\.|/\*$")


@dataclass(frozen=True, slots=True)
class ForgetTarget:
    """A part of the web, or some URLs by their look-up keys, or with neither everything; within a time range.

    `url` is the one address that the keys stand for, if the user named one.
    """

    scope: Scope | None = None
    keys: frozenset[str] = frozenset()
    since: int = BEGINNING
    until: int = END
    url: str | None = None

    @property
    def site(self) -> str | None:
        """If it is all of a site, or of one port of it."""
        return self.scope.site if self.scope and not self.scope.path else None

    @property
    def port(self) -> int | None:
        return self.scope.port if self.scope else None

    @property
    def wider_site(self) -> Scope | None:
        """The whole site, if it names only a part of one."""
        if self.scope:
            return None if self.scope.is_whole_host else Scope(self.scope.site)
        return Scope(site_of(self.url)) if self.url else None

    @property
    def is_timed(self) -> bool:
        return (self.since, self.until) != (BEGINNING, END)

    @property
    def description(self) -> str:
        if self.scope:
            what = self.scope.description
        elif self.keys:
            what = f"the one address {self.url}" if self.url else counted(len(self.keys), "chosen page")
        else:
            what = "all that was seen"
        return f"{what}{',' if self.scope or self.keys else ''} {describe_range(self.since, self.until)}"

    def covers(self, url: str) -> bool:
        return self.scope.covers(url) if self.scope else not self.keys or lookup_key(url) in self.keys

    def is_named_in(self, text: str) -> bool:
        """Whether something that the user wrote holds an address that this covers."""
        for word in re.findall(r"[^\s\"()]+", text):
            try:
                if self.covers(page_url(typed_url(word))):
                    return True
            except BadInputError:
                continue
        return False


def parse_target(address: str | None, during: str | None, secrets: "Secrets") -> ForgetTarget:
    moment = None if during is None else parse_during(during, to_delete=True)
    return target_between(address, moment.since if moment else BEGINNING, moment.until if moment else END, secrets)


def target_between(address: str | None, since: int, until: int, secrets: "Secrets") -> ForgetTarget:
    """A bare host is a site with its subdomains, and a wildcard what it matches. Anything else is one URL."""
    if address is None:
        if (since, until) == (BEGINNING, END):
            raise BadInputError("say what to forget: a URL, a site, or a time range.")
        return ForgetTarget(since=since, until=until)
    if _WILDCARD.search(typed := address.strip()):
        return ForgetTarget(parse_scope(typed), since=since, until=until)
    url = typed_url(address)
    if not re.search(r"[/?#]", typed):
        return ForgetTarget(listed_scope(typed), since=since, until=until)
    # Secret values in a stored URL are digests, and the user may have copied either form.
    keys = frozenset(
        lookup_key(page_url(spelling)) for spelling in (url, *secrets.stored_forms(url), *secrets.guessed_forms(url))
    )
    return ForgetTarget(keys=keys, since=since, until=until, url=page_url(url))
