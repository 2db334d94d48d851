"""Secrets that their form gives away.

One pass of RE2 finds the few places worth a look, and a reader for each form then looks at a bounded stretch there.
So time is linear, and an ordinary page costs that one pass. The bytes may be in any encoding that extends ASCII.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache

from revoir.model import limits
from revoir.model.http.request_fields import plain_name
from revoir.model.redaction.detection import names, recovery_codes, tables
from revoir.model.redaction.detection.escapes import unescaped
from revoir.model.redaction.detection.findings import SecretKind, SecretSpan
from revoir.model.redaction.detection.names import Meaning
from revoir.model.redaction.detection.patterns import BLANK_TO_FILL_IN, compiled, cue_patterns, cue_search, for_bytes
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


@cache
def _readers(signs_in: bool) -> list[tuple[re.Pattern[bytes], "_Reader"]]:
    return [(for_bytes(cue), getattr(FormSearch, f"_read_{name}")) for name, cue in cue_patterns(signs_in).items()]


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

    def spans(self) -> Iterator[SecretSpan]:
        search = cue_search(self._signs_in)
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
        found = compiled().name_backwards.match(before[::-1])
        assert found
        name = found[0][::-1]
        return name.decode("latin-1"), before[: len(before) - len(name)][-1:].decode("latin-1")

    def _begins_word(self, start: int) -> bool:
        if not self._data[max(0, start - 1) : start].isalnum():
            return True
        escapes = compiled().escape_before.finditer(self._data, max(0, start - 8), start)
        return any(escape.end() == start for escape in escapes)

    def _read_parameter(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        patterns = compiled()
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
            yield SecretSpan(start, end, kind, value, name)

    def _is_script(self, name: str, before: str, name_end: int, value: bytes) -> bool:
        """Such as `;this.password=e`, `;pwd=f.pwd.value` or `&&password==b`, which a stand-in would break."""
        if before == "?" and compiled().branch.match(value):  # As in `a?password=b:c`.
            return self._follows(compiled().condition_before, name_end - len(name))
        lead = self._data[max(0, name_end - len(name) - len("&amp;")) : max(0, name_end - len(name))]
        if lead.endswith(b"&&") and value.startswith(b"="):
            return True
        is_statement = before == ";" and lead != b"&amp;"
        return is_statement and ("." in name or bool(compiled().expression.match(value)))

    def _follows(self, pattern: re.Pattern[bytes], start: int) -> bool:
        return bool(pattern.search(self._data, max(0, start - _LOOK_BACK), start))

    def _url_around(self, start: int, end: int) -> str:
        run = compiled().url_backwards
        before = run.match(self._data[max(0, start - _NEIGHBOURS) : start][::-1])
        after = run.match(self._data, end, end + _NEIGHBOURS)
        assert before and after
        return self._text(start - before.end(), after.end())

    def _read_key(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        patterns = compiled()
        if not (ending := patterns.name_end.match(self._data, cue.start())):
            return
        name, before = self._name_ending_at(ending.end())
        if before == "=" and self._follows(compiled().search_before, ending.end() - len(name)):
            return  # An operator of a search, as in `?q=token:…`.
        if patterns.concatenation.match(self._data, ending.end()):
            return  # The quote ends a script's string, as in `'&token='+encode(token)`.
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

    def _quoted_values(self, name: str, first: re.Match[bytes]) -> Iterator[SecretSpan]:
        lead = self._data[first.start() : first.start("quoted")]
        if name == "nonce" and b"=" in lead:  # The attribute that a content security policy asks for.
            return
        # In a list of words, or where the name was itself a value, what follows is seldom its value.
        if b"," in lead and b"alue" not in lead and first["quoted"].isalpha():
            return
        is_session = self._signs_in and plain_name(name) == "session"
        if b"id" in lead and not is_session and is_uuid(first["quoted"].decode("latin-1")):
            return  # A token's id is not the token, and a conference has sessions too.
        if b"," in lead and compiled().key_end.match(self._data, first.end()):
            return
        found: re.Match[bytes] | None = first
        while found:
            value = self._text(*found.span("quoted"))
            is_named = names.meaning_of(name) is Meaning.PASSWORD and b"," not in lead
            is_password = is_named and (self._is_password(value) or self._is_saved_login(name, value, found.start()))
            kind = SecretKind.PASSWORD if is_password else names.secret_under_key(name, value, signs_in=self._signs_in)
            if not kind:
                return
            yield SecretSpan(*found.span("quoted"), kind, value, name)
            found = compiled().next_value.match(self._data, found.end()) if b"[" in lead else None

    def _is_saved_login(self, name: str, value: str, start: int) -> bool:
        """A plain word under `password` is mostly a caption. Not so beside a real account, as in an export."""
        if name.lower() != "password" or BLANK_TO_FILL_IN.search(value) or not names.may_be_plain_password(value):
            return False
        first, end = max(0, start - _NEIGHBOURS), start + _NEIGHBOURS
        accounts = [found[1] for found in compiled().account.finditer(self._data, first, end)]
        has_address = any(re.search(rb"\w@(?!example\.)[\w-]+\.\w", account) for account in accounts)
        return has_address or bool(accounts and compiled().site.search(self._data, first, end))

    def _read_record(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        """`"api_keys": [{"name": …, "key": …}]`, where other members stand between the name and the secret."""
        patterns, start = compiled(), cue.start() + cue[0].index(b'"')
        name, records = self._name_ending_at(start)[0], self._match(patterns.records, start)
        for found in patterns.held.finditer(self._data, start, records.end()) if records else ():
            value = self._text(*found.span(1))
            if not is_uuid(value) and (kind := names.secret_under_key(name, value)):
                yield SecretSpan(*found.span(1), kind, value, name)

    def _bare_value(self, name: str, found: re.Match[bytes]) -> Iterator[SecretSpan]:
        """With no quotes it may be a script's expression, so it has to look more like a token."""
        start, end = found.span("bare")
        end = start + len(found["bare"].rstrip(b"."))
        value = self._text(start, end)
        is_call = self._data[end : end + 1] in (b"(", b"[")
        is_token = not is_call and any(map(str.isdigit, value)) and is_random(value)
        if is_token and (kind := names.secret_under_key(name, value, signs_in=self._signs_in)):
            yield SecretSpan(start, end, kind, value, name)

    def _is_caption(self, ending: re.Match[bytes]) -> bool:
        """A sentence that happens to end in `token` may be followed by anything, such as a commit's hash."""
        name, before = self._name_ending_at(ending.end())
        line = self._data[max(0, ending.start() - _LOOK_BACK) : ending.end()]
        if before == ":" and re.search(rb"<\w+:$", line[: -len(name)]):
            return True  # An element of XML with a prefix.
        if self._data.startswith((b">", b'"', b"'>", b" is", b":", b" |"), ending.end()) or before == "<":
            is_highlighted = self._data.endswith(b'class="token', 0, ending.end())  # As source code is marked up.
            return before != "/" and not is_highlighted
        return ending[0].lower().endswith((b"token", b"key", b"secret")) and bool(compiled().caption.search(line))

    def _read_field(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        patterns, data = compiled(), self._data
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

    def _field_value(self, attributes: dict[bytes, tuple[int, int]]) -> Iterator[SecretSpan]:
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
            yield SecretSpan(*attributes[held], kind, value, name)

    def _read_bearer(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        found = self._match(compiled().token, cue.end() - 8)
        if found and (end := found.start() + len(found[0].partition(b"%2")[0].rstrip(b"."))):
            value = self._text(found.start(), end)
            if is_random(value) and REDACTED not in value:
                yield SecretSpan(found.start(), end, SecretKind.TOKEN, value, "Bearer")

    def _read_path(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        """`/reset/TOKEN`, or with a user's id or a step between, as in `/reset/MQ/TOKEN`."""
        word = re.match(rb"[A-Za-z_-]+", self._data[cue.start() + 1 : cue.end()])
        assert word
        start = cue.start() + 1
        is_segment = self._begins_word(start) and (found := self._match(compiled().segments, start + word.end()))
        if not is_segment or not found:
            return
        for number in range(1, (found.lastindex or 0) + 1):
            value = self._text(*found.span(number))
            if is_random(value) and REDACTED not in value:
                yield SecretSpan(*found.span(number), SecretKind.IN_URL, value, word[0].decode())
            elif len(value) > 3 and value.isalpha() and value.islower():
                return  # Such as `/login/assets/…`.

    def _read_link(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        """`/verify?t=TOKEN` or `/reset#TOKEN`, where the path says what the parameter's name does not."""
        patterns, start = compiled(), cue.start() + max(cue[0].rfind(b"?"), cue[0].rfind(b"#"))
        if self._begins_word(cue.start() + 1) and (rest := self._match(patterns.link_rest, start)):
            for found in patterns.link_secret.finditer(rest[0]):
                if is_random(value := unescaped(found[1].decode()), 20) and REDACTED not in value:
                    yield SecretSpan(start + found.start(1), start + found.end(1), SecretKind.IN_URL, value)

    def _read_unquoted_password(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        name, before = self._name_ending_at(cue.start() + len(re.split(rb"\W", cue[0])[0]))
        if before in ("?", "&", "/") or self._is_url or not (found := self._match(compiled().unquoted, cue.end() - 8)):
            return
        end = found.start() + len(found[0].rstrip(b"."))
        if names.is_unquoted_password(value := self._text(found.start(), end)):
            yield SecretSpan(found.start(), end, SecretKind.PASSWORD, value, name)

    def _read_grouped_secret(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        """The seed of one-time codes, as it is shown for typing: `JBSW Y3DP EHPK 3PXP`."""
        if found := self._match(compiled().groups, cue.end() - len("XXXX XXXX XXXX XXXX")):
            value = found[0].decode().replace(" ", "")
            if re.search(r"[A-Za-z]\d+[A-Za-z]", found[0].decode()) and is_random(value):
                yield SecretSpan(*found.span(), SecretKind.TOKEN, value)

    def _read_recovery_codes(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        start = cue.end()
        # In all it reads little more than the content, however often the name comes.
        end = min(self._reach, 2 * start + 8 * _LONGEST - self._read_for_codes)
        if start >= self._last_code and not recovery_codes.is_only_mentioned(self._data, start, end):
            self._read_for_codes += max(0, end - start)
            for span in recovery_codes.codes_from(self._data, start, end):
                self._last_code = span.end
                yield span

    def _read_column(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        end = cue.start() + cue[0].index(b"<")
        heading = self._data[max(0, end - _LOOK_BACK) : end].rpartition(b">")[2].decode(errors="replace").strip()
        yield from tables.under_heading(self._data, heading, end, self._reach)

    def _read_secret_address(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        found = self._match(compiled().whole_segment, cue.end())
        if found and is_random(value := found[0].decode(), 24) and REDACTED not in value:
            yield SecretSpan(*found.span(), SecretKind.IN_URL, value)

    def _read_user_option(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        """`curl -u name:password`, or `curl -u KEY:`."""
        name = re.search(rb"(?<=[\s\"';=u])[\w.@+-]+:$", cue[0])
        is_curl = b"curl " in self._data[max(0, cue.start() - _NEIGHBOURS) : cue.start() + 1]
        if not (name and is_curl and (found := self._match(compiled().user_option, cue.start() + name.start()))):
            return
        account, password = self._text(*found.span(1)), self._text(*found.span(2))
        if is_random(account, 20) and REDACTED not in account:
            yield SecretSpan(*found.span(1), SecretKind.TOKEN, account)
        elif not BLANK_TO_FILL_IN.search(password) and names.may_be_plain_password(password):
            yield SecretSpan(*found.span(2), SecretKind.PASSWORD, password)

    def _read_clipboard(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        """A Copy button mostly holds a hash or an address, unless it or the text just before it names a credential."""
        if not (found := self._match(compiled().token, cue.end() - 10)):
            return
        value, tag_end = self._text(*found.span()), self._data.find(b">", found.end(), found.end() + _NEIGHBOURS)
        is_named = compiled().credential_word.search(
            self._data, max(0, cue.start() - 2 * _LOOK_BACK), max(tag_end, cue.start())
        )
        if is_named and is_random(value, 20) and REDACTED not in value:
            yield SecretSpan(*found.span(), SecretKind.TOKEN, value)

    def _read_jwt(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        if self._begins_word(cue.start()) and (found := self._match(compiled().jwt, cue.start())):
            yield SecretSpan(*found.span(), SecretKind.JWT, found[0].decode())

    def _read_key_format(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        found = self._begins_word(cue.start()) and self._match(compiled().key, cue.start())
        if found and len(set(found[0][-16:])) > 3:  # Manuals show `ghp_xxxx…`.
            yield SecretSpan(*found.span(), SecretKind.KEY, found[0].decode())

    def _read_private_key(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        found = self._match(compiled().private_key, cue.end())
        if found and b"BEGIN" in self._data[max(0, cue.start() - 20) : cue.start()]:
            key = found[1].rstrip().removesuffix(b"\\n").removesuffix(b"\\r")
            if REDACTED.encode() not in key and re.search(rb"[\w+/]{40}", key):
                yield SecretSpan(found.start(1), found.start(1) + len(key), SecretKind.KEY, key.decode("latin-1"))

    def _read_login(self, cue: re.Match[bytes]) -> Iterator[SecretSpan]:
        found = self._match(compiled().login, cue.start() + cue[0].rindex(b"/") + 1)
        if found and not BLANK_TO_FILL_IN.search(value := self._text(*found.span(1))):
            yield SecretSpan(*found.span(1), SecretKind.PASSWORD, value)


_Reader = Callable[[FormSearch, re.Match[bytes]], Iterator[SecretSpan]]
