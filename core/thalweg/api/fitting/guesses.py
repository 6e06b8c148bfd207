"""Values that a nonlinear parameter might have, when nothing is known of its meaning."""

import math
from collections.abc import Sequence

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.search.task import Task

# How often a parameter is guessed to be each of these. Chosen on the fits of bench_fitting.py.
_ROLES = {
    "place": 0.17,  # among the values of x, like a peak's centre
    "length": 0.17,  # along x, like a width or a period
    "rate": 0.12,  # one over a length
    "frequency": 0.14,  # any number of cycles that the spacing of x can show
    "power": 0.1,  # of the size of x, like a polynomial's coefficient
    "number": 0.18,  # with no unit, like an exponent or a phase
    "level": 0.04,  # in the unit of y
    "any": 0.08,
}
_DECADES = 3.0  # the spread of the magnitudes of "any"
_POSITIVE = 0.75


class Guesses:
    """Draws from the magnitudes that `columns` of independent values suggest, and from all others.

    `level` is the size of the observations. Where `given` is not NaN, it is the only guess.
    """

    def __init__(self, task: Task, columns: Sequence[Vector], given: Vector) -> None:
        self._task, self._given, self.level = task, given, 1.0
        self._columns = [values for values in map(np.unique, columns) if len(values) > 1]
        self.has_hints = bool(self._columns)
        self.resolution = math.inf
        """The most by which a curve can change with a parameter's logarithm, in units of its own
        size, if the data are to resolve it: a wave's phase at Nyquist's frequency."""
        if self._columns:
            self.resolution = max(
                math.pi * np.abs(c).max() / np.median(np.diff(c)) for c in self._columns
            )

    def draw(self, count: int) -> Matrix:
        """Return positions within the bounds."""
        task, rng = self._task, self._task.rng
        shape = (count, task.dimension)
        guesses = self._values(count * task.dimension).reshape(shape)
        lower, upper = task.domain.lower, task.domain.upper
        for other in (-guesses, lower + np.abs(guesses), upper - np.abs(guesses)):
            guesses = np.where((lower <= guesses) & (guesses <= upper), guesses, other)
        # A finite box is a hint too, although people write (0, 1e9) for "positive".
        is_boxed = np.isfinite(lower) & np.isfinite(upper)
        is_even = (rng.random(shape) < 0.5) | (guesses < lower) | (guesses > upper)
        guesses = np.where(is_boxed & is_even, task.sample(count), guesses)
        return task.domain.clip(np.where(np.isnan(self._given), guesses, self._given))

    def _values(self, count: int) -> Vector:
        rng = self._task.rng

        def about(decades: float) -> Vector:
            signs = np.where(rng.random(count) < _POSITIVE, 1, -1)
            return np.asarray(signs * 10 ** rng.normal(0, decades, count))

        values = {"number": about(0.5), "level": self.level * about(1), "any": about(_DECADES)}
        if not self._columns:
            return np.where(rng.random(count) < 0.5, about(1.5), values["any"])
        column = self._columns[rng.integers(len(self._columns))]
        span, size, points = np.ptp(column), np.abs(column).max(), len(column)
        lengths = span * np.exp(rng.uniform(-math.log(points), 1, count))
        # Few cycles are likelier than many, and a wave may be written with 2π or without.
        cycles = points / 2 * rng.random(count) ** 2
        radians = np.where(rng.random(count) < 0.5, 2 * math.pi, 1)
        values |= {
            "place": np.quantile(column, rng.random(count)),
            "length": lengths,
            "rate": np.sign(about(0)) / lengths,
            "frequency": cycles * radians / span,
            "power": size ** rng.choice([-3.0, -2, -1, -1, 1, 1, 2], count) * about(0.7),
        }
        roles = rng.choice(len(_ROLES), count, p=list(_ROLES.values()))
        return np.choose(roles, [values[role] for role in _ROLES])
