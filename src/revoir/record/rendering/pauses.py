"""What came on the screen while recording was paused stays out of the archive, though the page goes on showing it.

The page knows nothing of pauses, and sends its snapshots as ever. Those of a pause are held in memory only, to learn
what to leave out of later ones. All here works on the serialiser's own markup, in which every value is quoted and
every `<` outside a style sheet begins a tag.
"""

import html
import re
from collections import defaultdict, deque
from collections.abc import Iterator

from revoir.record.rendering.snapshot import DomSnapshot, SnapshotTree, flagged

_TOKEN = re.compile(r"(<style\b[^>]*>.*?</style>)|(<[^>]*>)|([^<]+)", re.DOTALL)
_ATTRIBUTE = re.compile(r' ([^\s=]+)="([^"]*)"')
_WORD = re.compile(r"(?<![&#\w])\w{4,}")
_LETTERS = re.compile(r"[^\W\d]+")
_LAYOUT = re.compile(r"class|type|role|width|height|d|viewBox|rel|data-revoir-(?!url).*")
_REMEMBERED_TITLES = 100


def _is_content(name: str, value: str) -> bool:
    return "url(" in value if name == "style" else bool(value) and not _LAYOUT.fullmatch(name)


def _contents(markup: str) -> Iterator[str]:
    """Each text, and each value that could tell what the page shows; those of its frames too."""
    for _, tag, text in _TOKEN.findall(markup):
        if text := text.strip():
            yield text
        for name, value in _ATTRIBUTE.findall(tag):
            if name == "srcdoc":
                yield from _contents(_unquoted(value))
            elif _is_content(name, value):
                yield value


def _unquoted(srcdoc: str) -> str:
    return srcdoc.replace("&quot;", '"').replace("&amp;", "&")


def _words(contents: set[str]) -> set[str]:
    return {word for content in contents if not content.startswith("data:") for word in _WORD.findall(content)}


class Veil:
    """Of one top-level document with its frames, through all its routes. A document is named by when it was `born`.

    A text or value that was new in a pause is left out for good. A message is often drawn again, with another age or in
    other pieces. So its new words are also left out of any text that has all of them, or that has nothing new to say
    while they still stand on the page.
    """

    def __init__(self) -> None:
        self._recorded = ""
        self._recorded_documents: set[float] = set()
        self._unrecorded_until = 0.0
        self._unreported: set[float] = set()  # Documents that changed in a pause, and have sent no snapshot since.
        self._unread: dict[float, DomSnapshot] = {}
        self._contents: set[str] = set()
        self._words: set[str] = set()
        self._standing_words: set[str] = set()
        self._known_words: set[str] = set()
        self._word_sets: defaultdict[str, list[set[str]]] = defaultdict(list)  # Of each new text, by its longest word.
        self._is_covering = False
        self._hides_drawings = False  # A canvas or a video gives another picture each time, of much the same thing.

    @property
    def hides_anything(self) -> bool:
        """Whether the screen may show something that came in a pause."""
        return bool(self._unread or self._unreported or self._is_covering)

    def paused(self, at: float, changed: float | None) -> None:
        """A message came in a pause, perhaps to say that a document has changed."""
        self._unrecorded_until = at
        if changed is not None:
            self._unreported.add(changed)

    def awaits(self, born: float) -> bool:
        """Whether the document's next snapshot may hold something that came in a pause."""
        is_new = born not in self._recorded_documents and born < self._unrecorded_until
        return is_new or born in self._unreported

    def learn(self, snapshot: DomSnapshot) -> None:
        self._unread[snapshot.born] = snapshot
        self._unreported.discard(snapshot.born)
        self._recorded_documents.add(snapshot.born)

    def allow(self, snapshot: DomSnapshot) -> None:
        self._read()
        self._recorded_documents.add(snapshot.born)

    def _read(self) -> None:
        if not self._unread:
            return
        seen = set()
        for snapshot in self._unread.values():
            named = SnapshotTree(snapshot, dict.fromkeys(hole.serial for hole in snapshot.frames))
            seen |= {*_contents(named.html(with_drafts=True)), html.escape(snapshot.url)}
        self._unread.clear()
        known = set(_contents(self._recorded))
        self._contents |= seen - known
        self._hides_drawings |= any(content.startswith("data:image/") for content in seen - known)
        self._known_words |= _words(known)
        for content in seen - known:
            if new := _words({content}) - self._known_words:
                self._word_sets[max(new, key=len)].append(new)
                self._standing_words |= new
        self._words |= self._standing_words
        self._is_covering = True

    def follow(self, document: SnapshotTree) -> None:
        """Lets go of the words that have left the page."""
        self._read()
        if self._standing_words and not document.lacks_parts:
            whole = [one.snapshot.shown_parts(with_drafts=True) for one, _ in document.walk()]
            markup = "".join(part for parts in whole for part in parts if isinstance(part, str))
            self._standing_words &= _words(set(_contents(markup)))

    def cover(self, markup: str, *, has_drafts: bool = False) -> str:
        """A state as it may be recorded."""
        covered = self._covered(markup) if self._contents else markup
        if not has_drafts:
            self._recorded, self._is_covering = covered, covered != markup or bool(self._standing_words)
        return markup if covered == markup else flagged(covered, "paused")

    def _covered(self, markup: str) -> str:
        def token(found: re.Match[str]) -> str:
            return found[1] or (_ATTRIBUTE.sub(self._attribute, found[2]) if found[2] else self._text(found[3]))

        return _TOKEN.sub(token, markup)

    def _attribute(self, found: re.Match[str]) -> str:
        name, value = found[1], found[2]
        if name == "srcdoc":
            nested = self._covered(_unquoted(value)).replace("&", "&amp;").replace('"', "&quot;")
            return f' srcdoc="{nested}"'
        if self._hides_drawings and (name == "poster" or "data-revoir-canvas" in found.string):
            return "" if value.startswith("data:") else found[0]
        return "" if _is_content(name, value) and self._text(value) != value else found[0]

    def _text(self, text: str) -> str:
        if text.strip() in self._contents:
            return ""
        words = _words({text})
        if self._words.isdisjoint(words):
            return text
        is_repeat = any(new <= words for word in words for new in self._word_sets.get(word, ()))
        is_piece = all(word in self._words or word in self._known_words for word in words)
        hidden = self._words if is_repeat else self._standing_words if is_piece else ()
        return _WORD.sub(lambda word: "" if word[0] in hidden else word[0], text)

    def admits_line(self, line: str) -> bool:
        """Of dropped text."""
        self._read()
        return html.escape(line, quote=False) not in self._contents and self._words.isdisjoint(_WORD.findall(line))


class Titles:
    """Of one document. One that came in a pause is refused afterwards too, also with another count of unread mail."""

    def __init__(self) -> None:
        self._recorded = ""
        self._paused: deque[tuple[str, set[str]]] = deque(maxlen=_REMEMBERED_TITLES)

    def admits(self, title: str, *, is_paused: bool) -> bool:
        words = set(_LETTERS.findall(title))
        if any(title == paused or (new and new <= words) for paused, new in self._paused):
            return False
        if not is_paused:
            self._recorded = title
        elif title != self._recorded:
            self._paused.append((title, words.difference(_LETTERS.findall(self._recorded))))
        return not is_paused
