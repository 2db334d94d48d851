"""A page that creates something under a random name may check that the answer repeats it, as JupyterLab does."""

import json
import re

from revoir.model import limits

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MOST_IDS = 8


def with_chosen_ids(answer: bytes, request_body: bytes) -> bytes:
    """Where a member of both differs only in a UUID, the answer gets the request's. Its length stays the same."""
    asked, answered = _texts_with_uuid(request_body), _texts_with_uuid(answer)
    for key in sorted(asked.keys() & answered.keys())[:_MOST_IDS]:
        if _UUID.sub("", asked[key]) == _UUID.sub("", answered[key]):
            answer = answer.replace(_UUID.findall(answered[key])[-1].encode(), _UUID.findall(asked[key])[-1].encode())
    return answer


def _texts_with_uuid(body: bytes) -> dict[str, str]:
    try:
        members = json.loads(body).items() if len(body) <= limits.PARSED_REQUEST_BYTES else ()
    except (ValueError, RecursionError, AttributeError):
        return {}
    return {key: value for key, value in members if isinstance(value, str) and _UUID.search(value)}
