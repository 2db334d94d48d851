"""Keeps a third-party client that is built on requests from reaching anything but the manager."""

from requests.adapters import HTTPAdapter


class _Refusing(HTTPAdapter):
    def send(self, request, **_):
        raise AssertionError(f"the client tried to reach {request.url}")


def confined(session, client):
    session.trust_env = False
    session.adapters.clear()
    session.mount("", _Refusing())
    session.mount(f"{client.origin}/", HTTPAdapter())
    session.headers.update(client.bearer)
    return session
