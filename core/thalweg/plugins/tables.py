"""Tables, read by whichever plugin knows the file's format."""

import contextlib
import math
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, overload

import attrs
import numpy as np

from thalweg.arrays import Vector
from thalweg.errors import InputError, PluginError
from thalweg.plugins import registry


@attrs.frozen(eq=False)
class Columns:
    """A table's named columns, each as text and as numbers, and the line that each row is on."""

    name: str
    """The file's name, for messages."""
    cells: Mapping[str, Sequence[str]]
    """Each column as it was typed; "" for an empty cell."""
    numbers: Mapping[str, Vector]
    """Each column in the file's own number format; NaN for a cell that is empty or no number."""
    lines: Sequence[int]
    line_word: str = "line"
    """What the user's editor calls a line, such as "row"."""
    notes: tuple[str, ...] = ()
    """A sentence for each thing that the reader left out or guessed."""

    @classmethod
    def of(cls, name: str, columns: Mapping[Any, Sequence[Any]]) -> "Columns":
        """Return the table of plain columns, whose rows are counted from 1."""
        cells = {str(key): list(map(_text, values)) for key, values in columns.items()}
        lengths = sorted(set(map(len, cells.values())))
        if len(lengths) > 1:
            raise InputError(f"{name} has columns of {lengths[0]:,} and of {lengths[-1]:,} rows.")
        if not any(lengths):
            raise InputError(f"{name} is empty. It needs rows of data.")
        numbers = {key: np.fromiter(map(_number, texts), float) for key, texts in cells.items()}
        return cls(name, cells, numbers, range(1, lengths[0] + 1), "row")

    def where(self, row: int) -> str:
        """Name a row, counted from 0, for a message: "runs.csv, line 12"."""
        return f"{self.name}, {self.line_word} {self.lines[row]}"


@overload
def read_columns(path: str | os.PathLike[str], *, builtin: Literal[True] = True) -> Columns: ...
@overload
def read_columns(path: str | os.PathLike[str], *, builtin: bool) -> Columns | None: ...
def read_columns(path: str | os.PathLike[str], *, builtin: bool = True) -> Columns | None:
    """Read a table through the `thalweg_table` hook, and print the reader's notes on stderr.

    With `builtin=False` only third parties are asked, and None means that none knows the file.
    """
    path = Path(path)
    # The built-in reader takes any file, so it comes last, and alone words a wrong path.
    for entry in sorted(registry.entries("table"), key=lambda entry: entry.builtin):
        if builtin if entry.builtin else path.exists():
            try:
                columns = _ask(entry, path)
            except PluginError as error:
                _show([str(error)])
                continue
            if columns is not None:
                _show(columns.notes)
                return columns
    if builtin:
        raise InputError(f'No plugin reads {path} as a table. "thalweg plugins" lists them all.')
    return None


def _ask(entry: registry.Entry, path: Path) -> Columns | None:
    hooks = registry.load(entry)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            answer = hooks.thalweg_table(path=path)
        return answer if isinstance(answer, Columns | None) else Columns.of(path.name, answer)
    except (Exception, SystemExit) as error:
        if entry.builtin or isinstance(error, InputError):
            raise
        raise registry.broken(entry, error) from error


def _text(value: object) -> str:
    nan = isinstance(value, float | np.floating) and math.isnan(value)
    return "" if value is None or nan else str(value).strip()


def _number(text: str) -> float:
    try:
        return number if math.isfinite(number := float(text)) else math.nan
    except ValueError:
        return math.nan


def _show(notes: Sequence[str]) -> None:
    for line in notes:
        from thalweg.terminal import note  # slow to import, and most tables need no note

        note(line)
