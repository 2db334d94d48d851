"""The bytes behind text that the browser has already decoded, and whether they are the only ones possible."""

import codecs
import contextlib
from collections.abc import Iterable

import webencodings

from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body

REENCODED = Gap(Cause.REENCODED)

_BYTE_ORDER_MARK = "\ufeff"
_UNICODE = ("utf-8", "utf-16le", "utf-16be")
# Each of these has several spellings for some characters.
_AMBIGUOUS = ("big5", "euc-jp", "euc-kr", "gb18030", "gbk", "iso-2022-jp", "shift_jis")


def _as_control_characters(error: UnicodeError) -> tuple[bytes, int]:
    """Browsers read the five bytes that windows-1252 leaves out as the control characters of the same number."""
    assert isinstance(error, UnicodeEncodeError)
    return error.object[error.start : error.end].encode("latin-1"), error.end


codecs.register_error("revoir-c1", _as_control_characters)


def encoded_again(text: str, size: int, declared: str | None, likely: str | None) -> tuple[Body | None, Gap | None]:
    """`size` is that of the original, or 0 if unknown. `likely` is the charset to try if none was `declared`."""
    charset = declared or likely
    if not size:
        return Body(_encoded(text, charset) or text.encode(errors="replace")), REENCODED
    marked = (
        _encoded(_BYTE_ORDER_MARK + text, label)
        for label in dict.fromkeys([_name(charset), *_UNICODE])
        if label in _UNICODE
    )
    fitting = _of_size(size, [_encoded(text, charset), _encoded(text, "utf-8"), *marked])
    if not fitting:
        guesses = _of_size(size, [_encoded(text, likely), _encoded(text, "windows-1252")])
        return (Body(guesses[0]), REENCODED) if guesses else (None, Gap(Cause.ONLY_DECODED))
    is_utf8 = fitting[0].removeprefix(codecs.BOM_UTF8) == _encoded(text, "utf-8")
    has_one_spelling = is_utf8 or (declared and _name(declared) not in _AMBIGUOUS)
    # U+FFFD may stand for bytes that were no character.
    is_certain = len(fitting) == 1 and has_one_spelling and "\ufffd" not in text
    return Body(fitting[0]), None if is_certain else REENCODED


def reads_as(data: bytes, text: str, charsets: Iterable[str | None]) -> bool:
    encodings = filter(None, (webencodings.lookup(label or "") for label in ("utf-8", *charsets, "windows-1252")))
    return any(webencodings.decode(data, encoding)[0] == text for encoding in encodings)


def _of_size(size: int, candidates: list[bytes | None]) -> list[bytes]:
    return [data for data in dict.fromkeys(candidates) if data and len(data) == size]


def _name(label: str | None) -> str | None:
    encoding = webencodings.lookup(label or "")
    return str(encoding.name) if encoding else None


def _encoded(text: str, label: str | None) -> bytes | None:
    if encoding := webencodings.lookup(label or ""):
        errors = "revoir-c1" if encoding.name == "windows-1252" else "strict"
        with contextlib.suppress(UnicodeError):
            return bytes(encoding.codec_info.encode(text, errors)[0])
    return None
