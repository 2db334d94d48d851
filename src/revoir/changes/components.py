"""The components that differ between two visits. Pictures go by their bytes, where known, and not by address."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.changes.differences import Difference, Nature, part_of, place_of
from revoir.changes.shown import OnScreen, Picture
from revoir.model.addresses.volatile import stable_key
from revoir.model.gaps import Cause, is_fetched_later, is_withheld
from revoir.model.stored import Component, StoredExchange
from revoir.model.values import Kind, Role

_Answer = tuple[int | None, bytes | None]


class ComponentChange(NamedTuple):
    change: str
    latest: StoredExchange
    old: StoredExchange | None
    new: StoredExchange | None


class Pictures(NamedTuple):
    """Those that a document names, and the digests of all that its visit loaded. Both are by `_key`."""

    named: dict[str, Picture]
    loaded: dict[str, bytes]

    def content(self, key: str) -> str | bytes:
        return self.loaded.get(key, key)


def component_changes(old: Iterable[Component], new: Iterable[Component]) -> Iterator[ComponentChange]:
    """Counts the source and its components, whatever their order and volatile query values.

    Of an answer whose bytes one visit lacks, since the browser withheld or rewrote them, nothing can be said.
    """
    old, new = list(old), list(new)
    before, after = _answers(old), _answers(new)
    unknown = {_name(one) for one in old + new if is_withheld(one.exchange.error)} | (_rewritten(old) ^ _rewritten(new))
    for key in sorted((before.keys() | after.keys()) - unknown):
        gone = [exchange for answer, exchange in before[key].items() if answer not in after[key]]
        come = [exchange for answer, exchange in after[key].items() if answer not in before[key]]
        for was, now in zip_longest(gone, come):
            yield ComponentChange("changed" if was and now else "added" if now else "removed", now or was, was, now)


def pictures_of(archive: Archive, visit_id: int, shown: OnScreen) -> Pictures:
    exchanges = (component.exchange for component in archive.visits.components(visit_id, Kind.IMAGE))
    loaded = {_key(one.url): one.body.sha256 for one in exchanges if one.body and _was_shown(one)}
    return Pictures({_key(picture.address): picture for picture in shown.pictures}, loaded)


def _was_shown(picture: StoredExchange) -> bool:
    return picture.is_usable and not is_fetched_later(picture.error)


def picture_differences(old: Pictures, new: Pictures) -> Iterator[Difference]:
    """A picture that only one visit scrolled far enough to load is no difference."""
    for key in sorted(old.loaded.keys() & new.loaded.keys()):
        if old.loaded[key] != new.loaded[key]:
            yield _difference(old.named.get(key), new.named.get(key), key)
    gone, come = _missing_from(new, old), _missing_from(old, new)
    for is_ad in (False, True):
        for was, now in zip_longest(*([one for one in side if one.is_ad == is_ad] for side in (gone, come))):
            yield _difference(was, now)
    if _has_other_background(old, new) and _has_other_background(new, old):
        yield _difference(None, None, "background")


def _answers(components: Iterable[Component]) -> defaultdict[str, dict[_Answer, StoredExchange]]:
    answers: defaultdict[str, dict[_Answer, StoredExchange]] = defaultdict(dict)
    for component in components:
        one = component.exchange
        if component.role is not Role.EXTRA:
            answer = (200 if one.status == 206 else one.status, one.body.sha256 if one.body else None)
            answers[_name(component)][answer] = one
    return answers


def _name(component: Component) -> str:
    return "" if component.role is Role.SOURCE else stable_key(component.exchange.url, component.exchange.kind)


def _rewritten(components: list[Component]) -> set[str]:
    return {_name(one) for one in components if one.exchange.error and one.exchange.error.cause is Cause.REWRITTEN}


def _key(address: str) -> str:
    return address if address.startswith("#") else stable_key(address, Kind.IMAGE)


def _missing_from(other: Pictures, own: Pictures) -> list[Picture]:
    contents = set(map(other.content, other.named))
    return [one for key, one in own.named.items() if key not in other.named and own.content(key) not in contents]


def _has_other_background(own: Pictures, other: Pictures) -> bool:
    """Style sheets show pictures that no element names."""
    digests = set(other.loaded.values())
    unnamed = own.loaded.keys() - own.named.keys() - other.named.keys() - other.loaded.keys()
    return any(own.loaded[key] not in digests for key in unnamed)


def _difference(old: Picture | None, new: Picture | None, key: str = "") -> Difference:
    picture = new or old
    part = part_of(picture and picture.node)
    nature = Nature.AD if picture and picture.is_ad else Nature.PICTURE
    place = place_of("picture", key or part.place or (picture and _surroundings(picture)))
    return Difference(nature, place, part.place * part.is_list, *(one.label[:90] if one else "" for one in (old, new)))


def _surroundings(picture: Picture) -> object:
    node = picture.node
    siblings = [one.mem_id for one in node.parent.iter()] if node.parent else [node.mem_id]
    return node.id, node.attributes.get("class"), node.parent and node.parent.tag, siblings.index(node.mem_id)
