"""A running manager, and an HTTP client for it that follows nothing and adds nothing."""

import http.client
from dataclasses import dataclass
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

NAVIGATION = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Site": "none", "Accept": "text/html"}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Client:
    def __init__(self, port, token):
        self.port, self.origin = port, f"http://127.0.0.1:{port}"
        self.bearer = {"Authorization": f"Bearer {token}"}

    def send(self, address, headers=(), method="GET", body=None):
        """With no credential but those in `headers`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=170)
        try:
            connection.request(method, address.removeprefix(self.origin), body, dict(headers))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, address, headers=()):
        return self.send(address, self.bearer | dict(headers))

    def navigate(self, address):
        return self.get(address, NAVIGATION)

    def listed(self):
        """Where each row of the table of pages leads."""
        links = LexborHTMLParser(self.get("/").text).css(".listing .title")
        return [self.get(link.attributes["href"]).headers["Location"] for link in links]

    def post(self, address, body):
        return self.send(address, self.bearer | {"Content-Type": "application/x-www-form-urlencoded"}, "POST", body)

    def cookie_from(self, link):
        assert urlsplit(link).port == self.port
        return {"Cookie": self.send(link).headers["Set-Cookie"].partition(";")[0]}
