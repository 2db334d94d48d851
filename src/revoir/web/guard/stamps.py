"""Whose page a request comes from.

All tabs of a browser share one cookie, so a tab that Ann left open would act as Bob once he has signed in. So each page
bears its user's stamp, and sends it with every form and every request of its scripts (static/stamp.js).
"""

import hmac
import re

from revoir.home.user import User

FIELD = "stamp"
HEADER = "X-Revoir-Stamp"
_POSTED_FORM = re.compile(r'<form\b[^>]*\smethod="post".*?(?=</form>)', re.DOTALL | re.IGNORECASE)


def stamp_of(user: User) -> str:
    """It outlasts a restart, and differs between the like-named users of two homes."""
    return hmac.digest((user.current_token() or "").encode(), f"stamp {user.name}".encode(), "sha256")[:12].hex()


def stamped(html: str, stamp: str) -> str:
    """For the manager's own markup, so that no template can leave a form out."""
    return _POSTED_FORM.sub(rf'\g<0><input type="hidden" name="{FIELD}" value="{stamp}">', html)
