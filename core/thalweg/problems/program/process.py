"""A program's process, and what it prints while it runs."""

import contextlib
import mmap
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from thalweg.errors import EvaluationError
from thalweg.processes import kill_tree, remove_at_death

_POLL_SECONDS = 0.01
_LONGEST_LINE = 1_000_000  # bytes. Of a longer one, only the end is kept.


@contextlib.contextmanager
def running(
    words: list[str],
    cwd: Path | None,
    env: Mapping[str, str] | None,
    stdout: IO[bytes],
    stderr: IO[bytes],
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a program, and wait for it after the block. An exception kills it instead."""
    # A session keeps hold of descendants that lose their parent. It also shuts out Ctrl-C, which
    # only the main thread hears of and can pass on.
    is_main = threading.current_thread() is threading.main_thread()
    try:
        process = subprocess.Popen(
            words,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=is_main,
        )
    except OSError as error:
        raise EvaluationError(f"could not start: {error.strerror}") from None
    try:
        remove_at_death(process.pid)
        yield process
        status = process.wait()
    except BaseException:
        if process.returncode is None:  # Once it has been waited for, its id may be another's.
            kill_tree(process.pid)
            process.wait()
        raise
    if status:
        how = f"exited with status {status}" if status > 0 else f"got signal {-status}"
        raise EvaluationError(how)


def printed_lines(process: subprocess.Popen[bytes], stdout: IO[bytes]) -> Iterator[str]:
    """Yield the lines of a file as the process writes them, until it has ended."""
    done, rest, has_ended = 0, b"", False
    while not has_ended:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        has_ended = process.returncode is not None
        size = os.fstat(stdout.fileno()).st_size
        while done < size:
            # Reading would move the place in the file, which the process shares.
            with mmap.mmap(stdout.fileno(), size, access=mmap.ACCESS_READ) as written:
                new = written[done : done + _LONGEST_LINE]
            done += len(new)
            *lines, rest = (rest[-_LONGEST_LINE:] + new).replace(b"\r", b"\n").split(b"\n")
            yield from (line.decode("utf-8-sig", "replace").strip() for line in lines)
    yield rest.decode("utf-8-sig", "replace").strip()
