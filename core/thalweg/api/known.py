"""Reading earlier evaluations from a journal, a table, a result or dicts."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.errors import InputError, KnownWarning, suggest
from thalweg.journal.file import is_journal
from thalweg.journal.trials import read_trials
from thalweg.plugins.tables import Columns, read_columns
from thalweg.problems.known import Known
from thalweg.problems.rows import heading, labels, read_points, spread
from thalweg.problems.space import Space
from thalweg.result import Result

MOST_ROWS = 2_000_000
_MOST_REPORTED = 10
_UNFINISHED = ("failed", "pending", "stopped")
_FAILURE_WORDS = ("nan", "inf", "+inf", "-inf", "failed", "fail")


def read_known(source: Any, space: Space, has_value: bool = True) -> Known:
    """Return the rows that can be used, with a warning that names any others by their lines.

    Several objectives have no `value`: they are among the other columns.
    """
    if source is None or (table := _as_columns(source, space)) is None:
        return Known.of(space)
    names = labels(space)
    value, status = heading("value", names), heading("status", names)
    value = "fun" if value not in table.cells and "fun" in table.cells else value
    # People type headings in any case.
    spelling = {name.casefold(): name for name in table.cells} | {
        name: name for name in table.cells
    }
    found = {
        name: spelling.get(name, spelling.get(name.casefold()))
        for name in names + [value] * has_value
    }
    # A variable that is inactive in every row needs no column.
    optional = {n for _, variable, slots in space.placed if variable.when for n in names[slots]}
    for name in (name for name, column in found.items() if column is None and name not in optional):
        raise InputError(
            f'{table.name} has no column "{name}". {suggest(name, table.cells)}Known evaluations '
            f"need a column for each variable, and {value if has_value else 'each objective'}. "
            f"It has: {', '.join(table.cells):.300}."
        )
    empty, nothing = [""] * len(table.lines), np.full(len(table.lines), np.nan)
    cells = {name: table.cells[column] if column else empty for name, column in found.items()}
    numbers = {name: table.numbers[column] if column else nothing for name, column in found.items()}
    points, faults = read_points(space, cells, numbers)
    statuses = [word.casefold() for word in table.cells.get(status, [""] * len(points))]
    values = np.where(np.isin(statuses, _UNFINISHED), np.nan, numbers[value] if has_value else 0.0)
    for row in np.flatnonzero(np.isnan(values) & has_value).tolist():
        text = cells[value][row]
        if statuses[row] not in _UNFINISHED and text.casefold() not in _FAILURE_WORDS:
            faults.setdefault(
                row, f'{value} = "{text:.40}" is no number' if text else "it has no value"
            )
    _report(table, faults)
    # The value of a trial that was stopped early is not the objective's.
    kept = np.setdiff1d(np.flatnonzero(np.not_equal(statuses, "stopped")), list(faults))
    taken = {*found.values(), *(heading(name, names) for name in ("id", "seconds"))}
    others = {
        n: c[kept] for n, c in table.numbers.items() if n not in taken and np.isfinite(c).any()
    }
    return Known(points[kept], values[kept], [statuses[row] for row in kept], others)


def _as_columns(source: Any, space: Space) -> Columns | None:
    if isinstance(source, Result):
        return _from_rows("known", source.log.rows(with_known=True) if source.log else [])
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return _from_rows(path.name, read_trials(path)) if is_journal(path) else read_columns(path)
    if hasattr(source, "keys"):  # Columns by name, such as a DataFrame.
        source = _rows_of({name: source[name] for name in source.keys()})  # noqa: SIM118
    if not isinstance(source, Iterable):
        raise InputError(f"known takes a journal, a table, a Result or dicts, not {source!r:.60}.")
    rows = (spread(space, row) if isinstance(row, Mapping) else row for row in source)
    return _from_rows("known", rows)


def _rows_of(columns: Mapping[str, Any]) -> Iterable[dict[str, Any]]:
    if not all(np.ndim(column) for column in columns.values()):
        return [dict(columns)]
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _from_rows(name: str, rows: Iterable[Any]) -> Columns | None:
    listed = []
    for row in rows:
        if not isinstance(row, Mapping):
            raise InputError(f"known needs a dict for each evaluation, not {row!r:.60}.")
        listed.append(row)
        if len(listed) > MOST_ROWS:
            raise InputError(f"{name} has over {MOST_ROWS:,} evaluations. Pass a part of them.")
    headings = dict.fromkeys(key for row in listed for key in row)
    # In Python a failure is NaN, which a table's reader would take for an empty cell.
    columns = {key: [_cell(row.get(key)) for row in listed] for key in headings}
    return Columns.of(name, columns) if listed else None


def _cell(value: object) -> object:
    return "nan" if isinstance(value, float) and np.isnan(value) else value


def _report(table: Columns, faults: Mapping[int, str]) -> None:
    listed = [f"{table.where(row)}: {faults[row]}." for row in sorted(faults)[:_MOST_REPORTED]]
    if len(faults) > _MOST_REPORTED:
        listed.append(f"So with {len(faults) - _MOST_REPORTED:,} more.")
    if len(faults) == len(table.lines):
        raise InputError(f"No known evaluation can be used. {' '.join(listed)}")
    if faults:
        count = f"{len(faults):,} of {len(table.lines):,}"
        message = f"{count} known evaluations are left out. {' '.join(listed)}"
        warnings.warn(message, KnownWarning, stacklevel=6)
