"""The SQLite file of a study. Runs are added or set aside, and never changed.

It has a rollback journal, since a write-ahead log needs shared memory, which a folder on a network
cannot give.
"""

import contextlib
import json
import math
import sqlite3
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from thalweg.arrays import Matrix
from thalweg.errors import InputError, ThalwegError
from thalweg.files import make_folder, to_json
from thalweg.study.outline import Outline, Pair

FILE_NAME = "study.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Thal")  # Tells a study from any other SQLite file.
_LOCK_WAIT = 60  # The seconds to wait for another comparison that writes to the same folder.
# A commit waits for the disk, so runs that end within this time share one.
_COMMIT_SECONDS = 0.05
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE IF NOT EXISTS study (id INTEGER PRIMARY KEY CHECK (id = 1), outline TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS pairs (
    key TEXT PRIMARY KEY, problem TEXT NOT NULL, algorithm TEXT NOT NULL, provenance TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS runs (
    key TEXT NOT NULL REFERENCES pairs, run INTEGER NOT NULL, result TEXT NOT NULL,
    versions TEXT NOT NULL, history BLOB NOT NULL, x TEXT NOT NULL, PRIMARY KEY (key, run)
);
CREATE TABLE IF NOT EXISTS evidence (
    key TEXT PRIMARY KEY REFERENCES pairs, run INTEGER NOT NULL, standing REAL NOT NULL,
    record TEXT NOT NULL
);
COMMIT;
"""
_KEEP_EVIDENCE = """
INSERT INTO evidence VALUES (?1, ?2, ?3, ?4) ON CONFLICT (key)
DO UPDATE SET run = ?2, standing = ?3, record = ?4 WHERE ?3 < standing
"""


class Row(NamedTuple):
    """A finished run, encoded where it ran: JSON texts, and the history as float64 triples.

    A pair keeps the `evidence` of its run with the lowest `standing`.
    """

    result: str
    versions: str
    history: bytes
    x: str
    evidence: str | None = None
    standing: float = math.inf


class Store:
    """A study's database: a file in `folder`, or a private one that vanishes with this object."""

    def __init__(self, folder: Path | None = None) -> None:
        self._path = folder / FILE_NAME if folder else None
        with self._explained():
            self._db = sqlite3.connect(
                self._path or "", timeout=_LOCK_WAIT, isolation_level=None, check_same_thread=False
            )
        weakref.finalize(self, self._db.close)
        self._waiting: list[tuple[str, int, Row]] = []
        self._committing = threading.Lock()
        self._timer: threading.Timer | None = None
        self._has_failed = False

    @classmethod
    @contextlib.contextmanager
    def writing(cls, folder: Path | None, outline: Outline) -> Iterator[Self]:
        """Open or create the store, and make `outline` the study that it shows."""
        if folder:
            _require_locks(make_folder(folder))
        store = cls(folder)
        store._begin(outline)
        try:
            yield store
        finally:
            if store._timer is not None:
                store._timer.cancel()
                store._timer.join()
            with contextlib.closing(store._db) if folder else contextlib.nullcontext():
                store._commit()

    @classmethod
    def reading(cls, location: Path) -> Self:
        """Return a private copy of a stored study, which a running comparison cannot alter."""
        folder = location.parent if location.name == FILE_NAME else location
        if not (folder / FILE_NAME).is_file():
            raise InputError(
                f"{location} holds no study: there is no {FILE_NAME} in it. "
                "Give the folder that was given to thalweg compare --out."
            )
        source = cls(folder)
        with source._explained(), contextlib.closing(source._db):
            if source._is_blank() or not source._db.execute("SELECT 1 FROM study").fetchone():
                raise InputError(f"{source._path} holds no study yet. Run thalweg compare again.")
            return source.snapshot()

    def snapshot(self) -> Self:
        """Return the store as it is now, in a form that holds no file open in the user's folder."""
        self._commit()
        if self._path is None:
            return self
        copy = type(self)()
        with self._explained():
            self._db.backup(copy._db)
        copy._path = self._path
        return copy

    def outline(self) -> Outline:
        """Return the outline of the latest command that was run in the folder."""
        ((text,),) = self._query("SELECT outline FROM study")
        return Outline.from_dict(json.loads(text))

    def add(self, key: str, run: int, row: Row) -> None:
        """Keep a run. It is on the disk a moment later, whatever the caller does meanwhile."""
        with self._committing:
            self._waiting.append((key, run, row))
            if len(self._waiting) == 1:
                self._timer = threading.Timer(_COMMIT_SECONDS, self._commit_unattended)
                self._timer.start()
        if self._has_failed:
            self._commit()

    def evidence(self, key: str, shelf: int | None) -> tuple[int, str] | None:
        """Return the run by which a pair is checked, and its record."""
        query = "SELECT run, record FROM evidence WHERE key = ?"
        return next(self._query(query, _on(key, shelf)), None)

    def has_finished(self, key: str, shelf: int | None = None) -> bool:
        """Say whether a pair has any run that could be reused."""
        query = "SELECT 1 FROM runs WHERE key = ? AND json_extract(result, '$.stop') != 'error'"
        return any(self._query(f"{query} LIMIT 1", _on(key, shelf)))

    def shelves(self) -> set[int]:
        """Return the numbers under which runs have been set aside."""
        keys = self._query("SELECT key FROM evidence WHERE key LIKE '%@%'")
        return {int(key.partition("@")[2]) for (key,) in keys}

    def shelve(self, keys: Iterable[str], shelf: int) -> None:
        """Set the runs of these pairs aside."""
        self._move([(key, _on(key, shelf)) for key in keys])

    def restore(self, keys: Iterable[str], shelf: int) -> None:
        """Bring back the runs of these pairs."""
        self._move([(_on(key, shelf), key) for key in keys])

    def finished(self, pair: Pair, runs: int) -> bytearray:
        """Mark the runs that need no repeat. One that ended in an error does: it may be passing."""
        marks = bytearray(runs)
        for run, stop in self._select("run, json_extract(result, '$.stop')", pair, runs):
            marks[run] = stop != "error"
        return marks

    def superseded(self, pair: Pair) -> int:
        """Count the runs that have this pair's labels, but other settings, data or source."""
        query = (
            "SELECT count(*) FROM pairs JOIN runs USING (key) "
            "WHERE problem = ? AND algorithm = ? AND key != ?"
        )
        return int(next(self._query(query, pair.problem, pair.algorithm, pair.key))[0])

    def documents(self, column: str, pair: Pair, runs: int) -> Iterator[tuple[int, Any]]:
        """Yield each run's number with its `result`, its `versions` or its `x`."""
        for run, text in self._select(f"run, {column}", pair, runs):
            yield run, json.loads(text)

    def histories(self, pair: Pair, runs: int) -> Iterator[Matrix]:
        """Yield each run's feasible improvements, as rows of evaluations, seconds and value."""
        for (history,) in self._select("history", pair, runs):
            yield np.frombuffer(history, "<f8").reshape(-1, 3)

    def _select(self, columns: str, pair: Pair, runs: int) -> Iterator[Any]:
        """Yield some columns of a pair's first runs. An earlier command may have stored more."""
        query = f"SELECT {columns} FROM runs WHERE key = ? AND run < ? ORDER BY run"
        return self._query(query, pair.key, runs)

    def _query(self, query: str, *parameters: object) -> Iterator[Any]:
        with self._explained():
            yield from self._db.execute(query, parameters)

    def _move(self, moves: list[tuple[str, str]]) -> None:
        """Give the runs and the evidence of each first key to the second, all or none."""
        with self._transaction():
            self._db.executemany(
                "INSERT OR IGNORE INTO pairs "
                "SELECT ?2, problem, algorithm, provenance FROM pairs WHERE key = ?1",
                moves,
            )
            self._db.executemany("UPDATE OR REPLACE runs SET key = ?2 WHERE key = ?1", moves)
            self._db.executemany("UPDATE OR REPLACE evidence SET key = ?2 WHERE key = ?1", moves)

    def _commit(self) -> None:
        """Write the waiting runs in one transaction. If that fails, they go on waiting."""
        with self._committing:
            if not self._waiting:
                return
            with self._transaction():
                for key, run, row in self._waiting:
                    cells = key, run, row.result, row.versions, row.history, row.x
                    self._db.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?)", cells)
                    if row.evidence is not None:
                        self._db.execute(_KEEP_EVIDENCE, (key, run, row.standing, row.evidence))
            self._waiting, self._has_failed = [], False

    def _commit_unattended(self) -> None:
        try:
            self._commit()
        except ThalwegError:
            self._has_failed = True  # The next call tries again, where the error can be raised.

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def _begin(self, outline: Outline) -> None:
        """Create the tables where they are missing, and record the study and its pairs."""
        pairs = [
            (pair.key, pair.problem, pair.algorithm, to_json(pair.provenance))
            for pair in outline.pairs
            if pair.key
        ]
        with self._explained():
            self._is_blank()
            self._db.execute("PRAGMA journal_mode = DELETE")
            self._db.executescript(_SCHEMA)
        with self._transaction():
            self._db.executemany("REPLACE INTO pairs VALUES (?, ?, ?, ?)", pairs)
            self._db.execute("REPLACE INTO study VALUES (1, ?)", [to_json(attrs.asdict(outline))])

    def _is_blank(self) -> bool:
        """Say whether the database is new, and refuse one that is not a study of this format."""
        owner, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and owner != _APPLICATION_ID:
            raise InputError(f"{self._path} is not a Thalweg study. Choose another folder.")
        if tables and version != FORMAT_VERSION:
            raise InputError(
                f"{self._path} has format version {version}, and this Thalweg reads version "
                f"{FORMAT_VERSION}. Upgrade Thalweg, or choose another folder."
            )
        return not tables

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn SQLite's errors into ones that name the file and the way out."""
        try:
            yield
        except sqlite3.OperationalError as error:
            if self._path is None:
                raise ThalwegError(
                    f"Cannot keep the runs in a temporary file: {error}. Give a folder with --out."
                ) from error
            raise ThalwegError(
                f"Cannot use {self._path}: {error}. Stored runs are safe. Check the disk's space, "
                "the folder's permissions and that its file system has locks, then repeat the "
                "command."
            ) from error
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"Cannot read {self._path}: {error}. Choose another folder."
            ) from error


def _on(key: str, shelf: int | None) -> str:
    """Return the key under which a pair lies on a shelf, or its own key for no shelf."""
    return key if shelf is None else f"{key}@{shelf}"


def _require_locks(folder: Path) -> None:
    """Refuse a file system without locks, which SQLite would take for a busy database."""
    if sys.platform == "win32":
        return
    import fcntl

    # A folder that cannot be written to is SQLite's to report.
    with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=folder) as probe:
        try:
            fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            raise InputError(
                f"The file system of {folder} has no locks ({error.strerror}), and a study needs "
                "them. Choose a folder on a local disk, and copy it there afterwards."
            ) from None
