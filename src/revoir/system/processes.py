"""Starting and ending other programs, out of reach of the terminal's Ctrl-C so that Revoir can finish first."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any


def start_apart(command: Sequence[str], *, own_session: bool = True, **options: Any) -> Popen[bytes]:
    """In a session of its own, it also outlives the terminal. `options` are those of Popen."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return Popen(command, creationflags=flags, **options)
    return Popen(command, start_new_session=own_session, process_group=None if own_session else 0, **options)


def start_sharing(command: Sequence[str], descriptors: Sequence[int], **options: Any) -> Popen[bytes]:
    """The program's last arguments are the descriptors, or on Windows their handles."""
    if sys.platform == "win32":
        handles, startup = _inherited(descriptors)
        return start_apart([*command, *handles], startupinfo=startup, **options)
    return start_apart([*command, *map(str, descriptors)], pass_fds=descriptors, **options)


def start_browser(command: Sequence[str], reads: int, writes: int, variables: dict[str, str]) -> Popen[bytes]:
    """With these ends of its debugging pipe."""
    environment = os.environ | variables
    if sys.platform == "win32":
        handles, startup = _inherited([reads, writes])
        line = [command[0], f"--remote-debugging-io-pipes={','.join(handles)}", *command[1:]]
        return start_apart(line, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, startupinfo=startup, env=environment)
    # The browser wants descriptors 3 and 4, which only a shell can arrange safely in a program with threads.
    line = ["/bin/sh", "-c", 'exec "$0" "$@" 3<&0 4>&1 </dev/null >&2', *command]
    return start_apart(line, stdin=reads, stdout=writes, stderr=PIPE, env=environment)


if sys.platform == "win32":
    import msvcrt

    def _inherited(descriptors: Sequence[int]) -> tuple[list[str], subprocess.STARTUPINFO]:
        handles = list(map(msvcrt.get_osfhandle, descriptors))
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        return list(map(str, handles)), subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})


def kill_group(process: Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def lower_priority(process_id: int) -> None:
    """Also that of its children, and so of those that they start."""
    import psutil  # Slow to import.

    with suppress(psutil.Error):
        for process in ((first := psutil.Process(process_id)), *first.children(recursive=True)):
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else 10)


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def allow_open_files(wanted: int) -> int | None:
    """Systems start a program with room for 256 or 1,024. Gives the limit that then holds, if there is one."""
    if sys.platform == "win32":
        return None
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = wanted if most == resource.RLIM_INFINITY else min(most, wanted)
    if 0 <= allowed < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
            allowed = wanted
    return None if allowed == resource.RLIM_INFINITY else allowed
