"""End a process with all that it started, even after this one has been killed.

A killed process can clean up nothing. So it tells a janitor, another process that runs this file,
about its programs and folders, through a pipe that the system closes however its writer ends.
"""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

# Far shorter than the system takes to hand out a process id again.
_FORGET_SECONDS = 1

_janitor_lock = threading.Lock()


def kill_tree(root: int) -> None:
    """Kill a process, its descendants, and the groups that they lead, which hold their orphans."""
    import psutil

    members = [root]
    with contextlib.suppress(psutil.NoSuchProcess):
        members += [child.pid for child in psutil.Process(root).children(recursive=True)]
    for member in sorted(members, key=lambda member: member == os.getpid()):
        _signal_group(member, kill=True)
        with contextlib.suppress(psutil.Error):
            psutil.Process(member).kill()


def remove_at_death(leftover: int | str) -> None:
    """Have a child process (by its id) or a folder removed, if it outlasts this process."""
    with _janitor_lock, contextlib.suppress(BrokenPipeError):
        os.write(_janitor(), f"{json.dumps(leftover)}\n".encode())


@functools.cache
def _janitor() -> int:
    """Start the janitor, and return the pipe to it."""
    reader, writer = os.pipe()
    command = [sys.executable, "-P", __file__]
    starter = subprocess.Popen(
        command, stdin=reader, stdout=subprocess.DEVNULL, start_new_session=True
    )
    os.close(reader)
    if hasattr(os, "fork"):
        starter.wait()
    return writer


def _leave_parents_janitor() -> None:
    """In a forked child, close the pipe, which would keep the janitor waiting for the child."""
    global _janitor_lock
    _janitor_lock = threading.Lock()
    if _janitor.cache_info().currsize:
        os.close(_janitor())
        _janitor.cache_clear()


def _signal_group(leader: int, *, kill: bool) -> bool:
    """Say whether a process group exists, and kill it if asked."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL if kill else 0)
            return True
    return False


def _serve() -> None:
    """Be the janitor: note what is named on stdin, and at its end remove what is still there."""
    if hasattr(os, "fork") and os.fork():
        os._exit(0)  # No longer a descendant, it survives the killing of a worker's whole tree.
    import psutil

    leftovers: set[int | str] = set()

    def exists(leftover: int | str) -> bool:
        if isinstance(leftover, str):
            return Path(leftover).exists()
        return psutil.pid_exists(leftover) or _signal_group(leftover, kill=False)

    def listen() -> None:
        for line in sys.stdin:
            leftovers.add(json.loads(line))

    listener = threading.Thread(target=listen)
    listener.start()
    while listener.is_alive():
        listener.join(_FORGET_SECONDS)
        leftovers.difference_update([item for item in leftovers.copy() if not exists(item)])
    # Processes first, or they could write to a folder while it is being removed.
    for leftover in sorted(leftovers, key=lambda item: isinstance(item, str)):
        if isinstance(leftover, str):
            shutil.rmtree(leftover, ignore_errors=True)
        else:
            kill_tree(leftover)


if __name__ == "__main__":
    _serve()
elif hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parents_janitor)
