"""The address under which archive format 2 stored a URL. It is frozen, and serves only to find what was stored then.

Those rules went by a parameter's name alone, so they also replaced ordinary values, as in `?token=ETH`.
"""

import re
from urllib.parse import quote, unquote

from revoir.model.http.request_fields import PASSWORD_FIELD, plain_name
from revoir.model.redaction.stand_ins import REDACTED, StandIns

_SECRET = re.compile(
    r".*(token|secret|signature|credential|apikey|accesskey|authkey|privatekey|sessionkey|sessionid|sessid|csrf|xsrf)"
    r"|auth|authorization|authcode|jwt|sig|hmac|bearer|codeverifier|saml(response|art)|assertion|oobcode"
)
_SECRET_IF_LONG = re.compile(r"code|key|sid|session|ticket|reset|magic")
_LONG = 16
_PAIR = re.compile(r"(?<=[?&#;])([^=?&#;]+)=([^&#]*)")
_JWT = re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*")
_NESTING = 3


def stored_url(url: str, stand_ins: StandIns, depth: int = 0) -> str:
    """Give the URL without its login."""

    def cleaned(pair: re.Match[str]) -> str:
        return f"{pair[1]}={pair[2] and _value(pair[1], pair[2], has_state, stand_ins, depth)}"

    if "=" not in url and "eyJ" not in url:
        return url
    has_state = "state=" in url
    path, mark, query = url.partition("?")
    url = (_PAIR.sub(cleaned, path) if "=" in path else path) + _PAIR.sub(cleaned, mark + query)
    return _JWT.sub(lambda token: stand_ins.of(token[0]), url) if "eyJ" in url else url


def _value(name: str, value: str, has_state: bool, stand_ins: StandIns, depth: int) -> str:
    plain = plain_name(name)
    if PASSWORD_FIELD.fullmatch(plain):
        return stand_ins.of(unquote(value)) if plain in ("pin", "pass") else REDACTED
    is_long = len(value) >= _LONG or (has_state and plain == "code")
    if _SECRET.fullmatch(plain) or (is_long and _SECRET_IF_LONG.fullmatch(plain)):
        return stand_ins.of(unquote(value))
    if depth >= _NESTING:
        return value
    if "=" in value:
        return stored_url(value, stand_ins, depth + 1)
    inner = unquote(value)
    cleaned = stored_url(inner, stand_ins, depth + 1) if inner != value else inner
    return value if cleaned == inner else quote(cleaned, safe="", errors="replace")
