"""An algorithm under examination: short runs of it, with every point recorded."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from thalweg.api.fronts import pareto
from thalweg.api.run import minimize
from thalweg.arrays import Matrix, Vector
from thalweg.front import Front
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop
from thalweg.search.algorithms import needs_of
from thalweg.search.task import Algorithm
from thalweg.testing.landscapes import Landscape
from thalweg.testing.rows import RowProblem


class Fault(Exception):
    """What a check found wrong, with the figure that it measured."""

    def __init__(self, complaint: str, figure: float | None = None) -> None:
        super().__init__(complaint)
        self.figure = figure


@attrs.frozen(eq=False)
class Trial:
    """One run: its result, the points that it evaluated, and its first and final errors."""

    result: Result
    points: Matrix
    first_error: float
    error: float

    def expect_finite_requests(self) -> None:
        """Raise `Fault` if the run ended because the algorithm's arithmetic broke down."""
        if self.result.stop == Stop.DIVERGED:
            raise Fault("it asked for a point that is not finite. Look for 0/0 and inf − inf.")

    def expect_progress(self) -> None:
        """Raise `Fault` unless the run was sound and improved on its start."""
        self.expect_finite_requests()
        if not self.error < self.first_error:
            raise Fault("it never improved on its start.")


@attrs.define
class Subject:
    """Runs an algorithm on landscapes, offering each in the form that the algorithm needs."""

    algorithm: Algorithm
    last_active: float = 0.0
    """When it last began a run or evaluated, so that a watchdog can tell work from a hang."""
    setting: str = ""
    """The latest run, in words."""

    def run(
        self,
        setting: str,
        landscape: Landscape,
        budget: int,
        *,
        seed: int = 0,
        bounds: Sequence[tuple[float, float]] | None = None,
        x0: Vector | None = None,
        **keywords: Any,
    ) -> Trial:
        """Minimise the landscape, by default in [−1, 1]^D from a random start."""
        self.setting = setting
        self.last_active = time.monotonic()
        bounds = bounds or [(-1.0, 1.0)] * len(landscape.argmin)
        if x0 is None:
            x0 = np.random.default_rng([seed, 1]).uniform(*np.transpose(bounds))
        visited: list[Matrix] = []
        problem = self._problem(landscape, bounds, visited)
        keywords |= {"x0": x0, "algorithm": self.algorithm, "budget": budget, "seed": seed}
        if "objectives" in needs_of(self.algorithm):
            result = _as_front(problem, keywords)
        else:
            result = minimize(problem, **keywords)
        errors = attrs.evolve(landscape, offset=0).values(np.array([x0, result.x]))
        return Trial(result, np.vstack(visited), *errors.tolist())

    def front(
        self, setting: str, f: Callable[[Vector], Any], budget: int, **keywords: Any
    ) -> Front:
        """Find the front of a function of four variables in [−1, 1]."""

        def recorded(x: Vector) -> Any:
            self.last_active = time.monotonic()
            return f(x)

        self.setting, self.last_active = setting, time.monotonic()
        box = [(-1, 1)] * 4
        return pareto(recorded, box, algorithm=self.algorithm, budget=budget, seed=0, **keywords)

    def _problem(
        self, landscape: Landscape, bounds: Sequence[tuple[float, float]], visited: list[Matrix]
    ) -> Problem:
        def record(points: Matrix) -> Matrix:
            self.last_active = time.monotonic()
            visited.append(points.copy())
            return points

        needs = getattr(self.algorithm, "needs", ())
        if "residuals" not in needs:
            return (RowProblem if "minibatch" in needs else Problem)(
                lambda points: landscape.values(record(points)),
                bounds,
                vectorized=True,
                gradient=lambda x: landscape.gradient(record(x)),
            )
        # A sum of squares cannot be lowered, so any offset becomes one constant residual.
        constant = math.sqrt(abs(landscape.offset))
        return Problem(
            lambda x: np.append(landscape.residuals(record(x)), constant),
            bounds,
            residuals=True,
            jacobian=lambda x: np.vstack((landscape.jacobian(record(x)), np.zeros_like(x))),
        )


def _as_front(problem: Problem, keywords: dict[str, Any]) -> Result:
    """Pose one objective twice, for an algorithm that needs several. The front is its best."""
    keywords.pop("goal", None)
    front = pareto(
        lambda X: (f := problem.f(X), 2 * f), problem.bounds, vectorized=True, **keywords
    )
    return attrs.evolve(front, x=front.x[0] if len(front) else keywords["x0"])
