"""Delivering events by e-mail and to a webhook.

An alert leaves its queue only once it has arrived. A crash between the two sends it again, under the same id. One that
the receiver keeps refusing is set aside, so that it holds up no other.
"""

import asyncio
import json
import smtplib
import socket
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import format_datetime
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohappyeyeballs import AddrInfoType

from revoir.archive.rule_history import Alert, RuleHistory
from revoir.consistency.pages.fetching import AGENT, ask
from revoir.consistency.watching.alert_text import alert_text, event_id, headline, one_line, webhook_payload
from revoir.home.user import User
from revoir.home.watching import EMAIL, WatchSettings
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.moments import now, to_datetime
from revoir.model.rule_events import Change, Event
from revoir.model.text import well_formed
from revoir.proxy.failures import RelayError, Timeouts, explained
from revoir.proxy.live.chaining import Chain
from revoir.proxy.live.reach import is_inside
from revoir.proxy.live.upstream import Asker, Upstream
from revoir.proxy.wire.targets import Origin, parse_target
from revoir.system.environment import SMTP_PASSWORD
from revoir.system.trust import trusted_authorities

KEYRING_SERVICE = "revoir-smtp"
_TIMEOUT_SECONDS = 15
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5, 3600
_REFUSALS_BORNE = 3
_PASSING_4XX = (408, 425, 429)


class DeliveryError(RevoirError):
    """An alert did not arrive."""


class RefusalError(DeliveryError):
    """The receiver turned it down, and is likely to do so again."""


def keyring_name(user: User, settings: WatchSettings) -> str:
    """It names the server, so that the password is never offered to another."""
    return f"{user.name} {settings.login} {urlsplit(settings.smtp).hostname}"


@dataclass(frozen=True)
class Courier:
    """`origin` is the manager's. A confined courier gets no way into this machine, nor its environment's password."""

    user: User
    settings: WatchSettings
    origin: str
    is_confined: bool
    environment: Mapping[str, str] = field(repr=False)

    def deliver_due(self, history: RuleHistory) -> bool:
        """Tries the oldest alert of each channel. Returns whether any was due."""
        longest = _LONGEST_RETRY_SECONDS * 1_000_000  # A longer wait means that the clock has stepped back.
        due = [alert for alert in history.next_alerts() if not 0 < alert.due - now() <= longest]
        for alert in due:
            try:
                if alert.channel in self.settings.channels:
                    self.send(alert.channel, alert.event)
            except DeliveryError as error:
                _note_failure(history, alert, error)
            else:
                history.remove_alert(alert)
        return bool(due)

    def send_test(self) -> None:
        if not self.settings.channels:
            raise BadInputError("there is nowhere to send it. Give an e-mail address or a webhook.")
        for channel in self.settings.channels:
            try:
                self.send(channel, Event("Test alert", Change.TEST, now(), ()))
            except DeliveryError as error:
                raise DeliveryError(f"the alert by {channel} failed: {error}") from error

    def send(self, channel: str, event: Event) -> None:
        try:
            (self._mail if channel == EMAIL else self._post)(event)
        except (OSError, UnicodeError, BadInputError, RelayError) as error:
            is_refusal = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
            raise (RefusalError if is_refusal else DeliveryError)(one_line(_cause(error))[:300]) from error

    def _message(self, event: Event) -> EmailMessage:
        message = EmailMessage()
        message["From"], message["To"] = self.settings.sender or self.settings.email, self.settings.email
        # The library decodes encoded words, and these can hold line ends.
        name = well_formed(one_line(event.rule))[:120].replace("=?", "= ?")
        message["Subject"] = f"[Revoir] {name}: {headline(event)}"
        message["Date"] = format_datetime(to_datetime(event.time))
        message["Message-ID"] = f"<{event_id(event)}@revoir.invalid>"
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(alert_text(event, self.origin), cte="quoted-printable")
        return message

    def _mail(self, event: Event) -> None:
        server = urlsplit(self.settings.smtp)
        is_implicit = server.scheme == "smtps"
        host, tls = server.hostname or "", trusted_authorities(self.environment)
        with self._connect(host, server.port or (465 if is_implicit else 587)) as plain:
            is_local = ip_address(plain.getpeername()[0]).is_loopback
            connection = tls.wrap_socket(plain, server_hostname=host) if is_implicit else plain
            with closing(connection), closing(_Session(host, connection)) as smtp:
                if not is_implicit and (self.settings.login or not is_local):
                    smtp.starttls(context=tls)  # Raises if it is not offered.
                if self.settings.login:
                    smtp.sign_in(self.settings.login, self._password())
                smtp.send_message(self._message(event))
                with suppress(OSError):  # It has arrived.
                    smtp.quit()

    def _password(self) -> str:
        if not self.is_confined and (password := self.environment.get(SMTP_PASSWORD)):
            return password
        import keyring.errors  # Slow to import.

        with suppress(keyring.errors.KeyringError):
            if password := keyring.get_password(KEYRING_SERVICE, keyring_name(self.user, self.settings)):
                return password
        other_way = "" if self.is_confined else f", or set {SMTP_PASSWORD} for that command"
        raise DeliveryError(
            f"there is no SMTP password. Put it in the keyring with `revoir rules watch --password`{other_way}."
        )

    def _post(self, event: Event) -> None:
        """Follows no redirect, and uses no proxy."""
        body = json.dumps(webhook_payload(event, self.origin)).encode()
        headers = (("User-Agent", AGENT), ("Content-Type", "application/json"), ("Content-Length", str(len(body))))
        upstream = (_OutsideOnly if self.is_confined else Upstream)(
            None, Chain({}), trusted_authorities(self.environment), Timeouts()
        )

        async def post() -> int:
            async with asyncio.timeout(2 * _TIMEOUT_SECONDS):
                connection, response = await ask(upstream, "POST", parse_target(self.settings.webhook), headers, body)
            connection.abort()
            return response.status

        try:
            status = asyncio.run(post())
        except OSError as error:
            raise explained(error) from None
        if not 200 <= status < 300:
            is_refusal = 400 <= status < 500 and status not in _PASSING_4XX
            raise (RefusalError if is_refusal else DeliveryError)(f"the webhook answered HTTP {status}.")

    def _connect(self, host: str, port: int) -> socket.socket:
        """Connects to the very addresses that were judged, so a name cannot change its answer in between."""
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        if self.is_confined:
            _refuse_inside(addresses)
        for address in addresses[:-1]:
            with suppress(OSError):
                return socket.create_connection((address, port), _TIMEOUT_SECONDS)
        return socket.create_connection((addresses[-1], port), _TIMEOUT_SECONDS)


class _OutsideOnly(Upstream):
    async def permitted_addresses(self, asker: Asker, origin: Origin) -> Sequence[AddrInfoType]:
        addresses = await super().permitted_addresses(asker, origin)
        _refuse_inside(address[4][0] for address in addresses)
        return addresses


def _refuse_inside(addresses: Iterable[str]) -> None:
    if any(map(is_inside, addresses)):
        raise DeliveryError("only whoever started Revoir may send alerts to this machine or a link-local address.")


def _note_failure(history: RuleHistory, alert: Alert, error: DeliveryError) -> None:
    if isinstance(error, RefusalError) and str(error) == alert.error and alert.attempts + 1 >= _REFUSALS_BORNE:
        history.give_up(alert, str(error))
    else:
        wait = min(_FIRST_RETRY_SECONDS * 2**alert.attempts, _LONGEST_RETRY_SECONDS)
        history.postpone(alert, now() + wait * 1_000_000, str(error))


class _Session(smtplib.SMTP):
    """Over a connection that is already open."""

    def __init__(self, host: str, connection: socket.socket) -> None:
        self._connection = connection
        super().__init__(host, local_hostname="localhost")

    def _get_socket(self, *_: object) -> socket.socket:
        return self._connection

    def sign_in(self, login: str, password: str) -> None:
        """The library's `login` takes only ASCII, and its error quotes a character of the password."""
        if (login + password).isascii():
            self.login(login, password)
            return
        self.ehlo_or_helo_if_needed()
        if "PLAIN" not in self.esmtp_features.get("auth", "").upper().split():
            raise DeliveryError("the SMTP server lacks AUTH PLAIN, so the login and the password must be ASCII.")
        credentials = f"\0{login}\0{password}".encode(errors="surrogateescape")
        code, answer = self.docmd("AUTH", f"PLAIN {b64encode(credentials).decode()}")
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, answer)


def _cause(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        error = smtplib.SMTPResponseException(*next(iter(error.recipients.values())))
    if not isinstance(error, smtplib.SMTPResponseException):
        return str(error) or type(error).__name__
    answer = error.smtp_error
    words = answer.decode(errors="replace") if isinstance(answer, bytes) else answer
    return f"the SMTP server answered {error.smtp_code} {words}"
