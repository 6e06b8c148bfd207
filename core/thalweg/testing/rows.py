"""A landscape posed as a loss over rows of data, for algorithms that need mini-batches."""

import attrs
import numpy as np

from thalweg.arrays import Indices, Matrix, Vector
from thalweg.errors import AlgorithmError
from thalweg.numerics.linearization import Linearization
from thalweg.problems.adapter import Adapter, Conclusion
from thalweg.problems.problem import Problem


class RowProblem(Problem):
    """A vectorised problem with a gradient, whose rows all have the same loss."""

    @property
    def offers(self) -> frozenset[str]:
        return super().offers | {"minibatch"}

    def adapter(self, seed: int) -> Adapter:
        return _Rows(self)


@attrs.define
class _Rows(Adapter):
    problem: Problem

    rows = 32
    gradient_cost = 3

    def value(self, x: Vector) -> float:
        return float(self.values(x[None])[0])

    def values(self, X: Matrix) -> Vector:
        return np.asarray(self.problem.f(X))

    def gradient(self, x: Vector, rows: Indices | None = None) -> tuple[float, Vector]:
        assert callable(self.problem.gradient)
        return self.value(x), self.problem.gradient(x)

    def linearize(self, x: Vector) -> Linearization:
        raise AlgorithmError("asked for residuals, which the checks of mini-batches do not offer")

    def sample(self, rng: np.random.Generator, n: int) -> Matrix:
        return rng.uniform(self.problem.lower, self.problem.upper, (n, self.problem.dimension))

    def conclude(self, x: Vector) -> Conclusion:
        return Conclusion(self.value(x), {}, None)
