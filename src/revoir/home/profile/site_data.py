"""What sites have stored in the browser. `covers` is asked about origins, since all of it is kept by origin."""

import re
from io import BytesIO
from pathlib import Path

from revoir.home.profile.leveldb import LevelDb, read_string, read_varint
from revoir.home.profile.stores import Covers, edited, names, remove, remove_entries, remove_matching

_SECURE = 2  # A cookie's source_scheme.
_ORIGIN_AS_FILE_NAME = re.compile(r"(https?)_(.+)_(\d+)(?:\.indexeddb\..*)?")


def offline_caches(profile: Path) -> list[Path]:
    """The caches that sites fill for themselves, with the Cache API."""
    return [*profile.glob("Service Worker/CacheStorage/*/*/"), *profile.glob("WebStorage/*/CacheStorage/*/")]


def remove_offline_copies(profile: Path, covers: Covers) -> None:
    """A service worker goes with its caches, so that the site installs it anew and does not find them empty."""
    indexes = (*profile.glob("Service Worker/CacheStorage/*/index.txt"), *profile.glob("WebStorage/*/*/index.txt"))
    for index in indexes:
        if names(index.read_bytes(), covers):
            remove(index.parent)
    _remove_service_workers(profile / "Service Worker", covers)


def _remove_service_workers(folder: Path, covers: Covers) -> None:
    database = LevelDb(folder / "Database")
    unwanted = [key for key in database.values if names(key, covers)]
    if not unwanted:
        return
    for registration, version in [_ids(database.values[key]) for key in unwanted if key.startswith(b"REG:")]:
        pattern = rb"REGID_TO_ORIGIN:%d|REG_USER_DATA:%d\0.*|REG_HAS_USER_DATA:.*\0%d|RES:%d\0.*"
        its_own = re.compile(pattern % (registration, registration, registration, version), re.DOTALL)
        unwanted += filter(its_own.fullmatch, database.values)
    database.remove(unwanted)
    scripts = {key.rpartition(b"\0")[2] for key in database.values if key.startswith(b"RES:")}
    remove_entries(folder / "ScriptCache", lambda key, _: key not in scripts)
    database.rewrite()


def _ids(registration: bytes) -> tuple[int, int]:
    """Its own and its version's: the first and fourth fields of a protocol buffer, with two strings between."""
    stream, fields = BytesIO(registration), []
    for read in (read_varint, read_string, read_string, read_varint):
        read_varint(stream)  # The field's tag.
        fields.append(read(stream))
    return int(fields[0]), int(fields[3])


def remove_session_storage(profile: Path, covers: Covers) -> None:
    """A key `namespace-TAB-ORIGIN` gives the number of a map, whose items have keys `map-NUMBER-NAME`."""
    database = LevelDb(profile / "Session Storage")
    database.remove(key for key in database.values if key.startswith(b"namespace-") and names(key, covers))
    maps = {number for key, number in database.values.items() if key.startswith(b"namespace-")}
    database.remove(key for key in database.values if key.startswith(b"map-") and key.split(b"-")[1] not in maps)
    database.rewrite()
    _remove_maps(profile / "SessionStorage", "session_metadata", "map_id", covers)


def _remove_maps(path: Path, table: str, id_column: str, covers: Covers) -> None:
    """Some versions keep Local and Session Storage in SQLite."""
    with edited(path) as database:
        database.delete_naming(table, covers)
        database.delete_orphans("map_entries", "map_id", table, id_column)


def remove_cookies_by_path(profile: Path, covers: Covers) -> None:
    """A cookie that names no path gets the folder of the page that set it, such as that of a reset link."""

    def is_unwanted(host: str, port: int, path: str, scheme: int) -> bool:
        name, usual = ("https", 443) if scheme == _SECURE else ("http", 80)
        url = f"{name}://{host.lstrip('.')}{f':{port}' * (0 < port != usual)}{path}"
        return covers(url) or covers(f"{url}/")

    for folder in (profile, profile / "Network"):
        with edited(folder / "Cookies") as cookies:
            cookies.delete("cookies", is_unwanted, "host_key, source_port, path, source_scheme")


def remove_storage(profile: Path, covers: Covers) -> None:
    """Cookies, Local Storage, IndexedDB and files: all that can keep the user signed in."""
    for folder in (profile, profile / "Network"):
        with edited(folder / "Cookies") as cookies:
            cookies.delete(
                "cookies",
                lambda host, port, top: covers(f"https://{host.lstrip('.')}:{max(port, 0)}/") or names(top, covers),
                "host_key, source_port, top_frame_site_key",
            )
    with edited(profile / "Login Data") as logins:  # Saved passwords stay. This counts the offers that were declined.
        logins.delete_naming("stats", covers)
    local = LevelDb(profile / "Local Storage/leveldb")
    local.remove(key for key in local.values if names(key.partition(b"\0")[0], covers))
    local.rewrite()
    _remove_maps(profile / "LocalStorage", "maps", "row_id", covers)
    for path in list(profile.glob("IndexedDB/*")):
        if _is_named_after(path.name, covers):
            remove(path)
    _remove_file_systems(profile / "File System", covers)
    with edited(profile / "WebStorage/QuotaManager") as quota:
        for bucket, key in quota.select("buckets", "id, storage_key"):
            if names(key, covers):
                remove_matching(profile / "WebStorage", str(bucket))
        quota.delete_naming("buckets", covers)


def _remove_file_systems(folder: Path, covers: Covers) -> None:
    origins = LevelDb(folder / "Origins")
    for key, number in list(origins.values.items()):
        if _is_named_after(key.decode("latin-1").removeprefix("ORIGIN:"), covers) and number.isdigit():
            remove(folder / number.decode())
            origins.remove([key])
    origins.rewrite()


def _is_named_after(name: str, covers: Covers) -> bool:
    """As in `https_example.org_0`, where 0 is the usual port."""
    if not (found := _ORIGIN_AS_FILE_NAME.fullmatch(name)):
        return False
    scheme, host, port = found.groups()
    host = host.replace("_", ":") if host.startswith("[") else host
    return covers(f"{scheme}://{host}{'' if port == '0' else f':{port}'}/")
