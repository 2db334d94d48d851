"""The ways in which HTML, JSON, JavaScript and URLs spell a character, also when one of them holds another.

The patterns suit both `re` and RE2.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from html.entities import html5
from typing import Any
from urllib.parse import unquote

_NESTING = 3
_BACKSLASHED = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(/))")
_REFERENCE = re.compile(r"&#?\w{2,8};")
_MATCHER_BYTES = 32 * 2**20

QUOTE = r"""(?:\\{0,7}["'`]|&(?:amp;){0,3}(?:quot|apos|#0?3[49]|#x2[27]);|%(?:25)?2[27]|\\{1,4}(?:u00|x)2[27])"""
EQUALS = r"(?:=|%(?:25){0,2}3[dD]|\\{1,4}(?:u00|x)3[dD]|&#(?:61|x3[dD]);)"
SLASH = r"(?:\\{0,3}/|%(?:25)?2[fF]|\\{1,4}(?:u00|x)2[fF]|&#(?:47|x2[fF]);)"
# The punctuation that tokens have, as escaped by a template or an encoder.
ESCAPED_IN_TOKEN = r"(?:\\{1,3}/|\\{1,4}(?:u00|x)(?:2[bdefBDEF]|3[adAD])|&#(?:4[3567]|58|61|x2[bdefBDEF]|x3[adAD]);)"


def linear(pattern: str) -> Any:
    """Compiles for RE2, which searches bytes in one pass whatever they hold."""
    import re2  # Slow to import, and most commands search nothing.

    return re2.compile(pattern.encode(), _options())


def occurring(literals: Sequence[bytes], texts: Iterable[bytes]) -> set[bytes]:
    """Those that are in any of the texts, found in one pass over each."""
    import re2

    wanted, found = re2.Set.SearchSet(_options()), set[bytes]()
    for literal in literals:
        wanted.Add(re2.escape(literal))
    wanted.Compile()
    for text in texts:
        found.update(literals[number] for number in wanted.Match(text) or ())
        if len(found) == len(literals):
            break
    return found


def _options() -> Any:
    import re2

    options = re2.Options()
    options.encoding, options.max_mem, options.log_errors = re2.Options.Encoding.LATIN1, _MATCHER_BYTES, False
    return options


def unescaped(text: str) -> str:
    for _ in range(_NESTING):
        if "%" not in text and "\\" not in text and "&" not in text:
            break
        text = _BACKSLASHED.sub(lambda found: found[3] or chr(int(found[1] or found[2], 16)), text)
        text = unquote(_REFERENCE.sub(lambda found: html.unescape(found[0]), text))
    return text


def any_spelling(text: str, codec: str) -> str:
    """A pattern for the text in a document of this encoding. Encoders leave ASCII letters and digits alone."""
    return "".join(one if one.isascii() and one.isalnum() else _spellings(one, codec) for one in text)


@lru_cache(maxsize=1024)
def _spellings(character: str, codec: str) -> str:
    code = ord(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    references = "|".join([f"#0*{code}", f"(?i:#x0*{code:x})", *_entity_names()[character]])
    spellings = [rf"(?:&|\\+u0026)(?:amp;)*(?:{references});", "".join(rf"\\+u(?i:{unit})" for unit in units)]
    if code < 256:
        spellings.append(rf"\\+x(?i:{code:02x})")
    for encoded in sorted({character.encode(name, "ignore") for name in ("utf-8", "cp1252", codec)} - {b""}):
        spellings.append("".join(f"%(?:25)*(?i:{byte:02x})" for byte in encoded))
        spellings.append((r"\\*" if character in "\"'/\\" else "") + "".join(rf"\x{byte:02x}" for byte in encoded))
    if character == " ":
        spellings.append(r"\+")
    return f"(?:{'|'.join(spellings)})"


@cache
def _entity_names() -> defaultdict[str, list[str]]:
    names = defaultdict(list)
    for name, character in html5.items():
        if name.endswith(";"):
            names[character].append(name[:-1])
    return names
