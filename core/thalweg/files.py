"""Writing files for users: whole or not at all, and with their text left as text."""

import contextlib
import csv
import json
import math
import os
import re
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from thalweg.errors import InputError

# What a spreadsheet would run: a cell that opens with one of these signs and is not a number.
_FORMULA = re.compile(r"(?![+-][\d.,]*\d[\d.,]*(?:[eE][+-]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")
# What a terminal would obey, or could not show: all controls but tab and line feed, the marks
# that reverse the direction of text, and lone surrogates.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A file's kind is judged from this much of its start, which holds the widest table's header.
_OPENING_CHARACTERS = 2**22


def check_output(
    path: str | os.PathLike[str],
    opening: str,
    *,
    force: bool = False,
    inputs: Iterable[str | os.PathLike[str]] = (),
    blank: Collection[str] = (),
) -> bool:
    """Refuse to write where something would be lost. Call it before the work is done.

    A new or empty file, a device and an earlier output of the same kind may be written.

    Args:
        path: The file to be written.
        opening: A regular expression that matches the start of this kind of output.
        force: Allow any other file to be replaced, unless it is one of `inputs`.
        inputs: The files that the command reads.
        blank: The CSV columns that the output leaves empty. Values there were filled in by hand.

    Returns:
        Whether there is a file that only `force` allows to be replaced.
    """
    target = Path(path)
    try:
        if target.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
        if not target.is_file():
            return False
        if any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise InputError(f"{path} is also an input, and would be lost. Name another file.")
        loss = _what_would_be_lost(target, opening, blank)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    if loss and not force:
        raise InputError(f"{path} {loss}. Name another file, or add --force to replace it.")
    return bool(loss)


def _what_would_be_lost(path: Path, opening: str, blank: Collection[str]) -> str | None:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(_OPENING_CHARACTERS)
        if start and not re.match(opening, start):
            return "exists, and is not this command's kind of output"
        file.seek(0)
        try:
            if blank and any(row.get(name) for row in csv.DictReader(file) for name in blank):
                return "holds values that someone has filled in"
        except csv.Error:
            return "exists, and cannot be read as CSV"
    return None


def make_folder(path: Path) -> Path:
    """Make a folder and its parents, unless it is there, and return it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from None
    return path


def printable(text: str) -> str:
    """Return text with each control character spelt out, so that a terminal only shows it."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "w") -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only if the block finishes. Text is UTF-8."""
    target = Path(os.path.realpath(path))
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe must be written to, never replaced.
            with Path(path).open(mode, **text) as file:
                yield file
            return
        try:
            with draft.open(mode, **text) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_csv(
    target: str | os.PathLike[str] | IO[str],
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
) -> None:
    """Write a CSV file or stream. Text that a spreadsheet would run gets an apostrophe first.

    A stream or a device may end at a terminal, so control characters are spelt out there.
    """
    with contextlib.ExitStack() as stack:
        shown = True
        if isinstance(target, str | os.PathLike):
            shown = Path(target).exists() and not Path(target).is_file()
            target = stack.enter_context(atomic_write(target))
        writer = csv.writer(target, lineterminator="\n")
        writer.writerow(_inert(header, shown))
        writer.writerows(_inert(row, shown) for row in rows)


def plain(value: Any) -> Any:
    """Return `value` as strict JSON data: arrays become lists, and NaN and infinities None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, str | int):
        return value
    # An address in memory would make equal objects look different in another process.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))


def to_json(value: object, indent: int | None = None) -> str:
    """Return `value` as one strict JSON document."""
    return json.dumps(plain(value), indent=indent, allow_nan=False)


def _inert(row: Sequence[object], shown: bool) -> list[object]:
    cells = [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
    return [printable(c) if isinstance(c, str) else c for c in cells] if shown else cells
