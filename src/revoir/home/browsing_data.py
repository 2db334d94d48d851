"""Clearing the recording browser's own history and cache. Cookies, passwords, bookmarks and site storage stay.

The browser keeps addresses in a dozen stores with formats of their own, so these are removed whole, and only while it
is closed. Until then the wish waits as a file.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from revoir.home.files import write_private
from revoir.home.user import User

_STORES = (
    *("History*", "Visited Links", "Top Sites*", "Favicons*", "Shortcuts*", "Network Action Predictor*"),
    *("Sessions*", "Session Storage", "Cache", "Code Cache", "GPUCache", "Shared Dictionary", "blob_storage"),
    *("DIPS*", "Site Characteristics Database", "Segmentation Platform", "BrowsingTopics*", "Download Service"),
    *("Network Persistent State", "Reporting and NEL*", "shared_proto_db", "optimization_guide_hint_cache_store"),
    *("MediaDeviceSalts*", "Affiliation Database*"),
)
_LEARNT_ABOUT_SITES = ("site_engagement", "media_engagement", "app_banner", "client_hints", "formfill_metadata")


def clear_browsing_data(user: User) -> bool:
    """False if the browser is open: it is then done when the browser ends."""
    write_private(_wish(user), b"")
    try:
        with FileLock(user.folder / "browse.lock", timeout=0, mode=0o600):
            clear_profile(user)
    except Timeout:
        return False
    return True


def clear_if_asked(user: User) -> None:
    if _wish(user).exists():
        clear_profile(user)


def clear_profile(user: User) -> None:
    """For the process that holds the browser's lock, while the browser is closed."""
    root = user.profile_path
    for profile in (*root.glob("Default"), *root.glob("Profile *")):
        for folder in (profile, profile / "Network", _cache_folder(profile)):
            for store in {path for pattern in _STORES for path in folder.glob(pattern)}:
                _remove(store)
        _clear_preferences(profile / "Preferences")
    _remove(root / "segmentation_platform")
    _wish(user).unlink(missing_ok=True)


def _wish(user: User) -> Path:
    return user.folder / "profile.clear"


def _cache_folder(profile: Path) -> Path:
    """A profile inside the system's folder for settings has its cache in the system's folder for caches."""
    if sys.platform == "darwin":
        settings, caches = Path.home() / "Library/Application Support", Path.home() / "Library/Caches"
    else:
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return caches / profile.relative_to(settings) if profile.is_relative_to(settings) else profile


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _clear_preferences(path: Path) -> None:
    try:
        preferences = json.loads(path.read_bytes())
    except FileNotFoundError:
        return
    except ValueError:  # The browser would discard it too.
        path.unlink()
        return
    by_site = preferences.get("profile", {}).get("content_settings", {}).get("exceptions", {})
    for name in _LEARNT_ABOUT_SITES:
        by_site.pop(name, None)
    write_private(path, json.dumps(preferences).encode())
