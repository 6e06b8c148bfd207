"""The journal file: a header, then one line of JSON for each evaluation as it finishes."""

import errno
import json
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

from thalweg.errors import InputError, ThalwegError
from thalweg.files import to_json

Record: TypeAlias = dict[str, Any]

FORMAT = "thalweg-journal"
VERSION = 2
_OPENING = f'{{"format": "{FORMAT}"'.encode()
_RETRY_SECONDS = 0.02
_NOT_SUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
# The fields that each kind of line must have.
_KINDS = (
    {"n", "x", "f"},
    {"n", "x", "error"},
    {"n", "x", "derivative"},
    {"n", "budget", "batch"},
    {"known", "f", "status", "columns"},
    {"id", "x"},
    {"allowed"},
    {"source"},
    {"restart"},
    {"asynchronous"},
    {"format"},
)


class Journal:
    """A journal held for writing; no other process or run can hold it meanwhile.

    One that is held is waited for, for `patience` seconds. Where the file system has no locks,
    the second of two runs stops at its first write.

    A line reaches the operating system before `append` returns, which is enough to survive the
    process. A thread then syncs it to the disk at once, so that no evaluation waits for that.
    """

    def __init__(self, path: str | os.PathLike[str], patience: float = 0) -> None:
        self.path = Path(path)
        try:
            self._file = self.path.open("a+b", buffering=0)
        except OSError as error:
            raise InputError(f"Cannot open the journal {path}: {error.strerror}.") from None
        try:
            self._is_locked = self._lock(time.monotonic() + patience)
            self.header: Record | None = None
            self._length = 0
            self._outage: int | None = None  # Where the errors at the end begin.
            for record, end in scan(self.path):
                self.header = self.header or record
                if "x" in record or "known" in record:
                    self._outage = (self._outage or self._length) if "error" in record else None
                self._length = end
        except BaseException:
            self._file.close()
            raise
        self._size = self.path.stat().st_size
        self._torn = self._length < self._size
        self._written = threading.Event()
        self._closing = False
        self._sync_error: OSError | None = None
        self._syncer = threading.Thread(target=self._sync, daemon=True)
        self._syncer.start()

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Start the file afresh with this header."""
        self._length, self._torn = 0, True
        self.header = {"format": FORMAT, "version": VERSION, **settings}
        self.append(self.header)

    def forget_outage(self) -> None:
        """Drop the unbroken run of errors at the end. The file keeps them until it is added to."""
        if self._outage is not None:
            self._length, self._torn, self._outage = self._outage, True, None

    def records(self) -> Iterator[Record]:
        """Yield the records after the header that are there now."""
        length = self._length
        for index, (record, end) in enumerate(scan(self.path)):
            if index:
                yield record
            if end >= length:
                return

    def append(self, *records: Mapping[str, Any]) -> None:
        """Add records."""
        data = "".join(to_json(record) + "\n" for record in records).encode()
        try:
            if self._sync_error:
                raise self._sync_error
            if not self._is_locked and os.fstat(self._file.fileno()).st_size != self._size:
                raise self._in_use()
            if self._torn:
                self._file.truncate(self._length)
            self._torn = True
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
            self._torn = False
        except OSError as error:
            raise ThalwegError(
                f"Cannot write the journal {self.path}: {error.strerror}. What it holds is safe; "
                "the same call resumes from there."
            ) from error
        self._size = self._length = self._length + len(data)
        self._written.set()

    def close(self) -> None:
        """Sync and release the file."""
        self._closing = True
        self._written.set()
        self._syncer.join()
        self._file.close()

    def _lock(self, deadline: float) -> bool:
        while True:
            try:
                _lock_at_once(self._file)
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    raise self._in_use() from None
                time.sleep(_RETRY_SECONDS)
            except OSError:  # Network and cluster file systems are often mounted without locks.
                return False
            else:
                return True

    def _in_use(self) -> InputError:
        return InputError(
            f"The journal {self.path} is in use by another process or run. "
            "Wait for it to end, close() its Optimizer, or name another file."
        )

    def _sync(self) -> None:
        last = False
        while not last:
            self._written.wait()
            self._written.clear()
            last = self._closing
            try:
                os.fsync(self._file.fileno())
            except OSError as error:
                if error.errno not in _NOT_SUPPORTED:
                    self._sync_error = error


def _lock_at_once(file: IO[bytes]) -> None:
    if sys.platform == "win32":
        import msvcrt

        file.seek(2**31 - 2)  # Past any data, since locked bytes cannot be read.
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def is_journal(path: Path) -> bool:
    """Say whether a file opens as a journal does."""
    try:
        with path.open("rb") as file:
            return file.read(len(_OPENING)) == _OPENING
    except OSError:
        return False


def read_header(path: Path) -> Record | None:
    """Return a journal's first line, unless it has none yet."""
    return next((record for record, _ in scan(path)), None)


def scan(path: Path) -> Iterator[tuple[Record, int]]:
    """Yield each whole record with the offset of its end. Only the last may be torn."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read the journal {path}: {error.strerror}.") from None
    with file:
        if not _OPENING.startswith(file.read(len(_OPENING))):
            raise InputError(f"{path} is not a Thalweg journal. Name another file.")
        file.seek(0)
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line) if line.endswith(b"\n") else None
            except ValueError:
                record = None
            if not (isinstance(record, dict) and any(keys <= record.keys() for keys in _KINDS)):
                if line.endswith(b"\n") and file.read(1):
                    raise InputError(f"Line {number} of the journal {path} is damaged; delete it.")
                return
            if number == 1 and record.get("version") not in range(1, VERSION + 1):
                raise InputError(
                    f"The journal {path} has format version {record.get('version')}, and this "
                    f"release reads up to version {VERSION}. Upgrade Thalweg."
                )
            yield record, file.tell()
