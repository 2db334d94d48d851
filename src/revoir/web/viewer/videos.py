"""A visit's streamed videos, each as one file: for the bar, and for the page's own players."""

from contextlib import suppress

from aiohttp import web

from revoir.home.error_log import ErrorLog
from revoir.model.addresses.playback import file_key
from revoir.model.errors import NotStoredError
from revoir.model.stored import StoredExchange
from revoir.replay.content import part_of_whole
from revoir.replay.rewrite.document import RewrittenDocument
from revoir.replay.scope import ReplayScope
from revoir.replay.video.stored import has_stream, joined_videos, player_exchanges, video_for
from revoir.replay.video.values import JoinedVideo
from revoir.web.addresses import ID, SCOPE
from revoir.web.guard import policies
from revoir.web.reader import READER, Reader
from revoir.web.responses import view

routes = web.RouteTableDef()


@routes.get(f"/replay/{SCOPE}/videos/{{number:{ID}}}")
@view
def by_number(request: web.Request, reader: Reader) -> web.Response:
    videos = _videos(reader, ReplayScope.named(reader.resolver, request.match_info["scope"]))
    return _file(request, dict(enumerate(videos, 1)).get(int(request.match_info["number"])))


@routes.get(f"/replay/{SCOPE}/videos")
@view
def by_length(request: web.Request, reader: Reader) -> web.Response:
    videos, seconds = _videos(reader, ReplayScope.named(reader.resolver, request.match_info["scope"])), None
    with suppress(ValueError):
        seconds = float(request.query.get("seconds", ""))
    return _file(request, video_for(videos, seconds))


def manifest_response(request: web.Request, scope: ReplayScope, manifest: StoredExchange) -> web.Response:
    videos, key = _videos(request[READER], scope), file_key(manifest.url)
    return _file(request, next((video for video in videos if key in map(file_key, video.urls)), None))


def shown_videos(reader: Reader, scope: ReplayScope, documents: list[RewrittenDocument]) -> list[JoinedVideo]:
    return _videos(reader, scope, is_expected=any(document.fed_players for document in documents))


def _videos(reader: Reader, scope: ReplayScope, *, is_expected: bool = True) -> list[JoinedVideo]:
    exchanges = player_exchanges(scope.archive, scope.visit) if scope.visit else []
    if not (is_expected or has_stream(exchanges)):
        return []
    made_from = tuple((one.url, one.error, one.body) for one in exchanges)
    return reader.recent.videos(made_from, lambda: joined_videos(scope.archive, exchanges, ErrorLog(reader.user).add))


def _file(request: web.Request, video: JoinedVideo | None) -> web.Response:
    if not (video and video.data):
        raise NotStoredError(video.summary if video else "The archive holds no such video.")
    part = part_of_whole(len(video.data), request.headers.get("Range"))
    headers = {policies.CSP: policies.ARCHIVED, "Accept-Ranges": "bytes", "Content-Type": video.content_type}
    body = memoryview(video.data)[part.start : part.end]
    return web.Response(status=part.status, headers=headers | dict(part.headers), body=body)
