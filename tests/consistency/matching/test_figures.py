"""Any two ways of writing one value agree, and no way of writing another value does."""

from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.items import listed, states

MONTHS_IN_FRENCH = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre".split()  # noqa: SIM905
DATES = st.dates(date(1990, 1, 1), date(2040, 12, 31))


def date_spellings(day):
    return [
        day.isoformat(),
        f"{day.day} {day:%B %Y}",
        f"{day:%b}. {day.day}, {day.year}",
        f"{day.day}.{day.month}.{day.year}",
        f"{day.day} {MONTHS_IN_FRENCH[day.month - 1]} {day.year}",
        f"{day.year}年{day.month}月{day.day}日",
    ]


def time_spellings(minutes):
    hour, minute = divmod(minutes, 60)
    is_late, on_the_dial = hour >= 12, hour % 12 or 12
    return [
        f"{hour:02}:{minute:02}",
        f"{hour:02}h{minute:02}",
        f"{on_the_dial}.{minute:02} {'p.m.' if is_late else 'a.m.'}",
        f"{'午後' if is_late else '午前'}{hour % 12}時{minute}分",
    ]


def price_spellings(cents):
    english = f"{cents / 100:,.2f}"
    return [f"€{english}", f"EUR {cents / 100:.2f}", f"{english.replace(',', ' ').replace('.', ',')} €"]


def weight_spellings(tens):
    return [f"{tens * 10} g", f"{tens / 100:g}kg", f"{tens / 100:g} kilos".replace(".", ",")]


def phone_spellings(last):
    return [f"020 7946 {last:04}", f"(020) 7946-{last:04}", f"+44 20 7946 {last:04}", f"+44 (0)207946{last:04}"]


KINDS = [
    (DATES, date_spellings),
    # From 10:00 to 12:59, a time with no half of the day may be in either.
    (st.integers(60, 10 * 60 - 1) | st.integers(13 * 60, 22 * 60 - 1), time_spellings),
    (st.integers(1, 10**7), price_spellings),
    (st.integers(1, 999), weight_spellings),
    (st.integers(0, 9999), phone_spellings),
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.data())
def test_a_figure_agrees_with_its_own_value_and_no_other(data):
    values, spellings = data.draw(st.sampled_from(KINDS))
    value, other = data.draw(st.lists(values, min_size=2, max_size=2, unique=True))
    ours, same, different = (data.draw(st.sampled_from(spellings(one))) for one in (value, value, other))
    # With a year, so that it looks like a citation.
    dependent = listed(f"Harbour Walk, run since 1987, {ours}")
    assert states(dependent, listed(f"{same} | Harbour Walk | run since 1987")) == ["variant"]
    assert states(dependent, listed(f"{different} | Harbour Walk | run since 1987")) == ["differs"]
