"""Secrets that their form gives away.

One pass of RE2 finds the few places worth a look, and a reader for each form then looks at a bounded stretch there.
So time is linear, and an ordinary page costs that one pass. The bytes may be in any encoding that extends ASCII.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from revoir.model import limits
from revoir.model.http.request_fields import plain_name
from revoir.model.redaction.detection import names, recovery_codes, tables
from revoir.model.redaction.detection.escapes import EQUALS, ESCAPED_IN_TOKEN, QUOTE, SLASH, linear, unescaped
from revoir.model.redaction.detection.findings import SecretKind, Span
from revoir.model.redaction.detection.names import Meaning
from revoir.model.redaction.detection.randomness import is_random, is_uuid
from revoir.model.redaction.stand_ins import REDACTED

_LONGEST = limits.SECRET_BYTES
_STAND_IN_START = f"{REDACTED}-".encode()
_LOOK_BACK = 80
_NEIGHBOURS = 300
_TAG_BYTES = 2048
# A reader goes no further than the last so many false cues lie back. Else they could all read one long value.
_CROWD = 32
_LEAST_READ = 256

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
_BLANK_TO_FILL_IN = re.compile(rf"pass|secret|token|{REDACTED}|^(?:pwd?|[x*.]+|[$%{{\[<].*)$", re.IGNORECASE)


def _compiled(pattern: str, flags: int = 0) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), flags)


class _Patterns:
    """Compiled at the first find, since most commands never have one."""

    def __init__(self) -> None:
        token = rf"(?:[\w+/=.~%-]++|{ESCAPED_IN_TOKEN})++"
        quoted = rf"(?:[\w+/=.-]++|(?!{QUOTE})[^\s<>])++"
        in_query = rf"(?:[^\s\"'<>&#;?\\`)\]]++|{ESCAPED_IN_TOKEN})++"
        segment = rf"(?:(?!{SLASH}|%2[27])[\w.~=:%-]){{1,500}}+"
        self.name_end = _compiled(rf"(?:{_NAMES}|{names.VAGUE_ENDINGS})(?![a-z0-9_])", re.I)
        self.escape_before = _compiled(r"%(?:25)*[0-9A-Fa-f]{2}|\\(?:u00[0-9A-Fa-f]{2}|x[0-9A-Fa-f]{2}|[nrt])")
        self.name_backwards = _compiled(r"[\w.$\[\]-]*")
        self.caption = _compiled(
            r"(?:^|[>\n])\s*(?:(?:your|new|api|access|personal|secret|client|auth)\s)*\w+:?$", re.I
        )
        self.value = _compiled(
            rf"(?:{_TO_VALUE}{QUOTE}|{_TO_BOUND_STRING}(?![+,.${{])){_SCHEME}(?P<quoted>{quoted})(?={QUOTE}|$)"
            rf"|{_TO_VALUE}{_SCHEME}(?P<bare>{token})"
        )
        self.next_value = _compiled(rf"{QUOTE}{_COMMA}{QUOTE}(?P<quoted>{quoted})(?={QUOTE}(?!{_COLON}))")
        self.key_end = _compiled(rf"{QUOTE}{_COLON}")
        self.text = _compiled(rf"{_TO_TEXT}(?P<bare>{token})")
        self.equals = _compiled(EQUALS)
        self.in_query = _compiled(in_query)
        self.in_own_query = _compiled(r"(?:[^&#;]++|;(?![\w.-]{1,40}=))++")
        self.nested_end = _compiled(r"%(?:25)?2[2367]|%3[bB]")
        self.url_backwards = _compiled(r"[^\s\"'<>]*")
        self.segments = _compiled(rf"(?:{SLASH}({segment}))(?:{SLASH}({segment}))?(?:{SLASH}({segment}))?")
        self.whole_segment = _compiled(r"[\w-]++(?!\.\w)")
        self.expression = _compiled(r"[a-z_$]{1,2}\}*$|[\w.$]+(?:\.value\b|\(\w*$)")
        self.records = _compiled(r'"\s*:\s*\[[^\]]*+|[^}]*+')
        self.held = _compiled(r'"(?:key|value)"\s*:\s*"([^"]++)"', re.I)
        self.link_rest = _compiled(r"[^\s\"'<>\\]{1,1000}")
        self.link_secret = _compiled(r"(?:[?&;](?:[tckh]|hash|tk|link)=|^\?id=(?=[^&]*$)|^#)([\w.~%-]++=*+)")
        self.unquoted = _compiled(r"(?:(?!&(?:\w+=|quot;|#|lt;|gt;))[^\s\"'`<>\\,;)}]){8,200}+(?![(\[])")
        self.groups = _compiled(r"(?:[A-Z2-7]{4} ){3,15}[A-Z2-7]{4}\b|(?:[a-z2-7]{4} ){3,15}[a-z2-7]{4}\b")
        self.tag = _compiled(r"(?:<|\\u003c|\\x3c)(input|meta|textarea)(?=\s|\\[nt])", re.I)
        self.attribute = _compiled(
            rf"(?:[\s/]|\\{{1,2}}[nt])*+([^\s=<>/\\]++)(?:\s*=\s*(?:({QUOTE})(.*?)\2|([^\s>]*)))?", re.S
        )
        self.token = _compiled(token)
        self.jwt = _compiled(r"eyJ[\w-]{8,}+=*\.(?:e[wy][\w-]{8,}+=*\.[\w-]*+|[\w-]*+(?:\.[\w-]{8,}+){3})")
        self.key = _compiled(rf"(?:{'|'.join(_KEY_FORMATS)})(?![A-Za-z0-9])")
        self.private_key = _compiled(r"(?:\s|\\+[rn]|<br ?/?>)*+((?:[^-]|-(?!-)){60,}+)(?:-----END|$)")
        self.user_option = _compiled(r"([^\s:\"'<>&]++):((?:(?!&(?:quot|#\w+|lt);)[^\s\"'`<>\\])*+)")
        self.credential_word = _compiled(r"\b(?:token|secret|password|(?:api|access|private)[ _-]?key)\b", re.I)
        self.search_before = _compiled(r"[?&;](?:q|query|search)=$")
        self.condition_before = _compiled(r"(?:[;{}(,&|!>]|\)(?=\?))[\w.$]*\?$")
        self.branch = _compiled(r"(?:!?[\w$]{1,2}|[\w$]+\.[A-Za-z_.$]+):")
        self.account = _compiled(r'"(?:user(?:_?name)?|login|e?mail)"\s*:\s*"([^"]++)"', re.I)
        self.site = _compiled(r'"(?:ur[il]|origin|hostname|website)"\s*:\s*"http', re.I)
        self.login = _compiled(r"[^\s/:@\"'<>\\]{0,100}+:([^\s/@\"'<>\\]{1,200}+)@[\w\[]")


_patterns = cache(_Patterns)


def _parameter_cue(endings: str, value: str) -> str:
    return rf"(?i:{endings})(?:\]|%5[dD])?{EQUALS}{value}"


def _cues(signs_in: bool) -> dict[str, str]:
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
def _cue_search(signs_in: bool) -> Any:
    return linear("|".join(f"(?:{cue})" for cue in _cues(signs_in).values()))


@cache
def _readers(signs_in: bool) -> list[tuple[re.Pattern[bytes], "_Reader"]]:
    return [(_compiled(cue), getattr(FormSearch, f"_read_{name}")) for name, cue in _cues(signs_in).items()]


def has_cue(data: bytes) -> bool:
    """Without one, nothing in the bytes has the form of a secret."""
    return bool(_cue_search(False).search(data))


class FormSearch:
    """One search. `is_url` says that the bytes are one URL, in which only `&`, `;` and `#` end a value."""

    def __init__(
        self,
        data: bytes,
        *,
        is_url: bool = False,
        signs_in: bool = False,
        is_password: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.password_fields: set[str] = set()
        self._data = data
        self._is_url = is_url
        self._signs_in = signs_in
        self._is_password = is_password
        self._tags_read = 0
        self._last_code = 0
        self._read_for_codes = 0
        self._reach = 0

    def spans(self) -> Iterator[Span]:
        search = _cue_search(self._signs_in)
        position, false_cues = 0, deque([-_LONGEST], _CROWD)
        while place := search.search(self._data, position):
            start = place.start()
            is_in_stand_in = _STAND_IN_START in self._data[max(0, start - len(_STAND_IN_START)) : start + 1]
            readers = [] if is_in_stand_in else _readers(self._signs_in)
            self._reach = start + max(_LEAST_READ, min(_LONGEST, start - false_cues[0]))
            cues = [(read, cue) for pattern, read in readers if (cue := pattern.match(self._data, start))]
            spans = [span for read, cue in cues for span in read(self, cue)]
            if not spans:
                false_cues.append(start)
            yield from spans
            # Other attributes may come before a field's value, and other tags before the text that a caption names.
            is_field = self._data[start : start + 1].isspace()
            ends = [span.end for span in spans if not is_field and self._data.find(b"<", start, span.start) < 0]
            position = max([start + 1, *ends])

    def _match(self, pattern: re.Pattern[bytes], start: int) -> re.Match[bytes] | None:
        return pattern.match(self._data, start, self._reach)

    def _text(self, start: int, end: int) -> str:
        return unescaped(self._data[start:end].decode(errors="replace"))

    def _name_ending_at(self, end: int) -> tuple[str, str]:
        """The name, and the character before it."""
        before = self._data[max(0, end - _LOOK_BACK) : end]
        if b"%" in before or b"\\" in before:
            before = re.sub(rb"\\[nrt]", b" ", unescaped(before.decode("latin-1")).encode("latin-1", "replace"))
        found = _patterns().name_backwards.match(before[::-1])
        assert found
        name = found[0][::-1]
        return name.decode("latin-1"), before[: len(before) - len(name)][-1:].decode("latin-1")

    def _begins_word(self, start: int) -> bool:
        if not self._data[max(0, start - 1) : start].isalnum():
            return True
        escapes = _patterns().escape_before.finditer(self._data, max(0, start - 8), start)
        return any(escape.end() == start for escape in escapes)

    def _read_parameter(self, cue: re.Match[bytes]) -> Iterator[Span]:
        patterns = _patterns()
        equals = patterns.equals.search(self._data, cue.start())
        assert equals
        start = equals.end()
        name, before = self._name_ending_at(equals.start())
        found = self._match(patterns.in_own_query if self._is_url else patterns.in_query, start)
        if not found or before not in ("?", "&", ";", "#", ""):
            return
        if not self._is_url and self._is_script(name, before, equals.start(), found[0]):
            return
        end = found.end()
        if equals[0].startswith(b"%") and (nested := patterns.nested_end.search(self._data, start, end)):
            end = nested.start()
        value = self._text(start, end)
        is_typed = names.meaning_of(name) in names.CHOSEN_BY_PERSON and self._is_password(value)
        kind = names.secret_in_query(name, value, self._url_around(cue.start(), end))
        if kind := kind or (SecretKind.PASSWORD if is_typed else None):
            yield Span(start, end, kind, value, name)

    def _is_script(self, name: str, before: str, name_end: int, value: bytes) -> bool:
        """Such as `;this.password=e`, `;pwd=f.pwd.value` or `&&password==b`, which a stand-in would break."""
        if before == "?" and _patterns().branch.match(value):  # As in `a?password=b:c`.
            return self._follows(_patterns().condition_before, name_end - len(name))
        lead = self._data[max(0, name_end - len(name) - len("&amp;")) : max(0, name_end - len(name))]
        if lead.endswith(b"&&") and value.startswith(b"="):
            return True
        is_statement = before == ";" and lead != b"&amp;"
        return is_statement and ("." in name or bool(_patterns().expression.match(value)))

    def _follows(self, pattern: re.Pattern[bytes], start: int) -> bool:
        return bool(pattern.search(self._data, max(0, start - _LOOK_BACK), start))

    def _url_around(self, start: int, end: int) -> str:
        run = _patterns().url_backwards
        before = run.match(self._data[max(0, start - _NEIGHBOURS) : start][::-1])
        after = run.match(self._data, end, end + _NEIGHBOURS)
        assert before and after
        return self._text(start - before.end(), after.end())

    def _read_key(self, cue: re.Match[bytes]) -> Iterator[Span]:
        patterns = _patterns()
        if not (ending := patterns.name_end.match(self._data, cue.start())):
            return
        name, before = self._name_ending_at(ending.end())
        if before == "=" and self._follows(_patterns().search_before, ending.end() - len(name)):
            return  # An operator of a search, as in `?q=token:…`.
        if b" " in ending[0]:  # A caption, such as `API key`.
            name = ending[0].decode()
        found = self._match(patterns.value, ending.end())
        if not found:
            if (found := self._match(patterns.text, ending.end())) and self._is_caption(ending):
                yield from self._bare_value(name, found)
        elif found["quoted"]:
            yield from self._quoted_values(name, found)
        elif before not in ("?", "&", "#") and not self._is_url:  # A parameter has a reader of its own.
            yield from self._bare_value(name, found)

    def _quoted_values(self, name: str, first: re.Match[bytes]) -> Iterator[Span]:
        lead = self._data[first.start() : first.start("quoted")]
        if name == "nonce" and b"=" in lead:  # The attribute that a content security policy asks for.
            return
        # In a list of words, or where the name was itself a value, what follows is seldom its value.
        if b"," in lead and b"alue" not in lead and first["quoted"].isalpha():
            return
        is_session = self._signs_in and plain_name(name) == "session"
        if b"id" in lead and not is_session and is_uuid(first["quoted"].decode("latin-1")):
            return  # A token's id is not the token, and a conference has sessions too.
        if b"," in lead and _patterns().key_end.match(self._data, first.end()):
            return
        found: re.Match[bytes] | None = first
        while found:
            value = self._text(*found.span("quoted"))
            is_named = names.meaning_of(name) is Meaning.PASSWORD and b"," not in lead
            is_password = is_named and (self._is_password(value) or self._is_saved_login(name, value, found.start()))
            kind = SecretKind.PASSWORD if is_password else names.secret_under_key(name, value, signs_in=self._signs_in)
            if not kind:
                return
            yield Span(*found.span("quoted"), kind, value, name)
            found = _patterns().next_value.match(self._data, found.end()) if b"[" in lead else None

    def _is_saved_login(self, name: str, value: str, start: int) -> bool:
        """A plain word under `password` is mostly a caption. Not so beside a real account, as in an export."""
        if name.lower() != "password" or _BLANK_TO_FILL_IN.search(value) or not names.may_be_plain_password(value):
            return False
        first, end = max(0, start - _NEIGHBOURS), start + _NEIGHBOURS
        accounts = [found[1] for found in _patterns().account.finditer(self._data, first, end)]
        has_address = any(re.search(rb"\w@(?!example\.)[\w-]+\.\w", account) for account in accounts)
        return has_address or bool(accounts and _patterns().site.search(self._data, first, end))

    def _read_record(self, cue: re.Match[bytes]) -> Iterator[Span]:
        """`"api_keys": [{"name": …, "key": …}]`, where other members stand between the name and the secret."""
        patterns, start = _patterns(), cue.start() + cue[0].index(b'"')
        name, records = self._name_ending_at(start)[0], self._match(patterns.records, start)
        for found in patterns.held.finditer(self._data, start, records.end()) if records else ():
            value = self._text(*found.span(1))
            if not is_uuid(value) and (kind := names.secret_under_key(name, value)):
                yield Span(*found.span(1), kind, value, name)

    def _bare_value(self, name: str, found: re.Match[bytes]) -> Iterator[Span]:
        """With no quotes it may be a script's expression, so it has to look more like a token."""
        start, end = found.span("bare")
        end = start + len(found["bare"].rstrip(b"."))
        value = self._text(start, end)
        is_call = self._data[end : end + 1] in (b"(", b"[")
        is_token = not is_call and any(map(str.isdigit, value)) and is_random(value)
        if is_token and (kind := names.secret_under_key(name, value, signs_in=self._signs_in)):
            yield Span(start, end, kind, value, name)

    def _is_caption(self, ending: re.Match[bytes]) -> bool:
        """A sentence that happens to end in `token` may be followed by anything, such as a commit's hash."""
        name, before = self._name_ending_at(ending.end())
        line = self._data[max(0, ending.start() - _LOOK_BACK) : ending.end()]
        if before == ":" and re.search(rb"<\w+:$", line[: -len(name)]):
            return True  # An element of XML with a prefix.
        if self._data.startswith((b">", b'"', b"'>", b" is", b":", b" |"), ending.end()) or before == "<":
            is_highlighted = self._data.endswith(b'class="token', 0, ending.end())  # As source code is marked up.
            return before != "/" and not is_highlighted
        return ending[0].lower().endswith((b"token", b"key", b"secret")) and bool(_patterns().caption.search(line))

    def _read_field(self, cue: re.Match[bytes]) -> Iterator[Span]:
        patterns, data = _patterns(), self._data
        if cue.start() < self._tags_read:
            return
        tags = list(patterns.tag.finditer(data, max(self._tags_read, cue.start() - _TAG_BYTES), cue.start() + 1))
        self._tags_read = cue.start()
        if not tags:
            return
        position, attributes = tags[-1].end(), dict[bytes, tuple[int, int]]()
        while found := self._match(patterns.attribute, position):
            position = found.end()
            attributes.setdefault(found[1].lower(), found.span(3) if found[2] else found.span(4))
        self._tags_read = max(position, cue.start())
        if tags[-1][1].lower() == b"textarea" and (content := patterns.token.match(data, position + 1)):
            attributes[b"value"] = content.span()
        yield from self._field_value(attributes)

    def _field_value(self, attributes: dict[bytes, tuple[int, int]]) -> Iterator[Span]:
        def text(name: bytes) -> str:
            return self._text(*attributes[name]) if name in attributes else ""

        held = b"value" if b"value" in attributes else b"content"
        name, value, kind_of_input = (
            text(b"name") or text(b"id") or text(b"property"),
            text(held),
            text(b"type").lower(),
        )
        if kind_of_input == "password" and name:
            self.password_fields.add(name)
        if not value or value.startswith(REDACTED) or kind_of_input in ("submit", "button", "checkbox", "radio"):
            return
        is_named = names.meaning_of(name) is Meaning.PASSWORD and held == b"value" and value not in ("0", "1", "true")
        if kind_of_input == "password" or "password" in text(b"autocomplete") or is_named:
            kind = None if names.is_blank_for_password(value) else SecretKind.PASSWORD
        else:
            kinds = (names.secret_under_key(one, value) for one in (name, text(b"id"), text(b"aria-label")))
            kind = next(filter(None, kinds), None)
        if kind:
            yield Span(*attributes[held], kind, value, name)

    def _read_bearer(self, cue: re.Match[bytes]) -> Iterator[Span]:
        found = self._match(_patterns().token, cue.end() - 8)
        if found and (end := found.start() + len(found[0].partition(b"%2")[0].rstrip(b"."))):
            value = self._text(found.start(), end)
            if is_random(value) and REDACTED not in value:
                yield Span(found.start(), end, SecretKind.TOKEN, value, "Bearer")

    def _read_path(self, cue: re.Match[bytes]) -> Iterator[Span]:
        """`/reset/TOKEN`, or with a user's id or a step between, as in `/reset/MQ/TOKEN`."""
        word = re.match(rb"[A-Za-z_-]+", self._data[cue.start() + 1 : cue.end()])
        assert word
        start = cue.start() + 1
        is_segment = self._begins_word(start) and (found := self._match(_patterns().segments, start + word.end()))
        if not is_segment or not found:
            return
        for number in range(1, (found.lastindex or 0) + 1):
            value = self._text(*found.span(number))
            if is_random(value) and REDACTED not in value:
                yield Span(*found.span(number), SecretKind.IN_URL, value, word[0].decode())
            elif len(value) > 3 and value.isalpha() and value.islower():
                return  # Such as `/login/assets/…`.

    def _read_link(self, cue: re.Match[bytes]) -> Iterator[Span]:
        """`/verify?t=TOKEN` or `/reset#TOKEN`, where the path says what the parameter's name does not."""
        patterns, start = _patterns(), cue.start() + max(cue[0].rfind(b"?"), cue[0].rfind(b"#"))
        if self._begins_word(cue.start() + 1) and (rest := self._match(patterns.link_rest, start)):
            for found in patterns.link_secret.finditer(rest[0]):
                if is_random(value := unescaped(found[1].decode()), 20) and REDACTED not in value:
                    yield Span(start + found.start(1), start + found.end(1), SecretKind.IN_URL, value)

    def _read_unquoted_password(self, cue: re.Match[bytes]) -> Iterator[Span]:
        name, before = self._name_ending_at(cue.start() + len(re.split(rb"\W", cue[0])[0]))
        if before in ("?", "&", "/") or self._is_url or not (found := self._match(_patterns().unquoted, cue.end() - 8)):
            return
        end = found.start() + len(found[0].rstrip(b"."))
        if names.is_unquoted_password(value := self._text(found.start(), end)):
            yield Span(found.start(), end, SecretKind.PASSWORD, value, name)

    def _read_grouped_secret(self, cue: re.Match[bytes]) -> Iterator[Span]:
        """The seed of one-time codes, as it is shown for typing: `JBSW Y3DP EHPK 3PXP`."""
        if found := self._match(_patterns().groups, cue.end() - len("XXXX XXXX XXXX XXXX")):
            value = found[0].decode().replace(" ", "")
            if re.search(r"[A-Za-z]\d+[A-Za-z]", found[0].decode()) and is_random(value):
                yield Span(*found.span(), SecretKind.TOKEN, value)

    def _read_recovery_codes(self, cue: re.Match[bytes]) -> Iterator[Span]:
        start = cue.end()
        # In all it reads little more than the content, however often the name comes.
        end = min(self._reach, 2 * start + 8 * _LONGEST - self._read_for_codes)
        if start >= self._last_code and not recovery_codes.is_only_mentioned(self._data, start, end):
            self._read_for_codes += max(0, end - start)
            for span in recovery_codes.codes_from(self._data, start, end):
                self._last_code = span.end
                yield span

    def _read_column(self, cue: re.Match[bytes]) -> Iterator[Span]:
        end = cue.start() + cue[0].index(b"<")
        heading = self._data[max(0, end - _LOOK_BACK) : end].rpartition(b">")[2].decode(errors="replace").strip()
        yield from tables.under_heading(self._data, heading, end, self._reach)

    def _read_secret_address(self, cue: re.Match[bytes]) -> Iterator[Span]:
        found = self._match(_patterns().whole_segment, cue.end())
        if found and is_random(value := found[0].decode(), 24) and REDACTED not in value:
            yield Span(*found.span(), SecretKind.IN_URL, value)

    def _read_user_option(self, cue: re.Match[bytes]) -> Iterator[Span]:
        """`curl -u name:password`, or `curl -u KEY:`."""
        name = re.search(rb"(?<=[\s\"';=u])[\w.@+-]+:$", cue[0])
        is_curl = b"curl " in self._data[max(0, cue.start() - _NEIGHBOURS) : cue.start() + 1]
        if not (name and is_curl and (found := self._match(_patterns().user_option, cue.start() + name.start()))):
            return
        account, password = self._text(*found.span(1)), self._text(*found.span(2))
        if is_random(account, 20) and REDACTED not in account:
            yield Span(*found.span(1), SecretKind.TOKEN, account)
        elif not _BLANK_TO_FILL_IN.search(password) and names.may_be_plain_password(password):
            yield Span(*found.span(2), SecretKind.PASSWORD, password)

    def _read_clipboard(self, cue: re.Match[bytes]) -> Iterator[Span]:
        """A Copy button mostly holds a hash or an address, unless it or the text just before it names a credential."""
        if not (found := self._match(_patterns().token, cue.end() - 10)):
            return
        value, tag_end = self._text(*found.span()), self._data.find(b">", found.end(), found.end() + _NEIGHBOURS)
        is_named = _patterns().credential_word.search(
            self._data, max(0, cue.start() - 2 * _LOOK_BACK), max(tag_end, cue.start())
        )
        if is_named and is_random(value, 20) and REDACTED not in value:
            yield Span(*found.span(), SecretKind.TOKEN, value)

    def _read_jwt(self, cue: re.Match[bytes]) -> Iterator[Span]:
        if self._begins_word(cue.start()) and (found := self._match(_patterns().jwt, cue.start())):
            yield Span(*found.span(), SecretKind.JWT, found[0].decode())

    def _read_key_format(self, cue: re.Match[bytes]) -> Iterator[Span]:
        found = self._begins_word(cue.start()) and self._match(_patterns().key, cue.start())
        if found and len(set(found[0][-16:])) > 3:  # Manuals show `ghp_xxxx…`.
            yield Span(*found.span(), SecretKind.KEY, found[0].decode())

    def _read_private_key(self, cue: re.Match[bytes]) -> Iterator[Span]:
        found = self._match(_patterns().private_key, cue.end())
        if found and b"BEGIN" in self._data[max(0, cue.start() - 20) : cue.start()]:
            key = found[1].rstrip().removesuffix(b"\\n").removesuffix(b"\\r")
            if REDACTED.encode() not in key and re.search(rb"[\w+/]{40}", key):
                yield Span(found.start(1), found.start(1) + len(key), SecretKind.KEY, key.decode("latin-1"))

    def _read_login(self, cue: re.Match[bytes]) -> Iterator[Span]:
        found = self._match(_patterns().login, cue.start() + cue[0].rindex(b"/") + 1)
        if found and not _BLANK_TO_FILL_IN.search(value := self._text(*found.span(1))):
            yield Span(*found.span(1), SecretKind.PASSWORD, value)


_Reader = Callable[[FormSearch, re.Match[bytes]], Iterator[Span]]
