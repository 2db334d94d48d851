"""A context for the rewriters whose addresses are easy to read."""

from revoir.replay.rewrite.context import Context


class PlainAddresses:
    def component(self, url, kind):
        return f"/{kind}/{url}"

    def link(self, url):
        return f"/link/{url}"

    def frame(self, position):
        return f"/nested/{position}"


def context(url="https://a.test/d/page", **fields):
    return Context(url, url, PlainAddresses(), **fields)
