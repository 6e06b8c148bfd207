"""The stages that the plan chooses from, and the record of what they have found."""

import contextlib
import math
from collections.abc import Callable, Generator
from typing import Protocol

import numpy as np

import thalweg
from thalweg import Mask, Matrix, Search, Task, Vector
from thalweg_algorithms._shared.archive import NOISE_TESTS, Archive
from thalweg_algorithms._shared.batches import whole_batches
from thalweg_algorithms.auto import probes, stopping
from thalweg_algorithms.auto.hill_climb import HillClimb
from thalweg_algorithms.auto.line_search import steepest_step
from thalweg_algorithms.auto.quasi_newton import QuasiNewton, fits_dense_hessian
from thalweg_algorithms.bo.acquisition import BayesianSearch, initial_points
from thalweg_algorithms.bo.surrogate import MOST_POINTS
from thalweg_algorithms.cmaes.distribution import default_size
from thalweg_algorithms.cmaes.evolution import Evolution
from thalweg_algorithms.coordinate import Sweeps
from thalweg_algorithms.trust_region.descent import FIRST_RADIUS, Descent

MODEL_VARIABLES = 20
"""The most variables for which a model of the objective, of any kind, repays its time."""

COSTLY_BUDGET = 100
"""In gradients. Who states no more finds evaluations dearer than a millisecond of modelling."""

SURROGATE_POPULATION = 24
"""Larger populations are for rugged objectives, where a quadratic only misleads."""

DIAGONAL_VARIABLES = 50
"""From here on a full covariance is left out if the budget is under D², too little to learn it."""

GENERATIONS = 80
"""Times √D: about how many CMA-ES needs to converge."""

SMALL_VARIABLE = 1e-4
"""A variable under this share of its `scale` may live on a scale of its own."""

POLISHING_REACH, MIXED_REACH = 1e-4, 0.01
"""The first quasi-Newton step, as a share of `scale`, from another stage's answer."""

FOLLOWING_RADIUS = 0.1
"""The first trust radius from another stage's answer, which is already in the right basin."""

AVERAGED_POINTS = 120
"""Few enough for one model to read them all. A larger budget goes on more draws at each."""

MOST_STARTS = 40
"""A restart takes the best of D random points, or of so many."""

AGREEMENT = 1e-7
"""Descents agree if their ends differ by less than this share of the way down."""

LARGEST_GRID, GRID_BLOCK = 1e7, 256
"""The most points whose random order is worth its memory, and the batches visited at a time."""


class Stage(Protocol):
    """A search that can be watched, paused and resumed. `x` and `value` are its own best."""

    @property
    def x(self) -> Vector: ...
    @property
    def value(self) -> float: ...
    def __iter__(self) -> Search: ...


def run_named(task: Task, name: str, start: Vector, budget: float | None = None) -> Search:
    """Run a registered algorithm as a stage."""
    return task.run(thalweg.algorithm(name), start, budget, name)


class Portfolio:
    """Runs stages and keeps their best, since under constraints `task.best` is not the merit's.

    Attributes:
        has_box: Whether every variable has finite bounds.
        goes_on: Whether to look further after one minimum: there is a budget to use, or a box.
        is_costly: Whether the budget says that evaluations cost far more than models do.
        can_descend: Whether a descent would keep the workers busy.
        descents: The trust-region descents so far.
        restarts: How many descents have started from random points.
        agreeing_descents: How many of them ended at the best minimum; −inf once one has not.
    """

    def __init__(self, task: Task, x0: Vector, *, constrained: bool = False) -> None:
        self.task, self.archive = task, Archive(task, constrained=constrained)
        self.x, self.value = x0, float(self.archive.evaluate(x0[None])[0, 0])
        self.has_box = bool(np.isfinite([task.lower, task.upper]).all())
        self.goes_on = task.has_budget or self.has_box
        budget = task.spent + task.remaining
        self.is_costly = task.has_budget and budget <= self.evaluations(COSTLY_BUDGET)
        has_gradient, is_small = "gradient" in task.offers, task.dimension <= MODEL_VARIABLES
        self.can_descend = has_gradient or task.batch <= max(4, 2 * task.dimension)
        # A late, short round on a merit is no sign that evaluations are costly.
        self.can_use_bo = is_small and task.spent <= MOST_POINTS and task.batch <= MOST_POINTS / 4
        self._is_on_merit = task.has_constraints and not constrained
        is_smooth = not (task.integral.any() or self._is_on_merit)
        has_better = has_gradient and not task.noisy
        self.can_use_trust_region = is_small and is_smooth and self.can_descend and not has_better
        self.descents: list[Descent] = []
        self.restarts, self.agreeing_descents = 0, 0.0
        self._best_descent = self._best_evolution = math.inf
        self._quasi_newton: QuasiNewton | None = None
        self._minimum: Vector | None = None

    def evaluations(self, gradients: float) -> float:
        return gradients * (self.task.dimension + 1)

    @property
    def gradients_left(self) -> float:
        return self.task.remaining / self.task.gradient_cost

    @property
    def modelled(self) -> int:
        """The evaluations that models have chosen or can read."""
        return len(self.archive)

    @property
    def bo_can_finish(self) -> bool:
        """Whether `bo` can remember every evaluation that is left."""
        return self.task.remaining <= MOST_POINTS

    @property
    def is_feasible(self) -> bool:
        return self.task.best.violation == 0

    @property
    def is_funnel(self) -> bool:
        """Whether CMA-ES has ended lower than every descent."""
        return self._best_evolution < self._best_descent - stopping.SIGNIFICANT * abs(self.value)

    @property
    def grid_size(self) -> float:
        return math.prod(self.task.scale.tolist()) if self.task.integral.all() else math.inf

    def run(
        self,
        name: str,
        stage: Stage,
        until: Callable[[], bool] = lambda: False,
        budget: float | None = None,
    ) -> Search:
        """Run a stage until it ends, has spent `budget`, or `until` holds after an iteration."""
        if budget is not None and budget < 1:
            return
        task = self.task
        # Whole batches, so that no worker is left idle at the end of a stage.
        budget = whole_batches(budget, task.batch) if budget and budget < math.inf else None
        try:
            with task.limit(budget, name):
                for _ in stage:
                    yield
                    if until():
                        break
        finally:
            self._offer(stage.x, stage.value)

    def _offer(self, x: Vector, value: float) -> None:
        if value < self.value:
            self.x, self.value = x, value

    # Sampling

    def try_points(self, points: Matrix) -> Vector:
        """Evaluate points outside any stage."""
        task, values = self.task, np.full(len(points), math.inf)
        with task.limit(None, "sampling"):
            is_modelled = task.dimension <= MODEL_VARIABLES
            values = self.archive.evaluate(points)[:, 0] if is_modelled else task.values(points)
        self._offer(points[values.argmin()], float(values.min()))
        return values

    def central_point(self, count: int = 8) -> Vector:
        """The mean of random points, which is nearer than they are to wherever the optimum is."""
        return self.task.clip(np.asarray(self.task.sample(count).mean(axis=0)))

    def find_valid_point(self) -> Search:
        """Sample until the objective has a value somewhere, also far off where there is no box."""
        tries = 0
        while self.value == math.inf:
            tries += 1
            self.try_points(probes.widening_sample(self.task, self.task.batch, tries))
            yield

    def probe(self, test: Callable[..., bool], *arguments: object) -> bool:
        """Run one of `probes`, whose points may turn out to be the best."""
        self.test_for_noise()
        with self.task.limit(None, "sampling"):
            return not self.task.noisy and test(self.task, *arguments)
        return False

    def visit_grid(self) -> Search:
        """Try the whole space in random order if it is small, and else a sample of it."""
        task, block = self.task, GRID_BLOCK * self.task.batch
        with task.limit(None, "sampling"):
            if self.grid_size > min(LARGEST_GRID, 10 * (task.remaining + task.spent)):
                task.values(task.sample(task.batch))
                yield
                return
            shape = np.rint(task.scale).astype(int)
            order = task.rng.permutation(int(self.grid_size))
            for start in range(0, len(order), block):
                cells = np.column_stack(np.unravel_index(order[start : start + block], shape))
                task.values(task.lower + 0.5 + cells)
                yield

    # Noise

    def test_for_noise(self) -> None:
        """Evaluate the best point again, unless that is done or the user's gradient rules it out.

        A stage that takes differences must not run before this.
        """
        task, archive = self.task, self.archive
        is_exempt = "gradient" in task.offers or self._is_on_merit or task.integral.any()
        for _ in range(NOISE_TESTS):
            if archive.is_noise_tested or is_exempt or self.value == math.inf:
                return
            self._remember_best()
            with task.limit(None, "sampling"):
                archive.evaluate(np.vstack([self.x, task.sample(task.batch - 1)]))

    def until_noisy(self, search: Search) -> Search:
        """Pass a search on, and end it if it finds noise."""
        assert isinstance(search, Generator)
        with contextlib.closing(search):
            for _ in search:
                yield
                if self.task.noisy:
                    return

    def settle_in_noise(
        self, descent: Descent, gradients: float, budget: float | None = None
    ) -> Search:
        """Descend until the gains have been hidden by noise for this long."""
        count = self.evaluations(gradients)
        yield from self.run("trust-region", descent, lambda: descent.averaged >= count, budget)

    def challenge_in_noise(
        self, best: Descent, rival: Descent, gradients: float
    ) -> Generator[None, None, Descent]:
        """Let a rival settle, and return and nominate whichever is then clearly lower."""
        try:
            yield from self.settle_in_noise(rival, gradients)
        finally:
            best = rival if rival.value < best.value - best.spread - rival.spread else best
            self.task.nominate(best.x)
        return best

    def average(self, descent: Descent) -> Search:
        """Spend what is left around one minimum, with as many draws at a point as that takes."""
        descent.draws = math.ceil(self.task.remaining / AVERAGED_POINTS)
        yield from self.run("trust-region", descent)

    def cmaes_in_noise(
        self, start: Vector, spread: Vector, size: float, budget: float
    ) -> Generator[None, None, tuple[Vector, Vector]]:
        """Run CMA-ES until noise drowns it. Return its mean, and a spread to go on with."""
        run = self._evolution(start, spread, size)
        yield from self.run("cmaes", run, lambda: stopping.is_drowned(run), max(budget, 1))
        spread = np.maximum(2 * run.normal.deviations, 1e-12 * self.task.scale)
        return run.mirror.fold(run.normal.mean), spread

    # Models

    def bo(self, evaluations: float) -> Search:
        """Let the Gaussian process choose some evaluations, if the problem is small enough."""
        if self.can_use_bo and evaluations >= 1:
            self._remember_best()
            count = int(min(evaluations, MOST_POINTS))
            search = BayesianSearch(self.archive, initial_points(self.task, count))
            yield from self.run("bo", search, budget=count)

    def new_trust_region(self, start: Vector, radius: float = FIRST_RADIUS) -> Descent:
        """Prepare a descent from `start`, or from the best point if the objective fails there."""
        self._remember_best()
        if not self.archive.holds(start):
            self.try_points(start[None])
        is_valid = self.archive.outputs_at(start)[0] < math.inf
        self.descents.append(Descent(self.archive, start if is_valid else self.x, radius))
        return self.descents[-1]

    def fresh_trust_region(self) -> Descent:
        """Prepare a descent from the best of a few random points."""
        return self.new_trust_region(self._random_start(1 + self.task.dimension // 2)[0])

    def best_trust_region(self) -> Descent:
        """The descent that holds the best point, or a new one from there."""
        best = min(self.descents, key=lambda descent: descent.value, default=None)
        if best is not None and (best.value <= self.value or self.task.noisy):
            return best
        is_first = self.task.noisy or len(self.archive) <= 2
        return self.new_trust_region(self.x, FIRST_RADIUS if is_first else FOLLOWING_RADIUS)

    def trust_region(
        self,
        descent: Descent,
        budget: float | None = None,
        *,
        until: Callable[[], bool] = lambda: False,
        coarse: bool = False,
    ) -> Search:
        """Run a descent. If `coarse`, it pauses when it would all but repeat a point."""
        descent.is_coarse = coarse
        yield from self.run("trust-region", descent, until, budget)
        descent.is_coarse = False
        self._note_descent(descent.x, descent.value, descent.stationary)

    def _remember_best(self) -> None:
        """Stages without a model leave nothing in the archive, but models need their best."""
        if not (self.archive.constrained or self.archive.holds(self.x)):
            self.archive.add(self.x[None], np.array([[self.value]]))

    # Gradients

    def best_quasi_newton(self) -> QuasiNewton:
        """The descent that holds the best point, or a new one from there."""
        task, latest = self.task, self._quasi_newton
        if latest is not None and latest.x is self.x:
            return latest
        if latest is None and not self.descents:
            return QuasiNewton(task, self.x, self.value)
        return QuasiNewton(task, self.x, self.value, POLISHING_REACH)

    def rescaled_quasi_newton(self, how_many: Callable[[Mask], np.bool_]) -> QuasiNewton | None:
        """A descent in units of the variables' own sizes, if any or all are far below `scale`."""
        scale = self.task.scale
        sizes = np.where(self.x == 0, scale, np.minimum(np.abs(self.x), scale))
        if not (
            self.x.any() and how_many(sizes[self.x != 0] < SMALL_VARIABLE * scale[self.x != 0])
        ):
            return None
        return QuasiNewton(self.task, self.x, self.value, scale=np.maximum(sizes, 1e-100))

    def quasi_newton(
        self,
        descent: QuasiNewton,
        until: Callable[[], bool] | None = None,
        budget: float | None = None,
    ) -> Search:
        """Run a descent, by default until it ends or creeps."""
        yield from self.run("quasi-newton", descent, until or stopping.Creeping(descent), budget)
        self._note_descent(descent.x, descent.value, descent.stationary and descent.finished)
        if descent.x is self.x:
            self._quasi_newton = descent

    def resume_quasi_newton(self) -> Search:
        """Go on with a descent that was cut short, if nothing has overtaken it since."""
        if (descent := self._quasi_newton) is not None and descent.x is self.x:
            yield from self.quasi_newton(descent)

    def lbfgs(self, start: Vector, budget: float | None) -> Search:
        """Descend where a whole Hessian would be too large."""
        task, before = self.task, self.value
        # Not task.run, which under constraints would start rounds within the current round.
        with task.limit(budget, "lbfgs"):
            if "gradient" not in task.offers:
                # Its own first line search would pay for several gradients.
                start = steepest_step(task, start)
            yield from thalweg.algorithm("lbfgs").search(task, start)
        best = task.best
        self._offer(best.x, task.value(best.x) if task.has_constraints else best.value)
        if self.value < before:
            self._best_descent = self.value

    def _note_descent(self, x: Vector, value: float, is_minimum: bool) -> None:
        self._best_descent = min(self._best_descent, value)
        if x is self.x and is_minimum:
            self._minimum = x

    # Restarts

    def descend_afresh(self) -> Search:
        """Descend from the best of a few random points, while that might beat the best."""
        task, best = self.task, self.value
        longest, self.restarts = self.evaluations(stopping.LONGEST_DESCENT), self.restarts + 1
        if self.is_costly and self.can_use_trust_region:
            model, steps = self.fresh_trust_region(), 2 * (task.dimension + 1)
            best, values = task.best.value if self.is_feasible else math.inf, []

            def is_hopeless() -> bool:
                values.append(model.value)
                return stopping.is_hopeless(values, steps // task.batch + 1, best)

            yield from self.trust_region(model, until=is_hopeless)
            return
        start, first = self._random_start(min(task.dimension, MOST_STARTS))
        if not fits_dense_hessian(task):
            yield from self.lbfgs(start, longest)
            return
        descent, steps = QuasiNewton(task, start, first), 2 + task.dimension // 6
        yield from self.quasi_newton(
            descent, lambda: stopping.is_hopeless(descent.values, steps, self.value), longest
        )
        agrees = abs(descent.value - best) < AGREEMENT * (first - best) < math.inf
        self.agreeing_descents += 1 if agrees else -math.inf

    def _random_start(self, count: int) -> tuple[Vector, float]:
        points = self.task.sample(whole_batches(count, self.task.batch))
        values = self.try_points(points)
        return points[values.argmin()], float(values.min())

    def cmaes(
        self, start: Vector, spread: Vector, size: float = 0
    ) -> Generator[None, None, Evolution]:
        """Run CMA-ES while it might find something new. Without `size`, it only polishes."""
        run = self._evolution(start, spread, size)
        minimum = self._minimum if size and self._minimum is self.x else None
        yield from self.run("cmaes", run, lambda: stopping.is_outdone(run, self.value, minimum))
        if size:
            self._best_evolution = min(self._best_evolution, run.value)
        return run

    def affordable_population(self) -> float:
        """The largest population that can still converge in what is left of the budget."""
        return self.task.remaining / (GENERATIONS * math.sqrt(self.task.dimension))

    def _evolution(self, start: Vector, spread: Vector, size: float) -> Evolution:
        task, n = self.task, self.task.dimension
        rounds = round(max(size, default_size(n)) / task.batch)
        size = max(task.batch * rounds, whole_batches(4, task.batch))  # No worker is left idle.
        is_small = n <= MODEL_VARIABLES and task.batch < size <= SURROGATE_POPULATION
        diagonal = None if task.remaining > n**2 or n < DIAGONAL_VARIABLES else True
        surrogate = is_small and not (task.noisy or task.categorical.any())
        return Evolution(
            task, start, spread, size, surrogate=surrogate, diagonal=diagonal, batch=task.batch
        )

    # Coordinates and neighbours

    def coordinate_search(self, budget: float) -> Search:
        """Search along each coordinate globally from the best point."""
        sweeps = Sweeps(self.task, self.x, self.value, self.task.batch)
        yield from self.run("coordinate", sweeps, stopping.SweptOut(sweeps), budget)

    def hill_climb(
        self, x: Vector, value: float, budget: float | None = None
    ) -> Generator[None, None, HillClimb]:
        climb = HillClimb(self.task, x, value)
        yield from self.run("mutation", climb, budget=budget)
        return climb

    def polish_mixed(self, x: Vector, value: float) -> Search:
        """Descend in the real variables, then try neighbours, until neither helps."""
        task = self.task
        while True:
            if fits_dense_hessian(task):
                descent = QuasiNewton(task, x, value, MIXED_REACH)
                yield from self.run("quasi-newton", descent, budget=100 * task.dimension)
                x, value = descent.x, descent.value
            climb = yield from self.hill_climb(x, value, task.remaining / 2 + 1)
            if not (climb.value < value and (np.abs(climb.x - x) > 0.5)[task.integral].any()):
                return
            x, value = climb.x, climb.value
