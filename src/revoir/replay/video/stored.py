"""The videos of a visit, and what the viewer has to say of them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

from revoir.archive.archive import Archive
from revoir.model import limits
from revoir.model.addresses.playback import file_key, query_range
from revoir.model.errors import DamageError
from revoir.model.gaps import Cause, ShownGap, is_abort, lacks_content
from revoir.model.http.headers import content_range, header
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import Kind
from revoir.replay.resolver import redirect_target
from revoir.replay.video.fetched import FetchedPiece
from revoir.replay.video.values import JoinedVideo, is_for_player, is_manifest, ranged_by_query
from revoir.system.child import Child, ChildFailedError, Log

_SAME_LENGTH_SECONDS = 1
_NOTHING_TO_PLAY = "A script fed its player, and nothing that was recorded can be played in its place."
_UNPLACED = "A script fed its player. Revoir cannot tell with which of the videos in the bar."
_NEVER_PIECES = (Kind.SCRIPT, Kind.STYLE, Kind.FONT, Kind.IMAGE, Kind.ICON, Kind.BEACON, Kind.FRAME)


def player_exchanges(archive: Archive, visit: StoredVisit) -> list[StoredExchange]:
    """All that a player may have fetched, since servers name any type for it. A plain video needs no joining."""
    own = [one.exchange for one in archive.visits.components(visit.id) if one.exchange.method == "GET"]
    has_manifest = any(map(is_manifest, own))
    return [
        one
        for one in own
        if is_manifest(one)
        or (one.kind not in (*_NEVER_PIECES, Kind.DOCUMENT) and (has_manifest or not _is_played_as_it_is(one)))
    ]


def _is_played_as_it_is(exchange: StoredExchange) -> bool:
    """A browser's own player asks for all the rest of a file. The proxy gives what a script fetched this kind too."""
    return exchange.kind is Kind.MEDIA and (header(exchange.request_headers, "range") or "").endswith("-")


def has_stream(exchanges: list[StoredExchange]) -> bool:
    """Sounds alone are no sign: games and chat programs fetch them."""
    videos = (one for one in exchanges if one.media_type.startswith("video/"))
    return any(map(is_manifest, exchanges)) or any(one.kind is Kind.API or query_range(one.url) for one in videos)


def joined_videos(archive: Archive, exchanges: list[StoredExchange], log: Log | None = None) -> list[JoinedVideo]:
    if not exchanges:
        return []
    named = next((one for one in exchanges if is_for_player(one)), exchanges[0])
    try:
        with closing(Child("revoir.replay.video.child:join", "joins videos", log)) as child:
            videos: list[JoinedVideo] = child.ask(list(_pieces(archive, exchanges)))
    except ChildFailedError as error:
        return [JoinedVideo((named.url,), lacks=(f"T{str(error)[1:]}.",))]
    # A plain `<video src>` beside a stream is played from its own bytes.
    plain = {file_key(one.url) for one in exchanges if _is_played_as_it_is(one) and not is_manifest(one)}
    videos = [video for video in videos if file_key(video.url) not in plain]
    # The child cannot know a manifest of which nothing is stored.
    known = {file_key(url) for video in videos for url in video.urls}
    lost = [one for one in exchanges if is_manifest(one) and one.problem and file_key(one.url) not in known]
    return videos or [JoinedVideo((one.url,), lacks=(f"Its manifest is missing: {one.problem}.",)) for one in lost[:1]]


def _pieces(archive: Archive, exchanges: list[StoredExchange]) -> Iterator[FetchedPiece]:
    files = defaultdict(list)
    for one in exchanges:
        files[file_key(one.url)].append(one)
    offsets = {one.id: start for file in files.values() for start, one in ranged_by_query(file)}
    room = limits.JOINED_VIDEO_BYTES
    for one in exchanges:
        # A player drops what it no longer needs, which explains nothing.
        problem = None if is_abort(one.error) else one.problem
        piece = FetchedPiece(
            one.url, problem=problem and problem.removeprefix("not kept: "), moved_to=redirect_target(one)
        )
        if not one.body or one.status not in (200, 206):
            yield piece
        elif one.body.size > room:
            yield piece._replace(
                problem=f"Revoir joins at most {limits.JOINED_VIDEO_BYTES // limits.MIB} MiB of a visit"
            )
        else:
            room -= one.body.size
            try:
                yield _placed(piece._replace(data=archive.bodies.read(one.body.id)), one, offsets.get(one.id))
            except DamageError:
                yield piece._replace(problem=Cause.DAMAGED_BODY.sentence)


def _placed(piece: FetchedPiece, exchange: StoredExchange, offset: int | None) -> FetchedPiece:
    if offset is not None:
        return piece._replace(start=offset)
    if exchange.status == 206:
        part = content_range(exchange.headers)
        return piece._replace(start=part.start, size=part.total) if part else piece._replace(data=b"")
    return piece if lacks_content(exchange.error) else piece._replace(size=len(piece.data))


def video_for(videos: list[JoinedVideo], seconds: float | None) -> JoinedVideo | None:
    """The one that a player showed, told by its length. In doubt, none: it may have been an advertisement."""
    videos = [video for video in videos if video.data] or videos
    if seconds:
        videos = [one for one in videos if abs((one.duration or seconds) - seconds) < _SAME_LENGTH_SECONDS]
    return videos[0] if len(videos) == 1 else None


def video_gaps(videos: list[JoinedVideo], page_url: str, fed_players: list[float | None]) -> list[ShownGap]:
    """`fed_players` has the length, if it is known, of what each player that a script fed was showing."""
    gaps = [ShownGap("incomplete" if one.data else "missing", one.url, one.summary) for one in videos if one.has_gap]
    shown = [video_for(videos, seconds) for seconds in fed_players]
    if None in shown and any(video.data and video not in shown for video in videos):
        gaps.append(ShownGap("inexact", page_url, _UNPLACED))
    elif None in shown and all(video.data for video in videos):
        gaps.append(ShownGap("missing", page_url, _NOTHING_TO_PLAY))
    return gaps
