"""What an alert says, in words and as a webhook's JSON."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from revoir.model.moments import local_time, rfc3339
from revoir.model.rule_events import Change, Event, Fault, Since
from revoir.model.text import counted, printable, well_formed

_LISTED = 100
_DISCORD_CHARACTERS = 2000
_DISCORD_LINE_CHARACTERS = 300
_DISCORD_MARKUP = re.compile(r"[\\`*~|<]|\](?=\()")
_DISCORD_NO_PREVIEWS = 4  # Or Discord would fetch the addresses that an alert names.


def headline(event: Event) -> str:
    items = [fault for fault in event.faults if not fault.is_broken]
    differing = sum(bool(fault.other) for fault in items)
    missing = len(items) - differing
    found = [f"{counted(missing, 'item')} missing"] * bool(missing)
    found += [f"{counted(differing, 'item')} differing"] * bool(differing)
    if event.change is Change.VIOLATED:
        return ", ".join(found)
    if event.change is Change.BROKEN:
        return ", ".join(["the rule is broken", *found])
    if event.change is Change.FIXED:
        return f"{counted(len(items), 'item')} added"
    if event.change is Change.TEST:
        return "alerts arrive here"
    return f"partly repaired, {counted(event.remaining, 'fault')} left" if event.remaining else "repaired"


def alert_text(event: Event, origin: str, listed: int = _LISTED) -> str:
    """`origin` is the manager's."""
    lines = [f"{event.rule}: {headline(event)}", *[f"Referenced page: {event.referenced}"] * bool(event.referenced)]
    title = {Change.REPAIRED: "Repaired:", Change.FIXED: "Added:"}.get(event.change, "New:")
    for heading, faults in ((title, event.faults), ("Still to mend:", event.left)):
        if faults:
            lines += ["", *[heading] * bool(event.left), *_fault_lines(faults, listed)]
    lines += ["", *[event.note] * bool(event.note), *(since_lines(event.since, origin) if event.since else ())]
    return well_formed("\n".join(map(one_line, [*lines, f"{origin}/rules"])))


def _fault_lines(faults: Sequence[Fault], listed: int) -> Iterator[str]:
    for fault in faults[:listed]:
        own, other = fault.marked or (fault.text, fault.other)
        yield f"- {own}" + f" ({fault.page})" * bool(fault.page)
        if other:
            yield f"but the referenced page has: {other}"
    if faults[listed:]:
        yield f"and {len(faults) - listed:,} more"


def webhook_payload(event: Event, origin: str) -> dict[str, object]:
    return {
        "id": event_id(event),
        "event": event.change,
        "rule": event.rule,
        "time": rfc3339(event.time),
        "referenced": event.referenced,
        "faults": list(map(_fault_json, event.faults)),
        "remaining": event.remaining,
        "left": list(map(_fault_json, event.left)),
        "since": since_json(event.since, origin) if event.since else None,
        # Slack shows this field, and reads <...> in it as a mention or a link.
        "text": alert_text(event, origin).replace("<", "&lt;"),
        # Discord needs these.
        "content": _for_discord(event, origin),
        "allowed_mentions": {"parse": []},
        "flags": _DISCORD_NO_PREVIEWS,
    }


def _fault_json(fault: Fault) -> dict[str, object]:
    differing = {"differs_from": fault.other} if fault.other else {}
    return {"page": fault.page, "text": fault.text, "broken": fault.is_broken, **differing}


def _for_discord(event: Event, origin: str) -> str:
    """It refuses a longer text, so fewer faults are listed until the date and the link fit too."""
    for listed in (20, 10, 5, 3, 2, 1, 0):
        lines = alert_text(event, origin, listed).split("\n")
        cut = (line[:_DISCORD_LINE_CHARACTERS] + "…" * bool(line[_DISCORD_LINE_CHARACTERS:]) for line in lines)
        units = _DISCORD_MARKUP.sub(r"\\\g<0>", "\n".join(cut)).encode("utf-16-le")
        if len(units) <= 2 * _DISCORD_CHARACTERS:
            break
    return units[: 2 * _DISCORD_CHARACTERS].decode("utf-16-le", "ignore")


def event_id(event: Event) -> str:
    return hashlib.sha256(ascii((event.rule, event.change.value, event.time)).encode()).hexdigest()[:32]


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def since_lines(since: Since, origin: str) -> list[str]:
    """`origin` is the manager's."""
    opening, time = "The pages have disagreed since", local_time(since.time)
    if since.held is not None:
        return [f"{opening} some time between {local_time(since.held)}, the last check without this fault, and {time}."]
    if since.before is None:
        return [f"{opening} {time} or earlier" + (f": {_link(since.after, origin)}" if since.after else ".")]
    return [
        f"{opening} {time}, when {since.page} was seen changed.",
        f"Before: {_link(since.before, origin)}",
        f"After: {_link(since.after, origin)}",
    ]


def since_json(since: Since, origin: str) -> dict[str, str | None]:
    return {
        "time": rfc3339(since.time),
        "page": since.page,
        "before": _link(since.before, origin),
        "after": _link(since.after, origin),
        "held": None if since.held is None else rfc3339(since.held),
    }


def _link(visit_id: int | None, origin: str) -> str | None:
    return None if visit_id is None else f"{origin}/visits/{visit_id}"
