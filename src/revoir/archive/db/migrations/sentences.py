"""The sentences in which archive format 2 and exchange file 1 give a gap's cause. Frozen: they are released."""

import re
from functools import cache

_CODES = {
    "aborted by the client": "client-left",
    "aborted: the client stopped sending the request's body": "client-stopped-sending",
    "aborted: the client stopped reading the answer": "client-stopped-reading",
    "aborted: Revoir was stopped": "proxy-stopped",
    "the page was left before it ended": "page-left",
    "it was still loading when the page was closed": "page-closed",
    "the download was cancelled": "download-cancelled",
    "the request's body is broken or incomplete": "bad-request-body",
    "the request failed": "request-failed",
    "the origin did not answer": "no-answer",
    "<peer> did not answer in time": "timed-out",
    "<peer> has a certificate that cannot be trusted: {}": "bad-certificate",
    "TLS with <peer> failed: {}": "tls-failed",
    "the name of <peer> was not found": "name-not-found",
    "<peer> refused the connection": "refused",
    "<peer> broke off its answer": "broke-off",
    "<peer> sent headers that are too large": "headers-too-large",
    "<peer> sent an answer that is not valid HTTP": "not-http",
    "the connection to <peer> failed: {}": "connection-failed",
    "<peer> closed the connection without an answer": "closed",
    "the origin stopped taking the request's body": "upload-stalled",
    "the origin sent status {}, which does not answer the request": "stray-status",
    "the upstream proxy, or the origin, asked for a proxy login": "proxy-login",
    "the origin used a transfer coding other than chunked": "transfer-coding",
    "the upstream proxy refused the tunnel with status {}": "tunnel-refused",
    "the content encoding {} is not supported": "unknown-encoding",
    "the body is not valid {}": "bad-encoding",
    "the body's {} stream is cut short": "encoding-cut",
    "the body's chunks are cut short or corrupt": "bad-chunks",
    "the body's chunks are cut short": "chunks-cut",
    "not kept: a range of an encoded body cannot be decoded": "encoded-range",
    "it loaded before recording began, and the browser kept no copy": "missed",
    "the browser did not keep the body": "not-held",
    "the page closed first": "closed-first",
    "the browser kept only decoded text": "only-decoded",
    "HTTP {}, and the browser may not have read all of it": "abandoned",
    "the browser's player fetches it in pieces": "in-pieces",
    "the body is over the {} that the browser keeps": "over-browser-limit",
    "the browser did not say where it saved the download": "download-not-found",
    "the downloaded file could not be read: {}": "download-unreadable",
    "not modified, and the archive has no earlier copy": "no-earlier-copy",
    "it had not ended when this was stored": "still-open",
    "the rest was not kept: recording was paused": "paused",
    "recording stopped before it ended": "recording-stopped",
    "recording stopped before the download ended": "download-unfinished",
    "not kept: the body is over the limit of {}": "over-body-limit",
    "not kept: over {} of audio and video in one visit": "over-media-limit",
    "not kept: over the limit of {}": "over-stream-limit",
    "not kept: the body has more than {} content encodings": "too-many-encodings",
    "not kept: the body expands past {} times its size": "expands-too-far",
    "not kept: larger than the quota": "over-quota",
    "not kept: no room on the disk": "disk-full",
    "not kept: decoding could not keep up": "decoding-behind",
    "not kept: the answer holds sign-in tokens": "holds-tokens",
    "not kept: a fault in Revoir": "fault",
    "not kept: {}": "system-error",
    "a revisit whose original has not been imported": "original-absent",
    "cut short by the other tool ({})": "cut-by-other-tool",
    "only the first segment of a segmented record is read": "segmented",
    "the file holds {} bytes": "file-holds-part",
    "the other tool recorded no answer": "file-holds-nothing",
    "the request got no answer": "har-no-answer",
    "the HAR file does not hold the body": "har-no-body",
    "the HAR file holds only the start of the body": "har-holds-start",
    "the body is over the limit of {}": "over-body-limit",
    "the body has more than {} content encodings": "too-many-encodings",
    "the body expands past {} times its size": "expands-too-far",
}
_BY_BROWSER = re.compile(r"(?P<cancelled>(net::ERR|NS_BINDING)_ABORTED\b)|net::|NS_")


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    peers = {"the origin": "", "the upstream proxy": "upstream:"}
    return [
        (re.compile("(.*)".join(map(re.escape, sentence.replace("<peer>", peer).split("{}"))), re.S), prefix + code)
        for sentence, code in _CODES.items()
        for peer, prefix in peers.items()
        if not prefix or "<peer>" in sentence
    ]


def code_of(sentence: str) -> str:
    """A sentence that is not Revoir's own is kept whole, as the code's detail."""
    if found := _BY_BROWSER.match(sentence):
        return f"{found.lastgroup or 'network'} {sentence}"
    for pattern, code in _patterns():
        if found := pattern.fullmatch(sentence):
            return " ".join((code, *found.groups()))
    return f"other {sentence}"
