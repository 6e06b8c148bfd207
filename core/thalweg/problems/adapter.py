"""The interface of a problem that does its own numerics, such as training a network."""

import abc
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from thalweg.arrays import Indices, Matrix, Vector
from thalweg.numerics.linearization import Linearization


class Conclusion(NamedTuple):
    """The final scoring of a run: the exact value at the best point, and what was learned."""

    fun: float
    metrics: Mapping[str, Any]
    model: Any


class Adapter(abc.ABC):
    """One run's view of a problem, made by `Problem.adapter(seed)`; it may hold state.

    The problem's bounds are then only the box in which derivative-free methods search. No method
    may change the array that it is given. Costs are counted in evaluations.
    """

    start: Vector
    scale: Vector | None = None
    rows: int = 0
    gradient_cost: float = 1
    linearization_cost: float = 1

    @abc.abstractmethod
    def value(self, x: Vector) -> float:
        """Return the objective at one point, in double precision."""

    @abc.abstractmethod
    def values(self, X: Matrix) -> Vector:
        """Return the objective at each row; single precision is enough."""

    @abc.abstractmethod
    def gradient(self, x: Vector, rows: Indices | None = None) -> tuple[float, Vector]:
        """Return the value and the gradient, over the given rows of data or over all."""

    @abc.abstractmethod
    def linearize(self, x: Vector) -> Linearization:
        """Return the Gauss-Newton model at `x`."""

    @abc.abstractmethod
    def sample(self, rng: np.random.Generator, n: int) -> Matrix:
        """Return `n` good start points inside the box."""

    @abc.abstractmethod
    def conclude(self, x: Vector) -> Conclusion:
        """Score the best point. This is outside the budget."""

    def improved(self, x: Vector, value: float) -> bool:
        """Hear of a new best point, which may be kept. Return True to end the run."""
        return False

    def nominate(self, x: Vector) -> bool:
        """Hear of a point that the algorithm prefers to the lowest. Return True to end the run."""
        return False
