"""The forms that secrets take: the cues that one pass looks for, and the patterns with which `forms` reads on."""

import re
from functools import cache
from typing import Any

from revoir.model.redaction.detection import names, recovery_codes
from revoir.model.redaction.detection.escapes import EQUALS, ESCAPED_IN_TOKEN, QUOTE, SLASH, linear
from revoir.model.redaction.stand_ins import REDACTED

_NAMES = f"{names.CREDENTIAL_ENDINGS}|{names.PASSWORD_ENDINGS}"
_BLANK = r"(?:\s|\\{1,2}[nt]|%20)*"
_GAP = r"(?:\s|\\n)+"
_COLON = rf"{_BLANK}(?::|%3[aA]){_BLANK}"
_COMMA = rf"{_BLANK}(?:,|%2[cC]){_BLANK}"
# From a key to its value: in JSON, a script or an attribute; in YAML's blocks and lists; in `setItem(…, …)`;
# and in `{name: …, value: …}`.
_TO_VALUE = (
    rf"(?:{QUOTE}?\]?(?:{_COLON}|\s*=>?\s*)"
    rf"(?:\[{_BLANK}|(?:[|>]|&gt;)-?{_GAP}|-\s|\{{{_BLANK}{QUOTE}?(?:value|id|key){QUOTE}?{_COLON})?"
    rf"|{QUOTE}{_COMMA}(?:{QUOTE}?[vV]alue{QUOTE}?{_COLON})?|{QUOTE}?{_GAP}[vV]alue(?:=|: ))"
)
# From a caption or an XML tag to the text after it.
_TO_TEXT = (
    rf"(?:{QUOTE}?(?: [A-Za-z:-]+=\"[^\"<>]*\"){{0,3}}>|\sis:?|:| \|)?\s*(?:<[^<>]*>\s*){{0,5}}"
    r'(?:<!\[CDATA\[|<input(?: [a-z-]+(?:="[^"<>]*")?){0,6} value=")?'
)
# In a component's attribute the value is a script's string, as in `:token="'…'"`. Not so in `token="'+token+'"`.
_TO_BOUND_STRING = r"""\]?=(?:"(?:['`]|&quot;|&#(?:0?39|x27);)|'")"""
_SCHEME = r"(?:(?:Bearer|[Tt]oken|Basic|JWT)(?: |%20))?"
_MEMBER = r'\s*"\w+"\s*:\s*(?:"[^"]*"|[\w.]+)\s*,'
_IN_VALUE = r"""[^\s"'&<>]"""
_RESET_WORDS = (
    r"reset|recover|recovery|password|verify|verification|confirm|confirmation|activate|activation|magic|magic-?link"
    r"|invites?|invitations?|unsubscribe|token|(?:auto)?login|sign[_-]?in|webhooks?|forgot|callback|passwordless"
)
_RESET_STEP = rf"[/_Ff;-](?i:(?:{_RESET_WORDS})(?:[_-]?(?:password|e?mail|account))?)"
_KEY_FORMATS = (
    r"(?:AKIA|ASIA)[A-Z2-7]{16}",  # Amazon
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|gl(?:pat|rt|dt|ptt)-[\w-]{20,}",  # GitHub, GitLab
    r"xox[abeprs]-[A-Za-z0-9-]{20,}|xapp-\d-[A-Za-z0-9-]{20,}",  # Slack
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",  # Stripe
    r"sk-(?:(?:proj|ant|svcacct|or)-[\w-]{32,}|[A-Za-z0-9]{32,})",  # Language models
    r"AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{24,}",  # Google
    r"npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|hf_[A-Za-z0-9]{34}|dckr_pat_[\w-]{24,}",  # Registries
    r"SG\.[\w-]{22}\.[\w-]{43}|shp(?:at|ca|pa|ss)_[0-9a-f]{32}|do[opr]_v1_[0-9a-f]{64}|hvs\.[\w-]{24,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
)
# Slack's webhooks, Telegram's bots, private calendars and links that sign in: what follows is the secret.
_SECRET_ADDRESSES = (
    rf"services{SLASH}T[A-Z0-9]+{SLASH}B[A-Z0-9]+{SLASH}|/bot\d+:|/private-"
    rf"|(?:auth|login|sign[_-]?in){SLASH}(?:link|e?mail|otp|code){SLASH}"
)
_KEY_STARTS = (
    r"AKIA|ASIA[A-Z2-7]{4}|gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|whsec_"
    r"|sk-(?:proj-|ant-|svcacct-|or-|[A-Za-z0-9]{12})|AIza|ya29\.|GOCSPX-|npm_|pypi-AgE|hf_|dckr_pat_|SG\."
    r"|shp(?:at|ca|pa|ss)_|do[opr]_v1_|hvs\.|AGE-SECRET-KEY-"
)
# Manuals are full of `user:password@host`.
BLANK_TO_FILL_IN = re.compile(rf"pass|secret|token|{REDACTED}|^(?:pwd?|[x*.]+|[$%{{\[<].*)$", re.IGNORECASE)


def for_bytes(pattern: str, flags: int = 0) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), flags)


class Patterns:
    """Compiled at the first find, since most commands never have one."""

    def __init__(self) -> None:
        token = rf"(?:[\w+/=.~%-]++|{ESCAPED_IN_TOKEN})++"
        quoted = rf"(?:[\w+/=.-]++|(?!{QUOTE})[^\s<>])++"
        in_query = rf"(?:[^\s\"'<>&#;?\\`)\]]++|{ESCAPED_IN_TOKEN})++"
        segment = rf"(?:(?!{SLASH}|%2[27])[\w.~=:%-]){{1,500}}+"
        self.name_end = for_bytes(rf"(?:{_NAMES}|{names.VAGUE_ENDINGS})(?![a-z0-9_])", re.I)
        self.escape_before = for_bytes(r"%(?:25)*[0-9A-Fa-f]{2}|\\(?:u00[0-9A-Fa-f]{2}|x[0-9A-Fa-f]{2}|[nrt])")
        self.name_backwards = for_bytes(r"[\w.$\[\]-]*")
        self.caption = for_bytes(
            r"(?:^|[>\n])\s*(?:(?:your|new|api|access|personal|secret|client|auth)\s)*\w+:?$", re.I
        )
        self.value = for_bytes(
            rf"(?:{_TO_VALUE}{QUOTE}|{_TO_BOUND_STRING}(?![+,.${{])){_SCHEME}(?P<quoted>{quoted})(?={QUOTE}|$)"
            rf"|{_TO_VALUE}{_SCHEME}(?P<bare>{token})"
        )
        self.next_value = for_bytes(rf"{QUOTE}{_COMMA}{QUOTE}(?P<quoted>{quoted})(?={QUOTE}(?!{_COLON}))")
        self.key_end = for_bytes(rf"{QUOTE}{_COLON}")
        self.text = for_bytes(rf"{_TO_TEXT}(?P<bare>{token})")
        self.equals = for_bytes(EQUALS)
        self.in_query = for_bytes(in_query)
        self.in_own_query = for_bytes(r"(?:[^&#;]++|;(?![\w.-]{1,40}=))++")
        self.nested_end = for_bytes(r"%(?:25)?2[2367]|%3[bB]")
        self.url_backwards = for_bytes(r"[^\s\"'<>]*")
        self.segments = for_bytes(rf"(?:{SLASH}({segment}))(?:{SLASH}({segment}))?(?:{SLASH}({segment}))?")
        self.whole_segment = for_bytes(r"[\w-]++(?!\.\w)")
        self.expression = for_bytes(r"[a-z_$]{1,2}\}*$|[\w.$]+(?:\.value\b|\(\w*$)")
        self.records = for_bytes(r'"\s*:\s*\[[^\]]*+|[^}]*+')
        self.concatenation = for_bytes(rf"={QUOTE}\+[\w$.]{{1,64}}+(?:[(\[;,)}}]|\+{QUOTE})")
        self.held = for_bytes(r'"(?:key|value)"\s*:\s*"([^"]++)"', re.I)
        self.link_rest = for_bytes(r"[^\s\"'<>\\]{1,1000}")
        self.link_secret = for_bytes(r"(?:[?&;](?:[tckh]|hash|tk|link)=|^\?id=(?=[^&]*$)|^#)([\w.~%-]++=*+)")
        self.unquoted = for_bytes(r"(?:(?!&(?:\w+=|quot;|#|lt;|gt;))[^\s\"'`<>\\,;)}]){8,200}+(?![(\[])")
        self.groups = for_bytes(r"(?:[A-Z2-7]{4} ){3,15}[A-Z2-7]{4}\b|(?:[a-z2-7]{4} ){3,15}[a-z2-7]{4}\b")
        self.tag = for_bytes(r"(?:<|\\u003c|\\x3c)(input|meta|textarea)(?=\s|\\[nt])", re.I)
        self.attribute = for_bytes(
            rf"(?:[\s/]|\\{{1,2}}[nt])*+([^\s=<>/\\]++)(?:\s*=\s*(?:({QUOTE})(.*?)\2|([^\s>]*)))?", re.S
        )
        self.token = for_bytes(token)
        self.jwt = for_bytes(r"eyJ[\w-]{8,}+=*\.(?:e[wy][\w-]{8,}+=*\.[\w-]*+|[\w-]*+(?:\.[\w-]{8,}+){3})")
        self.key = for_bytes(rf"(?:{'|'.join(_KEY_FORMATS)})(?![A-Za-z0-9])")
        self.private_key = for_bytes(r"(?:\s|\\+[rn]|<br ?/?>)*+((?:[^-]|-(?!-)){60,}+)(?:-----END|$)")
        self.user_option = for_bytes(r"([^\s:\"'<>&]++):((?:(?!&(?:quot|#\w+|lt);)[^\s\"'`<>\\])*+)")
        self.credential_word = for_bytes(r"\b(?:token|secret|password|(?:api|access|private)[ _-]?key)\b", re.I)
        self.search_before = for_bytes(r"[?&;](?:q|query|search)=$")
        self.condition_before = for_bytes(r"(?:[;{}(,&|!>]|\)(?=\?))[\w.$]*\?$")
        self.branch = for_bytes(r"(?:!?[\w$]{1,2}|[\w$]+\.[A-Za-z_.$]+):")
        self.account = for_bytes(r'"(?:user(?:_?name)?|login|e?mail)"\s*:\s*"([^"]++)"', re.I)
        self.site = for_bytes(r'"(?:ur[il]|origin|hostname|website)"\s*:\s*"http', re.I)
        self.login = for_bytes(r"[^\s/:@\"'<>\\]{0,100}+:([^\s/@\"'<>\\]{1,200}+)@[\w\[]")


compiled = cache(Patterns)


def _parameter_cue(endings: str, value: str) -> str:
    return rf"(?i:{endings})(?:\]|%5[dD])?{EQUALS}{value}"


def cue_patterns(signs_in: bool) -> dict[str, str]:
    """What to look for in the one pass, by the name of the reader that takes it from there."""
    keys = f"{_NAMES}|{names.VAGUE_ENDINGS}" if signs_in else _NAMES
    return {
        "field": rf"\s(?i:(?:(?:type|name|id|autocomplete|property)\s*=\s*{QUOTE}?[\w.:$\[\]-]*"
        rf"|aria-label=\"[\w ]*)(?:{_NAMES})\]?(?:{QUOTE}|[\s/>]))",
        "parameter": _parameter_cue(f"{_NAMES}|{names.ONLY_IN_URL_ENDINGS}", _IN_VALUE)
        + "|"
        + _parameter_cue(names.VAGUE_ENDINGS, _IN_VALUE + "{10}"),
        "key": rf"(?i:{keys})(?:{_TO_VALUE}(?:{QUOTE}[^\s\"'<>]{{3}}|{_SCHEME}[\w+/-]{{10}})|{_TO_TEXT}[\w+/-]{{12}}"
        rf"|{_TO_BOUND_STRING}[\w/-])|(?i:ticket){QUOTE}{_COLON}{QUOTE}[^\s\"'<>]{{{names.TICKET_CHARACTERS}}}",
        "record": rf'(?i:{names.CREDENTIAL_ENDINGS})"\s*(?::\s*(?:\[\s*)?\{{|,)(?:{_MEMBER}){{0,4}}\s*"(?i:key|value)"',
        "bearer": r"Bearer(?: |%20)[\w+/-]{8}",
        "path": rf"{_RESET_STEP}{SLASH}[\w=-]",
        "link": rf"{_RESET_STEP}(?:\.php|{SLASH})?(?:\?\w|#[\w-]{{20}})",
        "unquoted_password": r"(?i:passw(?:or)?d|passphrase)(?:>|\sis:?\s|:|\s?=)\s*(?:</?(?:b|strong|code|tt)>\s*)*"
        r"[^\s\"'<>]{8}",
        "grouped_secret": r"(?i:key|secret|manually):?\s*(?:<[^<>]*>\s*){0,5}(?:[A-Za-z2-7]{4} ){3}[A-Za-z2-7]{4}",
        "recovery_codes": recovery_codes.NAME,
        "column": rf"(?i:{_NAMES})\s*(?:</\w+>\s*){{0,3}}(?:<th[\s>]|</tr>\s*(?:</thead>|<tr))",
        "secret_address": _SECRET_ADDRESSES,
        "user_option": rf"\s(?:-u\s?|--user[\s=]){QUOTE}?[\w.@+-]+:",
        "clipboard": r"data-clipboard-text=[\"'][\w+/-]{10}",
        "jwt": r"eyJ[\w-]{8}",
        "key_format": _KEY_STARTS,
        "private_key": r"PRIVATE KEY(?: BLOCK)?-----",
        "login": r":\\?/\\?/[\w.%+-]*:[^\s/@\"'<>\\]+@",
    }


@cache
def cue_search(signs_in: bool) -> Any:
    return linear("|".join(f"(?:{cue})" for cue in cue_patterns(signs_in).values()))


def has_cue(data: bytes) -> bool:
    """Without one, nothing in the bytes has the form of a secret."""
    return bool(cue_search(False).search(data))
