"""Times and ranges as people read them, in local time."""

from datetime import date, datetime, timedelta, timezone

from revoir.model.moments.instants import BEGINNING, END, now, to_datetime


def local_day(when: int | datetime) -> date:
    return to_datetime(when).astimezone().date()


def local_time(when: int | datetime) -> str:
    return f"{to_datetime(when).astimezone():%Y-%m-%d %H:%M:%S}"


def human_time(when: int | datetime, current: int | None = None) -> str:
    local = to_datetime(when).astimezone()
    days_ago = (to_datetime(current or now()).astimezone().date() - local.date()).days
    if 0 <= days_ago < 7:
        return f"{('Today', 'Yesterday')[days_ago] if days_ago < 2 else f'{local:%A}'} {local:%H:%M}"
    return f"{local.day} {local:%b %Y %H:%M}"


def describe_range(since: int, until: int) -> str:
    """Both ends, to the second and with the zone, in words that read back as the same range."""
    if since == BEGINNING:
        return "at any time" if until == END else f"until {describe_instant(until)}"
    if until == END:
        return f"since {describe_instant(since)}"
    (first_day, first_time, first_zone), (last_day, last_time, last_zone) = _spelt_out(since), _spelt_out(until)
    first = f"{first_day} {first_time}" + ("" if first_zone == last_zone else f" {first_zone}")
    last = ("" if first_day == last_day else f"{last_day} ") + f"{last_time} {last_zone}"
    return f"from {first} to {last}"


def describe_instant(when: int) -> str:
    return " ".join(_spelt_out(when))


def _spelt_out(when: int) -> tuple[str, str, str]:
    """The local day, time and zone."""
    local = to_datetime(when).astimezone()
    zone = timezone(local.utcoffset() or timedelta()).tzname(None)
    return f"{local:%A} {local.day} {local:%B} {local.year:04}", f"{local:%H:%M:%S}", zone
