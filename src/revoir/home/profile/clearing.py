"""What goes from a profile, for one removal or for all sites. Doing either twice does no harm."""

import json
from dataclasses import dataclass
from pathlib import Path

from revoir.home.profile import history, site_data
from revoir.home.profile.saved_tabs import remove_saved_tabs
from revoir.home.profile.stores import (
    Covers,
    edited,
    has_entry_files,
    names,
    network_caches,
    overwrite,
    remove,
    remove_entries,
    remove_matching,
    urls_in,
)
from revoir.model.addresses.urls import host_of, page_url
from revoir.model.moments import BEGINNING, END
from revoir.system.folders import browser_cache_folder

# What the browser works out for itself about sites, in formats of its own. It does without, or makes them again.
_DERIVED = (
    *("Visited Links", "Top Sites*", "Network Action Predictor*", "Shared Dictionary", "blob_storage"),
    *("Site Characteristics Database", "Segmentation Platform", "BrowsingTopics*", "Download Service"),
    *("Network Persistent State", "Reporting and NEL*", "shared_proto_db", "optimization_guide_hint_cache_store"),
    *("Affiliation Database*", "Cache/No_Vary_Search", "declarative_performance_observer.db*", "heavy_ad_*"),
    *("PersistentOriginTrials", "SCT Auditing Pending Reports", "VideoDecodeStats", "chrome_cart_db"),
    "WebAssistDatabase*",  # Edge's own list of the pages seen.
)
_BY_SITE = ("DIPS", "MediaDeviceSalts", "SharedStorage", "InterestGroups", "Conversions", "Trust Tokens")
_HISTORY_AND_CACHE = (
    *("History*", "Favicons*", "Shortcuts*", "Sessions*", "Session Storage", "Cache", "Code Cache", "GPUCache"),
    *("DIPS*", "MediaDeviceSalts*", "SessionStorage*"),
)
_HALF_WRITTEN = (".Preferences.*", "Sessions/.*")  # What `overwrite` leaves if Revoir is killed in it.
_LEARNT_ABOUT_SITES = ("site_engagement", "media_engagement", "app_banner", "client_hints", "formfill_metadata")


@dataclass(frozen=True, slots=True)
class Removal:
    """The history and cache of the pages that it `covers`, in a time. `whole_sites` says whose offline copies go too,
    and with `signs_out`, their cookies, storage and permissions."""

    covers: Covers
    since: int = BEGINNING
    until: int = END
    whole_sites: Covers = lambda _: False
    signs_out: bool = False

    @property
    def is_timed(self) -> bool:
        return (self.since, self.until) != (BEGINNING, END)


def remove_from(root: Path, removal: Removal) -> None:
    """`root` is the browser's folder, which may hold several profiles."""
    for profile in profiles_in(root):
        remove_matching(profile, *_HALF_WRITTEN)
        _remove(profile, removal)


def remove_secrets(root: Path, holds_secret: Covers) -> None:
    remove_from(root, Removal(holds_secret))
    for profile in profiles_in(root):
        site_data.remove_cookies_by_path(profile, holds_secret)


def clear_history_and_cache(root: Path) -> None:
    for profile in profiles_in(root):
        _remove_stores(profile, *_HISTORY_AND_CACHE, *_DERIVED, *_HALF_WRITTEN)
        _edit_preferences(profile, lambda _: True, everything=False)


def profiles_in(root: Path) -> list[Path]:
    return [profile for name in ("Default", "Profile *") for profile in root.resolve().glob(name)]


def _remove(profile: Path, removal: Removal) -> None:
    visits = history.find_visits(profile, removal.covers, removal.since, removal.until)
    pages, hosts = {page_url(visit.url) for visit in visits}, {host_of(visit.url) for visit in visits}

    def covers(url: str) -> bool:
        return page_url(url) in pages if removal.is_timed else removal.covers(url) or removal.covers(page_url(url))

    def is_on_their_hosts(url: str) -> bool:
        return host_of(url) in hosts or covers(url)

    was_cached = _remove_cached(profile, removal, hosts)
    site_data.remove_offline_copies(profile, removal.whole_sites)
    if visits or was_cached or removal.signs_out:
        for cache in site_data.offline_caches(profile):
            remove_entries(cache, lambda key, _: names(key, covers))
        history.remove_icons_and_suggestions(profile, visits, covers)
        site_data.remove_session_storage(profile, is_on_their_hosts)
        _remove_stores(profile, *_DERIVED)
        _remove_rows_by_site(profile, is_on_their_hosts, *(_BY_SITE if removal.signs_out else ["DIPS"]))
        _edit_preferences(profile, is_on_their_hosts, everything=False)
    if visits or was_cached or removal.signs_out or removal.is_timed:
        # A saved tab does not say when it got its title.
        remove_saved_tabs(profile, covers, lambda url: removal.is_timed and removal.covers(page_url(url)))
    if removal.signs_out:
        site_data.remove_storage(profile, removal.whole_sites)
        _edit_preferences(profile, removal.whole_sites, everything=True)
    history.remove_downloads(profile, removal.covers, removal.since, removal.until)
    if removal.is_timed:
        history.remove_titles(profile, removal.covers, removal.since, removal.until)
    # Last, since after a crash it is the visits that tell what else is to go.
    history.remove_visits(profile, visits, covers)


def _remove_cached(profile: Path, removal: Removal, hosts: set[str]) -> bool:
    """A key names the site that asked, but not its page. So all that the visited sites asked for goes."""
    sites = {host.split(".", labels)[-1] for host in hosts for labels in range(host.count(".") + 1)}

    def is_unwanted(key: bytes, written: int) -> bool:
        urls = urls_in(key)
        if not sites.isdisjoint(map(host_of, urls)):
            return True
        return removal.since <= written <= removal.until and any(map(removal.covers, urls))

    was_cached = False
    for cache in network_caches(profile):
        if has_entry_files(cache):
            was_cached |= remove_entries(cache, is_unwanted)
        elif hosts or removal.signs_out:
            remove(cache)
    return was_cached


def _remove_stores(profile: Path, *patterns: str) -> None:
    for folder in {profile, profile / "Network", browser_cache_folder(profile)}:
        remove_matching(folder, *patterns)
    remove(profile.parent / "segmentation_platform")


def _remove_rows_by_site(profile: Path, covers: Covers, *databases: str) -> None:
    for path in (folder / name for folder in (profile, profile / "Network") for name in databases):
        with edited(path) as database:
            for table in database.names - {"meta", "sqlite_sequence"}:
                database.delete(table, lambda *values: any(_is_about(value, covers) for value in values))


def _is_about(value: object, covers: Covers) -> bool:
    """Sites are written as URLs, as bare hosts, or as patterns such as `https://[*.]example.org:443,*`."""
    if not isinstance(value, str) or not value:
        return False
    sites = value.replace("[*.]", "").split(",")
    return any(names(site if "//" in site else f"https://{site}/", covers) for site in sites)


def _edit_preferences(profile: Path, covers: Covers, *, everything: bool) -> None:
    """Removes what the browser has learnt about sites; with `everything`, also their permissions and zoom levels."""
    path = profile / "Preferences"
    try:
        preferences = json.loads(path.read_bytes())
    except FileNotFoundError:
        return
    except ValueError:  # The browser would discard it too.
        remove(path)
        return
    settings = preferences.get("profile", {}).get("content_settings", {})
    lists = [
        sites for name, sites in settings.get("exceptions", {}).items() if everything or name in _LEARNT_ABOUT_SITES
    ]
    if everything:
        lists += preferences.get("partition", {}).get("per_host_zoom_levels", {}).values()
    for by_site in (sites for sites in lists if isinstance(sites, dict)):
        for site in [site for site in by_site if _is_about(site, covers)]:
            del by_site[site]
    overwrite(path, json.dumps(preferences).encode())
