"""Data frames, arrays and plugins' columns as tables, whose cells are read as a file's are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import thalweg
from thalweg_neural.tables.cells import JOINT, Cells
from thalweg_neural.tables.column import Column, Origin
from thalweg_neural.tables.numbers import NumberStyle
from thalweg_neural.tables.options import ReadOptions
from thalweg_neural.tables.table import Table


def as_table(data: Any, options: ReadOptions) -> Table:
    """Present a data frame, a dict of columns or an array of rows as a table."""
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        keys = list(getattr(data, "columns", data))
        arrays = [np.atleast_1d(_objects(data[key])) for key in keys]
    else:
        rows = _objects(data)
        arrays = list(rows.T) if rows.ndim == 2 else []
        keys = list(range(len(arrays)))
    if {array.shape[1:] for array in arrays} != {()} or len(set(map(len, arrays))) > 1:
        raise thalweg.InputError(
            "Give a path, a data frame with distinct column names, a dict of equally long "
            "columns, or an array of shape (rows, columns). For a single row, use [row]."
        )
    if not (length := len(arrays[0])):
        raise thalweg.InputError("The table has no rows.")
    named = any(isinstance(key, str) for key in keys)
    names = [str(key) if named else f"column{place}" for place, key in enumerate(keys, 1)]
    cells: dict[str, Any] = dict(zip(names, arrays, strict=True))
    return from_columns(
        thalweg.Columns("The table", cells, {}, range(length), "row"), options, named
    )


def from_columns(table: thalweg.Columns, options: ReadOptions, named: bool = True) -> Table:
    """Present what another reader gave as a table."""
    origin = Origin(table.name, table.line_word, table.lines, NumberStyle(native=True), options)
    columns = (Column(name, _cells(cells), origin) for name, cells in table.cells.items())
    return Table(origin, tuple(columns), named)


def _objects(values: Any) -> Any:
    # As objects, NumPy's finest dates would turn into counts of nanoseconds.
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        values = values.astype("datetime64[s]")
    return np.asarray(values, dtype=object)


def _cells(values: Any) -> Cells:
    texts = ("" if value is None else str(value).replace(JOINT, "") for value in values)
    return Cells([JOINT.join(texts)])
