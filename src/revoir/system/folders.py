"""Where each system keeps things, and where an archive is not safe."""

import os
import re
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

_MOUNTS = Path("/proc/self/mounts")
_NETWORK = re.compile(r"nfs4?|cifs|smb3|smbfs|afpfs|afs|ceph|webdav|davfs|fuse\.(sshfs|rclone|glusterfs|gvfsd-fuse)")
_SYNCED_MARKS = {".dropbox.cache": "Dropbox", ".stfolder": "Syncthing", ".nextcloudsync.log": "Nextcloud"}


def default_home() -> Path:
    import platformdirs

    usual = platformdirs.user_data_path("revoir", appauthor=False)
    return _windows_home(usual) if sys.platform == "win32" else usual


def _windows_home(in_app_data: Path) -> Path:
    """What the Microsoft Store's Python writes to AppData really goes into its package, and is uninstalled with it."""
    home, real = Path.home() / ".revoir", in_app_data.resolve()
    if not home.exists() and "LocalCache" in real.parts:
        # Windows refuses while any of its files is open. All of it is then moved another time.
        with suppress(OSError), ExitStack() as undo:
            _move_into(real, home, undo)
            _move_into(in_app_data, home, undo)  # What the browser, an editor or another Python wrote.
            undo.pop_all()
    return in_app_data if in_app_data.is_dir() and not home.exists() else home


def _move_into(source: Path, target: Path, undo: ExitStack) -> None:
    """It replaces nothing."""
    if not target.exists():
        undo.callback(source.rename(target).rename, source)
    elif source.is_dir():
        for each in list(source.iterdir()):
            _move_into(each, target / each.name, undo)


def browser_cache_folder(profile: Path) -> Path:
    """A profile inside the system's folder for settings has its cache in the system's folder for caches."""
    if sys.platform == "darwin":
        settings, caches = Path.home() / "Library/Application Support", Path.home() / "Library/Caches"
    else:
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    settings, caches = settings.resolve(), caches.resolve()
    return caches / profile.relative_to(settings) if profile.is_relative_to(settings) else profile


def risk_of_location(archive: Path) -> str | None:
    """SQLite's log needs memory that all its users share, and files that nobody else copies or replaces."""
    real = archive.resolve()
    if _is_on_the_network(real):
        place = "on a network drive"
    elif program := _synced_by(real):
        place = f"in a folder that {program} syncs"
    else:
        return None
    return (
        f"The archive is {place}, where it can be damaged. Move Revoir's home to a local folder, "
        "and use `revoir export` to keep a copy there."
    )


def _is_on_the_network(path: Path) -> bool:
    if sys.platform == "linux":
        table = os.fsdecode(_MOUNTS.read_bytes()) if _MOUNTS.exists() else ""
        rows = (line.split(" ") for line in table.split("\n") if line)
        mounts = {Path(row[1].replace(r"\040", " ")): bool(_NETWORK.fullmatch(row[2])) for row in rows}
    else:
        import psutil

        mounts = {
            Path(disk.mountpoint): bool(_NETWORK.fullmatch(disk.fstype)) or "remote" in disk.opts.split(",")
            for disk in psutil.disk_partitions(all=True)
        }
    return next((mounts[folder] for folder in path.parents if folder in mounts), path.drive.startswith(r"\\"))


def _synced_by(path: Path) -> str | None:
    library = Path(os.path.expanduser("~/Library"))
    known = {library / "Mobile Documents": "iCloud", library / "CloudStorage": "a cloud service"}
    known |= {Path(root): "OneDrive" for name, root in os.environ.items() if name.upper().startswith("ONEDRIVE")}
    for folder in path.parents:
        marked = (program for mark, program in _SYNCED_MARKS.items() if os.path.exists(folder / mark))
        if program := known.get(folder) or next(marked, None):
            return program
    return None
