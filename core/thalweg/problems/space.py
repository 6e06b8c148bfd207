"""The map between a user's variables and the real vectors that algorithms search.

A *point* has one float for each of the user's variables (a choice is its index). A *position* is
what an algorithm sees: fixed variables are left out, log variables are logarithms, and a discrete
one spans [low − ½, high + ½], so that rounding gives each value an equal share.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from thalweg.arrays import Mask, Matrix, Vector
from thalweg.errors import InputError, suggest
from thalweg.files import plain
from thalweg.problems.variables import Choice, Integer, Real

# People write 1e30 and the like for "no bound"; a box that wide says nothing about scale.
_WIDEST = 1e29
_FORMS = "bounds must be (low, high) pairs, one per variable, a scipy Bounds or a dict of names"
_COMPLEX = "{} cannot be complex. Give the real and the imaginary part a variable each."


@attrs.frozen(eq=False)
class Box:
    """Lower and upper bounds, which may be infinite."""

    lower: Vector
    upper: Vector

    @functools.cached_property
    def bounded(self) -> bool:
        """Whether any bound is finite."""
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    def clip(self, X: Matrix) -> Matrix:
        """Return the nearest points inside, for one point or a batch."""
        clipped = np.maximum(X, self.lower)
        return np.minimum(clipped, self.upper, out=clipped)


class Space:
    """The variables of a problem, read from `bounds`, or from `x0` where there are none."""

    def __init__(self, bounds: Any, x0: Any = None) -> None:
        if bounds is None and x0 is None:
            raise InputError("Give bounds, or a start x0 for an unbounded problem.")
        if bounds is None and isinstance(x0, Mapping):
            bounds = dict.fromkeys(x0, (None, None))
        self.names = tuple(bounds) if isinstance(bounds, Mapping) else None
        if self.names and not all(isinstance(name, str) for name in self.names):
            raise InputError("The names of variables must be text: they are passed as keywords.")
        self.choices: dict[int, tuple[Any, ...]] = {}
        self.low, self.high, self.log, self.whole = self._read(bounds, x0)
        self._check_bounds()
        self.free: Mask = self.low < self.high
        self.integral = self.whole[self.free]
        self.categorical = np.isin(np.flatnonzero(self.free), list(self.choices))
        self.dimension = len(self.integral)
        half = self.integral / 2
        self.box = Box(self.position(self.low) - half, self.position(self.high) + half)
        self.finite: Mask = self.box.upper / 2 - self.box.lower / 2 < _WIDEST / 2
        self.is_direct = bool(self.free.all() and not (self.log | self.whole).any())
        counts = (self.high[self.whole] - self.low[self.whole] + 1).tolist()
        self.size: float = math.prod(counts) if self.integral.all() else math.inf

    def points(self, positions: Matrix) -> Matrix:
        """Return the point for each position, in a new array."""
        if self.is_direct:
            return positions.copy()
        points = np.tile(self.low, (len(positions), 1))
        points[:, self.free] = positions
        logs = self.log & self.free
        points[:, logs] = np.exp(points[:, logs])
        points[:, self.whole] = np.floor(points[:, self.whole] + 0.5)
        return np.clip(points, self.low, self.high, out=points)

    def position(self, point: Vector) -> Vector:
        """Return the position of one point."""
        return np.log(point, out=point.copy(), where=self.log)[self.free]

    def slopes(self, derivatives: Matrix, point: Vector) -> Matrix:
        """Turn derivatives by the point (on the last axis) into derivatives by the position."""
        if self.is_direct:
            return derivatives
        return (derivatives * np.where(self.log, point, 1))[..., self.free]

    def show(self, point: Vector) -> Any:
        """Return a point as the user knows it: an array of its own, or a dict of names."""
        if self.names is None:
            return point.copy()
        return {
            name: self.choices[i][int(v)] if i in self.choices else int(v) if self.whole[i] else v
            for i, (name, v) in enumerate(zip(self.names, point.tolist(), strict=True))
        }

    def columns(self, points: Matrix) -> list[NDArray[Any]]:
        """Return an array for each variable: of floats, of integers, or of a choice's objects."""
        columns = [
            c.astype(int if whole else float) for c, whole in zip(points.T, self.whole, strict=True)
        ]
        for i, values in self.choices.items():
            columns[i] = np.fromiter(values, dtype=object)[columns[i]]
        return columns

    def read(self, x0: Any, *, inside: bool = True) -> Vector:
        """Return the point for a start as the user gave it, checking that it fits."""
        if isinstance(x0, Mapping):
            x0 = self._in_order(x0)
        if self.choices and isinstance(x0, Sequence) and len(x0) == len(self.low):
            x0 = [self._index(i, v) if i in self.choices else v for i, v in enumerate(x0)]
        point = _numbers(x0)
        if point.shape != self.low.shape:
            raise InputError(f"x0 has {len(point)} values, for {len(self.low)} variables.")
        for wrong, cause in (
            (~np.isfinite(point), "is not finite"),
            (self.whole & (point != np.floor(point)), "is not a whole number"),
            (inside & ((point < self.low) | (point > self.high)), "is outside its bounds"),
        ):
            for i in np.flatnonzero(wrong)[:1]:
                span = f"({self.low[i]:g}, {self.high[i]:g})"
                raise InputError(f"x0: {self.label(i)} = {point[i]} {cause} {span}.")
        return point

    def label(self, index: int | np.intp) -> str:
        """Return what to call one of the user's variables."""
        return self.names[index] if self.names else f"x[{index}]"

    def describe(self) -> list[dict[str, Any]]:
        """Return the variables as plain data."""
        described = []
        for i, (low, high) in enumerate(zip(plain(self.low), plain(self.high), strict=True)):
            kind = "log" if self.log[i] else "integer" if self.whole[i] else "real"
            fields = {"kind": kind, "low": low, "high": high}
            if i in self.choices:
                fields = {"kind": "choice", "values": plain(self.choices[i])}
            described.append({"name": self.label(i), **fields})
        return described

    def _read(self, bounds: Any, x0: Any) -> tuple[Vector, Vector, Mask, Mask]:
        if bounds is None or hasattr(bounds, "lb"):
            ends = (-np.inf, np.inf) if bounds is None else (bounds.lb, bounds.ub)
            count = max(map(np.size, ends))
            count = len(_numbers(x0)) if count == 1 and x0 is not None else count
            bounds = np.column_stack([np.broadcast_to(end, count) for end in ends])
        try:
            if isinstance(bounds, np.ndarray) and bounds.dtype.kind in "fiu":
                table = np.pad(bounds.astype(float), ((0, 0), (0, 2)))
            else:
                variables = bounds.values() if self.names is not None else bounds
                table = np.array([self._row(*pair) for pair in enumerate(variables)], dtype=float)
            low, high, log, whole = table.T.copy()
        except InputError:
            raise
        except (TypeError, ValueError):
            hint = " A start is given as x0=." if x0 is None else ""
            raise InputError(f"{_FORMS}, not {bounds!r:.60}.{hint}") from None
        return low, high, log > 0, whole > 0

    def _row(self, index: int, variable: Any) -> tuple[float, float, bool, bool]:
        if _is_switch(variable):
            # An array has room for a choice between two truths, as 0 and 1.
            values = [bool(value) for value in variable]
            variable = Choice(values) if self.names else Integer(min(values), max(values))
        if isinstance(variable, Choice):
            if self.names is None:
                raise InputError("A Choice needs a name: give the bounds as a dict.")
            self.choices[index] = variable.values
            return 0, len(variable.values) - 1, False, True
        if isinstance(variable, Real):
            return variable.low, variable.high, variable.log, False
        if isinstance(variable, Integer):
            return variable.low, variable.high, False, True
        try:
            low, high = variable
            if np.iscomplexobj(low) or np.iscomplexobj(high):
                raise InputError(_COMPLEX.format("bounds"))
            ends = float(-np.inf if low is None else low), float(np.inf if high is None else high)
        except (TypeError, ValueError) as error:
            if self.names is None or isinstance(error, InputError):
                raise
            raise InputError(
                f"The variable {self.names[index]} must be a (low, high) pair, Real, Integer or "
                f"Choice([...]), not {variable!r:.60}."
            ) from None
        return *ends, False, False

    def _check_bounds(self) -> None:
        if not len(self.low):
            raise InputError("A problem needs at least one variable.")
        for wrong, cause in (
            (np.isnan(self.low) | np.isnan(self.high), "hold NaN"),
            (self.low > self.high, "are reversed"),
            ((self.low == np.inf) | (self.high == -np.inf), "leave no finite value"),
        ):
            for i in np.flatnonzero(wrong)[:1]:
                span = f"({self.low[i]:g}, {self.high[i]:g})"
                raise InputError(f"The bounds of {self.label(i)} {cause}: {span}.")

    def _in_order(self, x0: Mapping[str, Any]) -> list[Any]:
        if self.names is None:
            raise InputError("x0 is a dict, so the bounds must be one too.")
        for name in x0:
            if name not in self.names:
                raise InputError(f'x0: "{name}" is no variable. {suggest(str(name), self.names)}')
        if missing := [name for name in self.names if name not in x0]:
            raise InputError(f"x0 has no value for {', '.join(missing)}.")
        return [x0[name] for name in self.names]

    def _index(self, variable: int, value: Any) -> int:
        values = self.choices[variable]
        if value not in values:
            raise InputError(f"x0: {self.label(variable)} = {value!r} is not in {list(values)}.")
        return values.index(value)


def _is_switch(variable: Any) -> bool:
    """Whether a variable is written as `[False, True]`, which is no range of real numbers."""
    is_listed = isinstance(variable, list | tuple) or np.ndim(variable) == 1
    return is_listed and len(variable) > 0 and all(isinstance(v, bool | np.bool_) for v in variable)


def _numbers(x0: Any) -> Vector:
    try:
        is_complex = np.iscomplexobj(x0)
        point = np.array([] if is_complex else x0, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"x0 must be numbers, not {x0!r:.60}.") from None
    if is_complex:
        raise InputError(_COMPLEX.format("x0"))
    if point.ndim > 1:
        raise InputError(f"x0 must be one point, not an array of shape {point.shape}.")
    return point
