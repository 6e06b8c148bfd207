"""A formula laid over a table: which names are data, which are parameters, and which rows count."""

import difflib
import re
from collections.abc import Collection, Mapping
from typing import Any

import attrs
import numpy as np

from thalweg.api.fitting.formula import Expression, parse_formula
from thalweg.arrays import Indices, Vector
from thalweg.errors import InputError, suggest
from thalweg.plugins.tables import Columns

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-")
_ALIKE = 0.75  # by difflib's ratio: one letter in four is wrong
_SHORTEST_TYPO = 3  # Shorter names that differ by a letter are simply other names.
_MOST_LISTED = 20


@attrs.frozen(eq=False)
class TableFit:
    """What `curve_fit` needs. `rows` are those of the table that have every value."""

    left: Expression
    right: Expression
    parameters: list[str]
    x: dict[str, Vector]
    y: Vector
    sigma: Vector | None
    rows: Indices

    def model(self, x: Mapping[str, Vector], /, **parameters: float) -> Any:
        return self.right({**x, **parameters})


def lay_over(
    table: Columns, formula: str, declared: Collection[str], sigma: str | None
) -> TableFit:
    """Read a formula against a table. `declared` names are parameters beyond doubt."""
    left, right = parse_formula(formula, [*table.cells, *declared])
    if not left.names:
        raise InputError('The left side of the formula must name a column, as in "y = a * x".')
    for name in [*left.names, *([] if sigma is None else [sigma])]:
        if name not in table.cells:
            raise _no_column(table, name)
    inputs = [name for name in right.names if name in table.cells]
    parameters = [name for name in right.names if name not in table.cells]
    _check_names(table, inputs, parameters, declared)
    rows = _complete_rows(table, [*left.names, *inputs, *([] if sigma is None else [sigma])])
    y = left({name: table.numbers[name][rows] for name in left.names})
    for row in rows[~np.isfinite(y)][:1]:
        raise InputError(f"{table.where(row)}: {left.text} has no finite value.")
    spread = None if sigma is None else table.numbers[sigma][rows]
    for row in [] if spread is None else rows[spread <= 0][:1]:
        raise InputError(
            f'{table.where(row)}: "{sigma}" is a standard deviation, and must be positive.'
        )
    x = {name: table.numbers[name][rows] for name in inputs}
    return TableFit(left, right, parameters, x, y, spread, rows)


def _check_names(
    table: Columns, inputs: list[str], parameters: list[str], declared: Collection[str]
) -> None:
    for name in declared:
        if name in table.cells:
            raise InputError(f'"{name}" is a column of {table.name}, and so is no parameter.')
        if name not in parameters:
            known = f"Parameters: {', '.join(parameters) or 'none'}."
            raise InputError(f'The formula has no "{name}". {suggest(name, parameters)}{known}')
    if not parameters:
        raise InputError("There is nothing to fit: every name in the formula is a column.")
    unsure = [name for name in parameters if name not in declared]
    # A misspelt column would be fitted as a parameter, with a curve that looks merely poor.
    for name in unsure:
        if any(_is_typo(name, column, not inputs) for column in table.cells):
            raise _no_column(table, name, f" If it is a parameter, say so: --var {name}=:")
    if not inputs and unsure and len(parameters) > 1:
        raise InputError(
            f"None of {', '.join(parameters)} is a column of {table.name}. {_listing(table)}"
        )


def _is_typo(name: str, column: str, is_wanted: bool) -> bool:
    """Whether `name` looks meant for `column`. `is_wanted` says that the formula lacks a column."""
    name, column = name.casefold(), column.casefold()
    if len(name) < _SHORTEST_TYPO:
        return is_wanted and name == column
    # temp0 and temp_max are what people call the parameters that go with a column temp.
    if name[:1] != column[:1] or re.fullmatch(rf"{re.escape(column)}[\d_].*", name):
        return False
    return difflib.SequenceMatcher(None, name, column).ratio() >= _ALIKE


def _complete_rows(table: Columns, names: list[str]) -> Indices:
    is_complete = np.ones(len(table.lines), dtype=bool)
    for name in names:
        is_number = np.isfinite(table.numbers[name])
        for row in np.flatnonzero(~is_number).tolist():
            if (cell := table.cells[name][row]).casefold() not in _MISSING:
                raise InputError(
                    f'{table.where(row)}: "{name}" holds "{cell:.40}", which is no number. Correct '
                    "it or leave it empty; give dates and times as a count of days or seconds."
                )
        is_complete &= is_number
    if not is_complete.any():
        raise InputError(f"No row of {table.name} has a value for each of {', '.join(names)}.")
    return np.flatnonzero(is_complete)


def _no_column(table: Columns, name: str, advice: str = "") -> InputError:
    hint = suggest(name, table.cells)
    return InputError(f'{table.name} has no column "{name}". {hint}{_listing(table)}{advice}')


def _listing(table: Columns) -> str:
    names = list(table.cells)
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return f"Columns: {', '.join(names[:_MOST_LISTED])}{more}."
