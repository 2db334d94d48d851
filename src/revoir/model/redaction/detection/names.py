"""What the name of a key, a field or a cookie says about its value, and so whether that value is a secret."""

import base64
import re
from enum import Enum, auto
from functools import lru_cache

from revoir.model.http.request_fields import plain_name
from revoir.model.redaction.detection.findings import SecretKind
from revoir.model.redaction.detection.randomness import is_opaque, is_random, is_unusual_password, is_uuid
from revoir.model.redaction.stand_ins import PASSWORD_STAND_IN, REDACTED


class Meaning(Enum):
    ORDINARY = auto()
    PASSWORD = auto()
    MAYBE_PASSWORD = auto()  # `pwd` is also a folder, and `pin` a place on a map.
    CSRF = auto()
    CREDENTIAL = auto()  # `access_token` has no other use.
    TOKEN = auto()  # `token` is also a coin or a word.
    SIGNATURE = auto()  # It opens a URL. Elsewhere it vouches for something public.
    MAYBE_TOKEN = auto()  # `key` and `code` mostly name ordinary things.


CHOSEN_BY_PERSON = (Meaning.PASSWORD, Meaning.MAYBE_PASSWORD)
_KEYS = (
    "api|app|access|auth|private|secret|session|signing|encryption|licen[cs]e|master|client|subscription|stream|rss"
    "|feed|otp|mfa|2fa|webhook|admin|account|recovery"
)
_CODES = "auth|authorization|access|oob|device|recovery|backup"
# How the names end, as patterns for a first, quick search of a body.
CREDENTIAL_ENDINGS = (
    rf"(?:(?:{_KEYS}|sess|form)[ ._-]?keys?|(?:{_CODES})[_-]?codes?|(?:auth|session|login)[_-]?ticket|otp[_-]?seed"
    r"|tokens?|secrets?|jwt|bearer|auth|authorization|credentials?|access|refresh|sess(?:ion)?(?:[_-]?id)?|sid|cookie"
    r"|(?:code|oauth)_?verifier|saml(?:response|art)|assertion|token[_-]?(?:value|string|key)|magic_?link"
    r"|csrf|xsrf|nonce|fb_dtsg)"
    r"(?:[_-]?v?\d|_base|__)?"
)
PASSWORD_ENDINGS = r"pass(?:word|wd|phrase|code)(?:[_-]?confirm(?:ation)?|\d)?|pwd|pass|totp"
TICKET_CHARACTERS = 40  # A help desk's ids are shorter, or in one case.
VAGUE_ENDINGS = r"code|key|ticket|reset|magic"
ONLY_IN_URL_ENDINGS = (
    r"token_?hash|signature|sig|hmac|pass\d?|pw\d?|pin|otp|cv[vc]\d?|csc|ssn|card_?number|cc_?num(?:ber)?|credit_?card"
)

_MEANINGS = {
    Meaning.ORDINARY: r".*(page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|resume"
    r"|resumption|scroll|start|end|after|before|offset|marker|change|version|cache|tracking|idempotency|design|public)tokens?",
    Meaning.CSRF: r".*(csrf|xsrf|antiforgery|authenticity|requestverification).*"
    r"|.*(edit|patrol|watch|rollback|form|wplogin|createaccount)token"
    r"|.*nonce|sesskey|fbdtsg|formkey|requesttoken",
    Meaning.PASSWORD: r".*pass(word|wd|phrase|code)(confirm(ation)?|\d)?|.*(cardnumber|ccnum(ber)?|creditcard)"
    r"|.*(onetime|security|otp|mfa)code|(user|new|old|login|db|admin|smtp)(pass|pwd?)\d?|t?otp|(card|cc)?(cvv|cvc)\d?|ssn",
    Meaning.MAYBE_PASSWORD: r".*pwd|(pass|pw)\d?|pin|csc",
    Meaning.CREDENTIAL: r".*(access|refresh|auth|authentication|session|bearer|api|private|security|jwt)token"
    r"|idtoken|.*(client|api|app|token|consumer)secret|.*(api|secret|secretaccess|private)key|(php|j|asp)sess(ion)?id",
    Meaning.TOKEN: r".*(tokens?|token(value|string|key)|secrets?|jwt|credentials?|sess(ion)?id|authorization|cookie)"
    rf"|.*(({_KEYS})keys?|(auth|session|login)ticket|otpseed)|o?auth|bearer|(jwt|tokens?)?(access|refresh)|sess(ion)?"
    rf"|sid|({_CODES})codes?|(code|oauth)verifier|magiclink|saml(response|art)|assertion",
    Meaning.SIGNATURE: r".*signature|sig|hmac|tokenhash",
    Meaning.MAYBE_TOKEN: rf"{VAGUE_ENDINGS}|(reset|activation|confirm(ation)?|verification|login|invite)(key|code)",
}
_MEANING = re.compile("|".join(f"(?P<{meaning.name}>{pattern})" for meaning, pattern in _MEANINGS.items()))
_EDITION = re.compile(r"(?:v?\d|base)$")
_NO_TOKEN = re.compile(
    r".*(ids?|hash|sha\d*|md5|digest|checksum|etag|cursor|version|revision|commit|build|ref|avatar|image|photo|picture"
    r"|url|uri|name|fingerprint|publickey|address|salt|sub|slug|number)"
)
_THING_WITH_ID = re.compile(
    r".*(user|account|profile|owner|customer|org|organi[sz]ation|company|tenant|workspace|team|group|role|project)s?"
)
_SIGNING_IN = re.compile(
    r"(?<![a-z])(?:log[_-]?[io]n|sign[_-]?(?:in|on|up)|o?auth(?:enticate|orize|n)?|token|session)(?![a-z])",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(r"[?&;](?:u|usr|user_?(?:name|id)?|login|e?mail|account|card\w*)=", re.IGNORECASE)
_FOLDER = re.compile(r"[/~]|\.\.?(?:/|$)|[A-Za-z]:[\\/]|[\w.-]+/[\w./-]*$")
_USUAL_FOLDER = re.compile(
    r"home|docs?|documents|downloads?|uploads?|files|images?|img|photos?|pictures|music|videos?|media|desktop|src|lib"
    r"|bin|etc|var|usr|te?mp|www|data|logs?|backups?|archives?|assets|shared?|projects?|reports?",
    re.IGNORECASE,
)
_BROWSES_FILES = re.compile(
    r"(?<![a-z])(?:brows(?:e|er)|explorer|file_?manager|(?:dir|folder|file)list|listdir)(?![a-z])"
    r"|[?&;](?:(?:cmd|do|op|action)=(?:ls|cd|dir|list)\b|(?:sort|order)(?:_?by)?=)",
    re.IGNORECASE,
)
_PASSWORD_STEP = re.compile(
    r"forgot(?:ten)?|lost|reset|recover|change|changed|update|updated|expired|invalid|wrong|incorrect|mismatch|required"
    r"|failed|error|sent"
)
_SWITCHES = ("true", "false", "yes", "no", "on", "off", "null", "undefined")
_PLACEHOLDER = re.compile(
    r"[A-Z]+(?:_[A-Z]+)+|[xX*._-]{3,}|.*(?:\.{3}|…)|[<\[{$:].*|(?i:your|my|example|insert)[A-Za-z_-]+"
)

_ASKS = re.compile(r"(?:has|is|needs?|requires?|forgot|reset|change|show|last)[ _A-Z]|(?i:has|is|last)[ _]")
_SEED_COLUMN = re.compile(r".*totp|otpauth")
_EXPRESSION = re.compile(r"^[_$!&*%]|[(\[{]|&&|\|\||==|^\w+(?:\.[A-Za-z_]\w*)+$")
_BLANK_FOR_PASSWORD = re.compile(
    r"""\{[{%]|[$#]\{|<[%?]|['"] ?[+.]|\{[A-Za-z_.]*(?:\}/?)?$|(?:<[A-Za-z_ -]+>|\$?(?:[A-Z]+_)*PASSWORD)$"""
)


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning:
    if name == "_token":  # Laravel's and Symfony's name for it.
        return Meaning.CSRF
    found = _MEANING.fullmatch(_EDITION.sub("", plain_name(name)))
    return Meaning[found.lastgroup] if found and found.lastgroup else Meaning.ORDINARY


def is_for_signing_in(url: str) -> bool:
    return bool(_SIGNING_IN.search(url.partition("?")[0].split("/", 3)[-1]))


def secret_under_key(name: str, value: str, *, signs_in: bool = False) -> SecretKind | None:
    """For a key in a document or in data. Less is asked of a value in the answer to a sign-in."""
    match meaning_of(name):
        case _ if REDACTED in value:
            return None
        case Meaning.PASSWORD | Meaning.MAYBE_PASSWORD:
            return SecretKind.PASSWORD if _is_no_label(value) else None
        case Meaning.CSRF:
            return SecretKind.CSRF if is_random(value, 8) or _is_made_up(value, 16) else None
        case Meaning.CREDENTIAL:
            is_secret = is_random(value, 10) or _is_made_up(value, 16) or (signs_in and is_opaque(value, 6))
        case Meaning.TOKEN:
            is_secret = is_random(value) or (signs_in and (is_random(value, 8) or _is_made_up(value, 12)))
        case Meaning.MAYBE_TOKEN:
            is_secret = is_random(value) and (signs_in or (plain_name(name) == "ticket" and _is_no_id(value)))
        case _:
            return None
    return SecretKind.TOKEN if is_secret else None


def is_handed_out(name: str, value: str) -> bool:
    """For a key that says nothing, in the data that answers a password. A user's id or picture is there too."""
    plain = plain_name(name)
    is_named = meaning_of(name) is Meaning.CSRF or _NO_TOKEN.fullmatch(plain) or plain.endswith(("token", "tokens"))
    if is_uuid(value) and _THING_WITH_ID.fullmatch(plain):
        return False
    is_too_long_for_id = name == "id" and len(value) >= 64 and not value.islower()
    is_session = plain in ("tokenid", "sessionhash", "authhash", "loginhash") and not is_uuid(value)
    return (not is_named or is_too_long_for_id or is_session) and is_random(value, 20) and REDACTED not in value


def heads_secrets(heading: str) -> bool:
    """Whether the cells of that column are worth a look. A sentence may end in `password` too."""
    is_named = meaning_of(heading) in (*CHOSEN_BY_PERSON, Meaning.CREDENTIAL, Meaning.TOKEN)
    is_name = heading.count(" ") < 4 and not _ASKS.match(heading) and not re.search(r"[=.?]", heading[-1:])
    return is_name and (is_named or bool(_SEED_COLUMN.fullmatch(plain_name(heading))))


def secret_in_column(heading: str, value: str) -> SecretKind | None:
    """For a file of rows. Whatever stands under `password` is one, however plain."""
    if not value or REDACTED in value or value.lower() in (*_SWITCHES, "0", "1", "-", "n/a", "none"):
        return None
    if _SEED_COLUMN.fullmatch(plain_name(heading)):
        return SecretKind.TOKEN if is_random(value.replace(" ", "")) else None
    if meaning_of(heading) is Meaning.PASSWORD or plain_name(heading) == "pw":
        return None if is_blank_for_password(value) else SecretKind.PASSWORD
    if plain_name(heading).endswith(("recoverycode", "backupcode", "recoverycodes", "backupcodes")):
        return SecretKind.RECOVERY_CODE
    return secret_under_key(heading, value)


def is_unquoted_password(value: str) -> bool:
    """After `password:` in a message or a file of settings. A script has an expression there."""
    is_mixed = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    is_drawn = (is_mixed and is_random(value, 8)) or bool(re.search(r"[!@#%^*&]", value) and re.search(r"\d", value))
    return is_drawn and _is_no_label(value) and not _EXPRESSION.search(value) and REDACTED not in value


def may_be_plain_password(value: str) -> bool:
    """Where a password belongs: whether this is more than a type, a switch or a manual's blank."""
    is_type = value.lower() in (*_SWITCHES, "string", "text", "required", "optional", "hidden", "none")
    return len(value) > 3 and not (is_type or _PLACEHOLDER.fullmatch(value) or value.startswith(("/", "http")))


def is_blank_for_password(value: str) -> bool:
    """What a template, a script or a manual has where the password goes."""
    return bool(_BLANK_FOR_PASSWORD.match(value))


def _is_made_up(value: str, shortest: int) -> bool:
    has_digit = any(map(str.isdigit, value))
    return is_opaque(value, shortest) and has_digit and not value.isdigit() and not _PLACEHOLDER.fullmatch(value)


def _is_no_id(value: str) -> bool:
    """An id that is as long is a UUID, a hash, a title, or text in Base64, as GraphQL's ids are."""
    drawn = max(re.split(r"[^A-Za-z0-9]", value), key=len)
    is_mixed = all(re.search(kind, drawn) for kind in ("[a-z]", "[A-Z]", "[0-9]")) and is_random(drawn)
    is_text = base64.b64decode(drawn[: len(drawn) // 4 * 4]).isascii()
    return len(value) >= TICKET_CHARACTERS and is_mixed and not is_text


def _is_no_label(value: str) -> bool:
    """Under the key `password`, most data has a caption, a message, a selector or an address."""
    if " " in value or "passw" in value.lower() or value.startswith(("/", "http", "{", "$2", "$argon", "pbkdf2")):
        return False
    is_mixed = any(map(str.isdigit, value)) or (is_random(value, 12) and not value[1:].islower())
    return value.isascii() and is_mixed and is_unusual_password(value)


def secret_in_query(name: str, value: str, url: str) -> SecretKind | None:
    """For a parameter of a URL, where its neighbours help to tell."""
    if value == PASSWORD_STAND_IN and meaning_of(name) in CHOSEN_BY_PERSON:
        return SecretKind.PASSWORD  # A replayed page sends this, and a URL has a shorter constant.
    if not value or REDACTED in value or value.lower() in _SWITCHES:
        return None
    match meaning_of(name):
        case Meaning.PASSWORD:
            is_switch = value in ("0", "1") and not plain_name(name).startswith("pass")
            is_step = _PASSWORD_STEP.fullmatch(value) and not _ACCOUNT.search(url)  # As in `?password=forgot`.
            return None if is_switch or is_step or is_blank_for_password(value) else SecretKind.PASSWORD
        case Meaning.MAYBE_PASSWORD:
            return _maybe_password(plain_name(name), value, url)
        case Meaning.CREDENTIAL:
            is_secret = is_random(value, 8) or not _PLACEHOLDER.fullmatch(value)
        case Meaning.TOKEN | Meaning.SIGNATURE | Meaning.CSRF if plain_name(name) != "nonce":
            # Not `token=1INCH`, `token=usdt-trc20` or `auth=oauth2`.
            is_one_word = value.isalnum() and not value.isupper() and name.lower().endswith(("token", "secret"))
            is_secret = is_random(value.replace(" ", "+"), 8) or _is_made_up(value, 6 if is_one_word else 20)
        case Meaning.MAYBE_TOKEN:
            is_oauth = name == "code" and "state" in url
            is_long = is_random(value) and not value.isdigit()
            is_secret = is_long or (is_oauth and (is_random(value, 10) or _is_made_up(value, 24)))
        case _:
            return None
    return SecretKind.IN_URL if is_secret else None


def _maybe_password(name: str, value: str, url: str) -> SecretKind | None:
    if _FOLDER.match(value) and not is_random(value):
        return None
    if is_random(value, 20):
        return SecretKind.IN_URL  # Too long to be guessed from its digest, and it may pick the page.
    is_mixed = len(value) >= 6 and not value.isdigit() and not value.replace("-", "").isalpha()
    if _ACCOUNT.search(url) or is_for_signing_in(url) or (is_mixed and name != "pin"):
        return SecretKind.PASSWORD
    if name.endswith("pwd"):  # In doubt it is a password, and a digest of a word would give the word away.
        is_folder = name == "pwd" and (_USUAL_FOLDER.fullmatch(value) or _BROWSES_FILES.search(url))
        return None if is_folder else SecretKind.PASSWORD
    return SecretKind.IN_URL if name == "pin" and value.isdigit() and len(value) == 4 else None
