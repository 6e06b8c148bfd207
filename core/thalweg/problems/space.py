"""The map between a user's variables and the real vectors that algorithms search.

A *point* has a number for each element of each variable: a choice is its index, an ordering is its
items' indices, and an inactive variable rests at one fixed value. A *position* is what an algorithm
sees: fixed variables are left out, and the others are encoded as their kinds say.
"""

import bisect
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.errors import InputError, suggest
from thalweg.files import plain
from thalweg.problems.conditions import Conditions
from thalweg.problems.declarations import Placed, read_bounds, read_numbers
from thalweg.problems.variables import KINDS
from thalweg.problems.variables.encodings import ROUNDING, Encoding

# People write 1e30 and the like for "no bound"; a box that wide says nothing about scale.
_WIDEST = 1e29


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
    """The variables of a problem, read from `bounds`, or from `x0` where there are none.

    Attributes:
        names: Those of the variables; None if the objective takes an array.
        placed: Each variable with its numbers' place in a point; empty for a plain box.
        low: The least that each number of a point can be.
        high: The greatest.
        free: The numbers of a point that have a coordinate in a position.
        box: The range of the positions.
        integral: The coordinates of discrete variables.
        categorical: Those of them whose values have no order.
        permutations: The coordinates of each ordering.
        is_direct: Whether each position is its own point.
    """

    def __init__(self, bounds: Any, x0: Any = None) -> None:
        if bounds is None and x0 is None:
            raise InputError("Give bounds, or a start x0 for an unbounded problem.")
        if bounds is None and isinstance(x0, Mapping):
            bounds = dict.fromkeys(x0, (None, None))
        self.names = tuple(bounds) if isinstance(bounds, Mapping) else None
        self.low, self.high, self.placed = read_bounds(bounds, x0)
        self._check_bounds()
        self.free: Mask = self.low < self.high
        self.dimension = int(np.count_nonzero(self.free))
        self._encodings = self._group_by_encoding()
        self.is_direct = bool(self.free.all() and not self._encodings)

        lower, upper = self.low.copy(), self.high.copy()
        integral, categorical = np.zeros((2, len(lower)), dtype=bool)
        for encoding, slots in self._encodings:
            lower[slots], upper[slots] = encoding.span(self.low[slots], self.high[slots])
            integral[slots], categorical[slots] = encoding.is_integral, encoding.is_categorical
        self.box = Box(lower[self.free], upper[self.free])
        self.finite: Mask = self.box.upper / 2 - self.box.lower / 2 < _WIDEST / 2
        self.integral: Mask = integral[self.free]
        self.categorical: Mask = categorical[self.free]
        self.permutations: tuple[Indices, ...] = tuple(
            np.searchsorted(np.flatnonzero(self.free), slots)
            for encoding, slots in self._encodings
            if encoding.is_ordering
        )

        self._conditions = None
        if any(each.variable.when for each in self.placed):
            middle = np.where(self.finite, self.box.lower, 0) / 2
            middle += np.where(self.finite, self.box.upper, 0) / 2
            self._resting = self.points(self.box.clip(middle[None]))[0]
            self._conditions, self.is_direct = Conditions(self.placed), False

    @classmethod
    def restore(cls, description: Sequence[Mapping[str, Any]]) -> Self:
        """Return the space that `describe` gave this for. Its choices are their plain data."""
        variables = {}
        for described in map(dict, description):
            name = described.pop("name")
            variables[name] = KINDS[described["kind"]].restore(**described)
        has_names = any(
            name != f"x[{index}]" or variable.needs_name
            for index, (name, variable) in enumerate(variables.items())
        )
        return cls(variables if has_names else list(variables.values()))

    @property
    def is_conditional(self) -> bool:
        """Whether some variable exists only for some values of another."""
        return self._conditions is not None

    @functools.cached_property
    def size(self) -> float:
        """How many different points there are."""
        if self._conditions is not None:
            return self._conditions.count()
        if not self.integral.all():
            return math.inf
        return math.prod(each.variable.count for each in self.placed)

    def points(self, positions: Matrix) -> Matrix:
        """Return the point for each position, in a new array."""
        if self.is_direct:
            return positions.copy()
        points = np.empty((len(positions), len(self.low)))
        points[:], points[:, self.free] = self.low, positions
        for encoding, slots in self._encodings:
            points[:, slots] = encoding.decode(points[:, slots])
        np.minimum(np.maximum(points, self.low, out=points), self.high, out=points)
        return self.rest(points)

    def position(self, point: Vector) -> Vector:
        """Return the position of one point, or of each row of a batch."""
        position = point.copy()
        for encoding, slots in self._encodings:
            position[..., slots] = encoding.encode(point[..., slots])
        return position[..., self.free]

    def snap(self, positions: Matrix) -> Matrix:
        """Return for each position the one that stands for all that give the same point."""
        inside = self.box.clip(positions)
        if self.is_direct:
            return inside
        points = self.points(inside)
        # A real coordinate stays as it is, which the way there and back might not leave it.
        is_kept = ~self.integral & self.active(points)[:, self.free]
        return np.where(is_kept, inside, self.position(points))

    def active(self, points: Matrix) -> Mask:
        """Return which numbers of each point belong to an active variable."""
        if self._conditions is None:
            return np.ones(points.shape, dtype=bool)
        return self._conditions.active(points)

    def stretch(self, point: Vector) -> Vector:
        """Return the derivative of each number of a point by its coordinate."""
        stretch = np.ones(len(point))
        for encoding, slots in self._encodings:
            stretch[slots] = encoding.stretch(point[slots])
        return np.where(self.active(point[None])[0], stretch, 0.0)

    def slopes(self, derivatives: Matrix, point: Vector) -> Matrix:
        """Turn derivatives by the point (on the last axis) into derivatives by the position."""
        if self.is_direct:
            return derivatives
        stretch = self.stretch(point)
        return (np.where(stretch == 0, 0, derivatives) * stretch)[..., self.free]

    def present(self, point: Vector) -> list[Placed]:
        """Return the variables that are active at a point."""
        if self._conditions is None:
            return self.placed
        active = self._conditions.active(point[None])[0]
        return [each for each in self.placed if active[each.slots.start]]

    def show(self, point: Vector) -> Any:
        """Return a point as the user knows it: an array of its own, or a dict of names."""
        if self.names is None:
            return point.copy()
        return {name: kind.show(point, slots.start) for name, kind, slots in self.present(point)}

    def like(self, figures: Vector, point: Vector) -> Any:
        """Return a figure for each number of a point, such as its error, shaped as `show` does."""
        if self.names is None:
            return figures
        return {
            name: figures[slots].reshape(kind.shape) if kind.shape else figures.item(slots.start)
            for name, kind, slots in self.present(point)
        }

    def columns(self, points: Matrix) -> Iterator[tuple[Indices, dict[str, NDArray[Any]]]]:
        """Yield the rows that share their active variables, and an array for each of those."""
        groups = [np.arange(len(points))]
        if self._conditions is not None:
            _, pattern = np.unique(self._conditions.active(points), axis=0, return_inverse=True)
            groups = [np.flatnonzero(pattern == each) for each in dict.fromkeys(pattern.flat)]
        for rows in groups:
            columns = {
                name: kind.elements(points[rows, slots]).reshape(len(rows), *kind.shape or ())
                for name, kind, slots in self.present(points[rows[0]])
            }
            yield rows, columns

    def read(self, x0: Any, *, inside: bool = True) -> Vector:
        """Return the point for a start as the user gave it, checking that it fits."""
        if self.names and isinstance(x0, Sequence) and len(x0) == len(self.names):
            x0 = dict(zip(self.names, x0, strict=True))
        point = self._read_named(x0) if isinstance(x0, Mapping) else read_numbers(x0)
        if point.shape != self.low.shape:
            raise InputError(f"x0 has {len(point)} values, for {len(self.low)} variables.")
        misfits = self.settle(point)
        point[:] = self.rest(point[None])[0]
        is_outside = (point < self.low) | (point > self.high)
        is_checked = self.active(point[None])[0] & ~is_outside
        for wrong, cause in (
            (~np.isfinite(point), "is not finite"),
            *((wrong & is_checked, cause) for wrong, cause in misfits),
            (inside & is_outside, "is outside its bounds"),
        ):
            for i in np.flatnonzero(wrong)[:1]:
                span = f"({self.low[i]:g}, {self.high[i]:g})"
                raise InputError(f"x0: {self.label(i)} = {point[i]} {cause} {span}.")
        return point

    def label(self, index: int | np.intp) -> str:
        """Return what to call one number of a point, such as rate, x[2] or weights[0,1]."""
        if self.names is None:
            return f"x[{index}]"
        after = bisect.bisect(self.placed, int(index), key=lambda each: each.slots.start)
        name, variable, slots = self.placed[after - 1]
        if variable.shape is None:
            return name
        place = np.unravel_index(index - slots.start, variable.shape)
        return f"{name}[{','.join(map(str, place))}]"

    def describe(self) -> list[dict[str, Any]]:
        """Return the variables as plain data."""
        if not self.placed:
            ends = enumerate(zip(plain(self.low), plain(self.high), strict=True))
            return [{"name": f"x[{i}]", "kind": "real", "low": a, "high": b} for i, (a, b) in ends]
        return [
            {"name": name, **variable.describe()}
            | (self._conditions.describe(name) if self._conditions else {})
            for name, variable, _ in self.placed
        ]

    def _group_by_encoding(self) -> list[tuple[Encoding, Indices]]:
        """Return each encoding but the plain one, with the free numbers that it is for."""
        groups: dict[Encoding, list[int]] = {}
        for _, variable, slots in self.placed:
            if type(encoding := variable.encoding) is not Encoding and self.free[slots.start]:
                groups.setdefault(encoding, []).extend(range(slots.start, slots.stop))
        return [(encoding, np.array(slots)) for encoding, slots in groups.items()]

    def rest(self, points: Matrix) -> Matrix:
        """Put the inactive variables at their fixed value, so that equal points are equal."""
        if self._conditions is None:
            return points
        return np.where(self._conditions.active(points), points, self._resting)

    def settle(self, point: Vector) -> list[tuple[Mask, str]]:
        """Clear discrete numbers of rounding errors, in place; return those that are no value."""
        misfits = []
        for encoding, slots in self._encodings:
            if encoding.is_integral:
                given, wrong = point[..., slots], np.zeros(point.shape, dtype=bool)
                with np.errstate(all="ignore"):
                    nearest = encoding.decode(encoding.encode(given))
                    slack = ROUNDING * encoding.stretch(given) + np.spacing(np.abs(given)) / 2
                    wrong[..., slots] = ~(np.abs(nearest - given) <= slack)
                point[..., slots] = np.where(wrong[..., slots], given, nearest)
                misfits.append((wrong, encoding.misfit))
        return misfits

    def _read_named(self, x0: Mapping[str, Any]) -> Vector:
        if self.names is None:
            raise InputError("x0 is a dict, so the bounds must be one too.")
        for name in x0.keys() - set(self.names):
            raise InputError(f'x0: "{name}" is no variable. {suggest(str(name), self.names)}')
        point, errors = np.full(len(self.low), np.nan), {}
        for name, variable, slots in self.placed:
            try:
                point[slots] = variable.read(x0[name]) if name in x0 else np.nan
            except InputError as error:
                errors[name] = f"x0: {name} = {x0[name]!r:.60} {error}."
        self.settle(point)
        # What is given for an inactive variable does not matter, so a table may leave it empty.
        needed = [each.name for each in self.present(point)]
        for name in filter(errors.__contains__, needed):
            raise InputError(errors[name])
        if missing := [name for name in needed if name not in x0]:
            raise InputError(f"x0 has no value for {', '.join(missing)}.")
        return point

    def _check_bounds(self) -> None:
        if not len(self.low):
            raise InputError("A problem needs at least one variable, but the bounds are empty.")
        for wrong, cause in (
            (np.isnan(self.low) | np.isnan(self.high), "hold NaN"),
            (self.low > self.high, "are reversed"),
            ((self.low == np.inf) | (self.high == -np.inf), "leave no finite value"),
        ):
            for i in np.flatnonzero(wrong)[:1]:
                span = f"({self.low[i]:g}, {self.high[i]:g})"
                raise InputError(f"The bounds of {self.label(i)} {cause}: {span}.")
