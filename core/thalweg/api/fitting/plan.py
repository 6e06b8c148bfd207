"""The order of a fit's work: find a start if need be, descend, and try again if it is wrong."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from thalweg.api import lookup
from thalweg.api.fitting import convergence
from thalweg.api.fitting.covariance import Weighing
from thalweg.api.fitting.examined import Examined
from thalweg.api.fitting.guesses import Guesses
from thalweg.api.fitting.losses import SQUARED, Loss, estimate_scale
from thalweg.api.fitting.nested import solve_within, under_loss
from thalweg.api.fitting.start import StartFinder, is_wavy
from thalweg.arrays import Mask, Vector
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop
from thalweg.search.algorithms import Composite
from thalweg.search.task import Algorithm, Search, Task

_START_SHARE = 0.8  # of the budget
# Wavy residuals call for other starts once they are this large beside a parameter's usual part in
# them. Smaller waves are common in right fits to precise data. Chosen on NIST's problems.
_GROSS = 0.07
_WAVY = 0.7  # the correlation of neighbouring residuals
_RETRY_BUDGET = 600  # for each parameter
_MOST_RETRIED = 30  # parameters; the test for linearity costs their square
_MOST_SCALES = 40
_STEADY = 0.01  # the change of a robust scale at which it has settled
_ROUGHLY = 0.25  # the same, where the budget might not last for another fit
_LEAST_SCALE = 1e-10  # of the model's terms: below it lies rounding error


@attrs.frozen(eq=False)
class Method:
    """How to fit.

    Attributes:
        algorithm: None is "lm", with further starts if that ends in a fit that is plainly wrong.
        columns: The independent values, which hint at the sizes of the parameters.
        guessed: The coordinates that have no start, if any has none.
    """

    algorithm: Algorithm | None = None
    loss: Loss = SQUARED
    absolute_sigma: bool = False
    columns: Sequence[Vector] = ()
    guessed: Mask | None = None


class Answer(NamedTuple):
    """A position, and what the run that ended there said of it."""

    x: Vector
    fun: float
    violation: float = 0.0
    stop: Stop = Stop.CONVERGED


class Plan(Composite):
    """The algorithm of a fit's run.

    The run's own best is its least sum of squares, which need not be the answer: the loss may be
    another, or an equal fit may be the more natural one. The plan then has an `answer` of its
    own. `examined` holds the evidence for either.
    """

    handles_constraints = True

    def __init__(self, problem: Problem, method: Method) -> None:
        self._problem, self._method = problem, method
        self.stages = (method.algorithm or lookup.algorithm("lm"),)
        self._reset()

    def _reset(self) -> None:
        self.examined = Examined(self.stages[0], self._problem.space)
        self.answer: Answer | None = None
        self.weighing: Weighing | None = None
        self.inner_iterations = 0
        self.is_retrying = False
        self.note = ""

    def search(self, task: Task, x0: Vector) -> Search:
        self._reset()
        method = self._method
        if method.guessed is not None:
            x0 = self._find_start(task, np.where(method.guessed, np.nan, x0))
        if method.loss.is_robust:
            self._fit_robustly(task, x0)
        elif method.guessed is not None:
            self._fit_within(task, x0, self.stages[0], task.remaining)
        else:
            yield from self.examined.search(task, x0)
            if method.algorithm is None and self._is_worth_retrying(task):
                self._retry(task, x0)
        if self.answer is not None and self.answer.stop is not Stop.CONVERGED:
            task.end(self.answer.stop)

    def _finder(self, task: Task, given: Vector) -> StartFinder:
        return StartFinder(task, self._method.loss, Guesses(task, self._method.columns, given))

    def _find_start(self, task: Task, given: Vector) -> Vector:
        finder = self._finder(task, given)
        finder.search(_START_SHARE * task.remaining)
        return task.best.x if finder.best is None else finder.best.x

    def _is_worth_retrying(self, task: Task) -> bool:
        tangent, is_smooth = self.examined.tangent, not (task.noisy or task.integral.any())
        if tangent is None or task.has_constraints or not is_smooth:
            return False
        if task.dimension > _MOST_RETRIED or task.remaining < 20 * convergence.cost(task):
            return False
        if self.examined.doubt is not None:
            return "gradient" not in task.offers  # Or the fault may well be the Jacobian's.
        is_gross = math.sqrt(tangent.value) > _GROSS * np.median(tangent.terms)
        return bool(is_gross and is_wavy(tangent.residuals, _WAVY))

    def _retry(self, task: Task, x0: Vector) -> None:
        """Take a fit from another start only if it leaves noise where the first left waves.

        Someone who fits one peak of several has chosen it by the start, and must get that one.
        """
        first, value = self.examined, task.best.value
        assert first.tangent is not None
        finder = self._finder(task, np.full_like(x0, np.nan))
        self.answer = Answer(task.best.x, value)
        self.is_retrying = True
        budget = min(_RETRY_BUDGET * task.dimension, _START_SHARE * task.remaining)
        finder.search_near(x0, first.tangent.x, budget)
        self.is_retrying = False
        found = finder.best
        if found and found.score < value and (first.doubt or not is_wavy(found.residuals, _WAVY)):
            self.note = "The start led to a wrong fit, so this one comes from another."
            self._fit_within(task, found.x, self.stages[0], task.remaining)

    def _fit_robustly(self, task: Task, x: Vector) -> None:
        """Alternate between the scale of the residuals and the fit at that scale.

        At a poor start the scale is wide, so the loss only turns strict as the fit improves.
        """
        loss, algorithm, lm = self._method.loss, self.stages[0], lookup.algorithm("lm")
        residuals, scale, least = task.evaluate(x[None]).residuals[0], math.inf, 0.0
        for done in range(_MOST_SCALES):
            estimate = (
                estimate_scale(residuals, task.dimension) if np.isfinite(residuals).all() else 1
            )
            wanted = max(estimate, least) or float(np.abs(residuals).max()) or 1.0
            # With few residuals their median jumps about, and the scale might never settle.
            is_wavering = done > _MOST_SCALES // 4 and wanted > scale
            is_short = task.remaining < 10 * convergence.cost(task)
            if abs(wanted / scale - 1) < (_ROUGHLY if is_short else _STEADY) or is_wavering:
                return
            scale = wanted
            share = task.remaining - 1 if algorithm == lm else task.remaining // 2
            x = self._fit_within(task, x, algorithm, share, scale)
            residuals, algorithm = task.evaluate(x[None]).residuals[0], lm
            self.weighing = Weighing(loss, scale, residuals)
            if (tangent := self.examined.tangent) is not None:
                least = _LEAST_SCALE * math.hypot(*tangent.terms) / math.sqrt(len(residuals))

    def _fit_within(
        self, task: Task, x0: Vector, algorithm: Algorithm, budget: int, scale: float = 1.0
    ) -> Vector:
        self.examined = Examined(algorithm, self._problem.space)
        if budget < 1:
            task.end(Stop.BUDGET)
        problem = under_loss(task, self._problem, x0, self._method.loss, scale)
        return np.asarray(solve_within(task, problem, self.examined, budget, self._keep).x)

    def _keep(self, inner: Result) -> None:
        if not math.isnan(inner.fun):
            self.answer = Answer(inner.x, inner.fun, inner.violation, inner.stop)
        self.inner_iterations += inner.nit
