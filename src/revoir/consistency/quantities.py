"""Prices, measures and times of day. Unlike a citation's numbers, they are never a matter of style."""

import regex

from revoir.consistency.tokens import MINUS

_NUMBER = rf"(?<![\d.,])(?P<number>(?:{MINUS})?(?:\d/\d|\d{{1,12}}(?:[.,'’]\d{{1,3}}){{0,5}}))"
_MONEY = r"(?P<money>\p{Sc}|円|(?<!\p{L})(?:EUR|USD|GBP|CHF|JPY|[Ee]uros?|[Dd]ollars?|yen|kr|zł|руб)\b)"
_UNIT = r"(?P<unit>%|°[CF]?|(?:[mk]?g|[mc]?l|[mck]?m|lbs?|oz|[kKMGT]B|k?W|[ap]m|Uhr)\b)"
_AMOUNT = regex.compile(rf"{_NUMBER}(?:[.,][-–])? ?(?:{_MONEY}(?!\d)|{_UNIT})|{_MONEY} ?{_NUMBER}")
# Not a volume and its pages, as in 17:10-19.
_TIME = regex.compile(r"(?<![\d:])([012]?\d):([0-5]\d)(?!\d|[-–]\d+\b(?!:))")
_SIGNS = {"eur": "€", "usd": "$", "dol": "$", "gbp": "£", "jpy": "¥", "yen": "¥", "円": "¥", "руб": "₽"}
_GROUPING = regex.compile(r"[.,'’]")
_DECIMALS = regex.compile(r"[.,](?=\d\d?$)")


def quantities(text: str) -> frozenset[tuple[str, str]]:
    """Each one's unit and value. `7,50 €` is `€7.5`, and 19:30 is 7:30."""
    amounts = [
        (found["unit"] or "money", _sign(found["money"] or "") + _value(found["number"]))
        for found in _AMOUNT.finditer(text)
    ]
    times = [("time", f"{int(hour) % 12}:{minute}") for hour, minute in _TIME.findall(text)]
    return frozenset(amounts + times)


def contradict(one: frozenset[tuple[str, str]], other: frozenset[tuple[str, str]]) -> bool:
    """Whether, in some unit, each has a value that the other lacks."""
    return not {unit for unit, _ in one - other}.isdisjoint(unit for unit, _ in other - one)


def _sign(currency: str) -> str:
    return _SIGNS.get(currency[:3].lower(), currency)


def _value(number: str) -> str:
    whole, *decimals = _DECIMALS.split(number.replace("−", "-"))
    return f"{_GROUPING.sub('', whole)}.{''.join(decimals).rstrip('0')}"
