"""Numbers and pages' text, made fit for people to read."""

import html
import re
import unicodedata

# Control characters drive terminals; direction overrides disguise URLs; lone surrogates cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONG_REFERENCE = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*")  # Eight digits are past all of Unicode.


def unescape_html(text: str) -> str:
    """As `html.unescape`, which raises ValueError for a reference of thousands of digits."""
    return html.unescape(_LONG_REFERENCE.sub(r"&#\1", text))


def printable(text: str) -> str:
    """One line that a terminal shows and does not act on."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def well_formed(text: str) -> str:
    """JavaScript strings may hold lone surrogates, which UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def caseless(text: str) -> str:
    """The same for texts that differ only in case, or in how their accents are encoded."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def human_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.0f} {unit}" if unit == "B" or size >= 99.95 else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def human_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def running_time(seconds: float) -> str:
    """As a video player shows it."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def visits_and_crawls(visits: int, crawls: int) -> str:
    if not crawls:
        return counted(visits, "visit")
    return f"{counted(visits, 'visit')} and {counted(crawls, 'crawl')}" if visits else counted(crawls, "crawl")


def xml_text(text: str) -> str:
    """XML cannot hold most control characters even as references, and a terminal would act on the rest."""
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
