"""A column's values as numbers: the form that tables, built-in data and models have in common."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import attrs
import numpy as np

from thalweg import Indices, Vector
from thalweg_neural.tables import Column

Kind: TypeAlias = Literal["number", "category", "date"]

_NAMES_SHOWN = 20  # A few lines of a terminal.


@attrs.frozen(eq=False)
class Variable:
    """Numbers, days since 1970 or positions in `labels`, by `kind`. NaN marks a missing cell."""

    name: str
    kind: Kind
    values: Vector
    labels: tuple[str, ...] = ()
    unit: str = ""
    """The currency sign or "%" that the numbers were written with."""

    @classmethod
    def read(cls, column: Column, kind: Kind, labels: Sequence[str] = ()) -> "Variable":
        """Read a column as the given kind; a cell that is not of that kind is an `InputError`.

        `labels` are those that a model already knows.
        """
        if kind == "number":
            return cls(column.name, kind, column.numbers(), unit=column.unit)
        if kind == "date":
            days = (column.dates() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
            return cls(column.name, kind, days)
        labels, codes = column.categories(labels)
        return cls(column.name, kind, np.where(codes < 0, np.nan, codes), labels)

    def select(self, rows: Indices) -> "Variable":
        """Return the variable on these rows only, without the labels that they do not use."""
        values = self.values[rows]
        if not self.labels:
            return attrs.evolve(self, values=values)
        present = ~np.isnan(values)
        used, values[present] = np.unique(values[present], return_inverse=True)
        return attrs.evolve(self, values=values, labels=tuple(self.labels[int(i)] for i in used))

    def present(self) -> Vector:
        """Return the values that are not missing."""
        return self.values[~np.isnan(self.values)]


def listing(names: Iterable[str]) -> str:
    """Join names for a one-line message, and count those that there is no room for."""
    every = list(names)
    rest = f" and {len(every) - _NAMES_SHOWN:,} more" if len(every) > _NAMES_SHOWN else ""
    return ", ".join(every[:_NAMES_SHOWN]) + rest


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
