"""How one input column becomes network inputs."""

from collections.abc import Sequence

import attrs
import numpy as np

from thalweg import Indices, InputError, Matrix, Vector
from thalweg_neural.preparation.variables import Kind, Variable
from thalweg_neural.tables import fold

MOST_CATEGORIES = 100  # Rarer labels have too few rows to be learnt, and each costs an input.
MOST_CELLS = 500_000_000  # 4 GB of inputs.

_YEAR, _WEEK, _DAY = 365.2425, 7.0, 1.0  # In days.
# Gaps that are this common often mean something ("no garage"), so the network is told of them.
_TELLING_GAPS = 0.05


@attrs.frozen
class Feature:
    """An input column of a model.

    A number gives one input. A category gives one 0/1 input per label. A date gives its day
    number, then a sine and a cosine for each of `cycles`. With `gap_flag`, a last input is 1
    where the cell is missing. `unit` and `range` are what training saw, to check new rows by.
    """

    name: str
    kind: Kind
    labels: tuple[str, ...] = ()
    cycles: tuple[float, ...] = ()
    gap_flag: bool = False
    unit: str = ""
    range: tuple[float, float] | None = None

    @classmethod
    def fit(cls, variable: Variable, rows: Indices) -> "Feature | None":
        """Learn the coding from these rows; None if the column never varies in them."""
        seen = variable.select(rows)
        values = seen.present()
        gap_flag = len(values) <= (1 - _TELLING_GAPS) * len(rows)
        if not len(values) or (values.min() == values.max() and not gap_flag):
            return None
        labels = _common_labels(values, seen.labels) if seen.kind == "category" else ()
        cycles = _cycles(values) if seen.kind == "date" else ()
        extent = None if seen.kind == "category" else (float(values.min()), float(values.max()))
        return cls(seen.name, seen.kind, labels, cycles, gap_flag, seen.unit, extent)

    @property
    def width(self) -> int:
        """The number of inputs."""
        own = len(self.labels) if self.kind == "category" else 1 + 2 * len(self.cycles)
        return own + self.gap_flag

    def positions(self, variable: Variable) -> Vector:
        """Return each row's place in `labels`, or NaN where it is missing or not among them."""
        known = {fold(label): place for place, label in enumerate(self.labels)}
        places = np.array([*(known.get(fold(label), np.nan) for label in variable.labels), np.nan])
        return places[np.nan_to_num(variable.values, nan=-1).astype(np.intp)]

    def inputs(self, values: Vector) -> list[Vector]:
        """Return the inputs, all but the flag, for numbers, days or `positions`."""
        if self.kind == "category":
            unknown = np.where(np.isnan(values), np.nan, 0)
            return [unknown + (values == place) for place in range(len(self.labels))]
        angles = [2 * np.pi * values / period for period in self.cycles]
        return [values, *(wave(angle) for angle in angles for wave in (np.sin, np.cos))]


def encode(features: Sequence[Feature], variables: Sequence[Variable], rows: Indices) -> Matrix:
    """Return the inputs of these rows, with NaN for what is missing or unknown."""
    width = sum(feature.width for feature in features)
    if len(rows) * width > MOST_CELLS:
        raise InputError(
            f"{len(rows):,} rows of {width:,} inputs would take {len(rows) * width * 8e-9:.1f} GB; "
            f"the limit is {MOST_CELLS:,} cells. Use fewer rows, or drop columns of many labels."
        )
    matrix = np.empty((width, len(rows)))
    lines = iter(matrix)
    for feature, variable in zip(features, variables, strict=True):
        cells = attrs.evolve(variable, values=variable.values[rows])
        values = feature.positions(cells) if feature.kind == "category" else cells.values
        for line in feature.inputs(values):
            next(lines)[:] = line
        if feature.gap_flag:
            next(lines)[:] = np.isnan(cells.values)
    return matrix.T


def _common_labels(codes: Vector, labels: tuple[str, ...]) -> tuple[str, ...]:
    """The commonest labels, in the column's own order."""
    counts = np.bincount(codes.astype(np.intp))
    commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    return tuple(labels[code] for code in sorted(commonest))


def _cycles(days: Vector) -> tuple[float, ...]:
    """Return the periods that the dates both cover and are dense enough to resolve."""
    distinct = np.unique(days)
    if len(distinct) < 2:
        return ()
    span, gap = distinct[-1] - distinct[0], np.median(np.diff(distinct))
    return tuple(cycle for cycle in (_YEAR, _WEEK, _DAY) if span >= 0.9 * cycle and gap < cycle / 2)
