"""The contract between the core and an algorithm: the task is all that it sees of a run."""

import contextlib
import functools
from collections.abc import Generator, Iterator
from typing import NamedTuple, NoReturn, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.evaluation.front import FrontGate
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.incumbent import Best
from thalweg.evaluation.ledger import Limit
from thalweg.evaluation.pending import Finished, Pending
from thalweg.numerics.linearization import Linearization
from thalweg.problems.evaluations import Evaluations
from thalweg.problems.space import Box
from thalweg.result import Stop
from thalweg.search.algorithms import check_fit, handles_objectives
from thalweg.search.merit import Handling, Merit
from thalweg.search.noise import Finalists
from thalweg.search.oversight import Oversight
from thalweg.search.region import Region
from thalweg.search.start import best_known
from thalweg.search.sweep import sweep

Search: TypeAlias = Iterator[None]


class Algorithm(Protocol):
    """A frozen attrs class whose fields are its options.

    Four class variables are optional. `needs` lists what the problem must offer, out of
    "residuals", "gradient", "minibatch", "objectives" and "bounds". `handles_constraints = True`
    asks for the raw constraints in place of rounds on a merit, and `handles_objectives = True` for
    the raw objectives and constraints in place of a sweep of scalarisations.
    `name` is what messages and results call it.
    """

    def search(self, task: "Task", x0: Vector) -> Search:
        """Search from `x0`, yielding once per iteration. Returning means converged."""


class History(NamedTuple):
    """Positions with their evaluations. Those that are not `is_fresh` come from before the run."""

    x: Matrix
    evaluations: Evaluations
    is_fresh: Mask


class Task:
    """The one gate to the objective. Every problem is a minimisation over real vectors here.

    A request that would pass the budget is served as far as the budget goes, and then ends the
    search by an exception that algorithms must let through. Failed evaluations and NaN come back
    as +inf. The arrays that come back are the caller's to keep or change.

    Attributes:
        dimension: The number of coordinates.
        lower: The lower corner of the search box; it may be infinite.
        upper: The upper corner.
        scale: A typical width of each coordinate, always finite.
        domain: The hard bounds. They are the search box, except where that is only advice (as for
            a network's weights); derivative methods keep to these instead.
        integral: The coordinates of discrete variables, whose whole values reach every point.
        categorical: Those of them whose values have no order.
        permutations: The coordinates of each ordering, one for each item. The items are sorted by
            them, so an item's place (from 0) is a coordinate that puts it there.
        rng: The only source of randomness that an algorithm may use.
        offers: What the problem has, in the words of `needs`.
        asynchronous: Whether results come one by one, so that `submit` and `wait` would pay.
        precision: The gain, as a share of max(|value|, 1), below which the user would rather stop.
        has_constraints: Whether there are constraints.
        has_start: Whether `x0` is the user's own guess.
        rows: The rows of data behind a mini-batch gradient, else 0.
        gradient_cost: About what `gradient` spends.
        linearization_cost: About what `linearize` spends.
    """

    def __init__(
        self,
        gate: Gate,
        region: Region,
        oversight: Oversight,
        pending: Pending,
        finalists: Finalists,
        precision: float | None,
    ) -> None:
        problem, adapter, space = gate.problem, gate.adapter, gate.problem.space
        self._gate, self._ledger, self._region = gate, gate.ledger, region
        self._oversight, self._pending, self._finalists = oversight, pending, finalists
        self._has_sampled = False
        self.asynchronous = pending.is_asynchronous
        self._derivatives, self._constraints = oversight.derivatives, oversight.constraints
        self.dimension = space.dimension
        self.lower, self.upper = _frozen(space.box.lower), _frozen(space.box.upper)
        self.domain = Box(_frozen(gate.domain.lower), _frozen(gate.domain.upper))
        self.scale = _frozen(region.scale)
        self.integral: Mask = space.integral.copy()
        self.categorical: Mask = space.categorical.copy()
        self.permutations = tuple(each.copy() for each in space.permutations)
        self.rng = region.rng
        self.offers = problem.offers
        self.precision = precision
        self.has_constraints = self._constraints is not None
        self.has_start = problem.x0 is not None
        self.rows = adapter.rows if adapter else 0
        differenced = self.dimension + 1
        own = 2 - (problem.gradient is True) if "gradient" in self.offers else differenced
        self.gradient_cost: float = adapter.gradient_cost if adapter else own
        self.linearization_cost: float = adapter.linearization_cost if adapter else own

    @property
    def spent(self) -> float:
        """What the whole run has spent, in evaluations."""
        return self._ledger.spent

    @property
    def remaining(self) -> int:
        """The evaluations left within the innermost limit."""
        return self._ledger.remaining

    @property
    def best(self) -> Best:
        """The best of the whole run; its value is the objective's, never a merit."""
        return self._gate.incumbent.best

    @property
    def batch(self) -> int:
        """How many points can be evaluated at once."""
        return self._gate.terms.batch

    @property
    def has_budget(self) -> bool:
        """Whether the user chose the budget. If not, return once more search is unlikely to pay."""
        return self._gate.terms.has_budget

    @property
    def noisy(self) -> bool:
        """Whether one point may give different values."""
        return self._gate.is_noisy

    def report_noise(self, spread: float) -> None:
        """Say that repeats of a point differ by about `spread`. The run is noisy from then on."""
        self._finalists.discover(spread)

    @property
    def known(self) -> History:
        """What was evaluated before now: what the user gave, then the run's first 10,000 points.

        The user's may be rounded, out of date or outside the box, and have NaN for constraints
        that were not given. There are no residuals. It is put together anew each time.
        """
        problem, log, layout = self._gate.problem, self._gate.trials, self._gate.evaluator.layout
        points, own = log.joined(layout)
        is_done = ~log.known.having("pending")
        given = log.known.evaluations(own.layout, problem)[is_done]
        x = problem.space.position(np.vstack([log.known.points[is_done], points]))
        found = self._gate.scored(Evaluations.join([given, own], given.layout))
        return History(x, found, np.arange(len(x)) >= len(given))

    @property
    def objectives(self) -> int:
        """How many objectives this search has. It is one within a sweep of scalarisations."""
        gate = self._gate
        return len(gate.names) if isinstance(gate, FrontGate) and not gate.scalarisation else 1

    @property
    def front(self) -> History:
        """The feasible evaluations of the whole run that no other dominates."""
        gate, incumbent = self._gate, self._gate.incumbent
        if isinstance(gate, FrontGate) and (front := gate.front()) is not None:
            return History(front.x.copy(), gate.scored(front.evaluations[:]), front.is_fresh.copy())
        if incumbent.evaluation is not None and not incumbent.best.violation:
            return History(np.array([self.best.x]), incumbent.evaluation[:], np.ones(1, bool))
        nothing = gate.scored(Evaluations.join([], gate.evaluator.layout))
        return History(np.empty((0, self.dimension)), nothing, np.ones(0, bool))

    def violations(self, evaluations: Evaluations) -> Vector:
        """Return how far each evaluation is from feasible, in no unit; inf where it failed."""
        return self._gate.incumbent.violations(evaluations)

    @property
    def pending(self) -> Matrix:
        """The positions that are being evaluated. An asynchronous search begins with `x0` here."""
        return self._pending.positions

    @property
    def stops_early(self) -> bool:
        """Whether trials may be stopped early, so that a model should not trust each value."""
        early = self._gate.evaluator.early
        return early.is_wanted and early.whole > 0

    @property
    def vacancies(self) -> int:
        """How many more points to `submit` now, so that no worker idles."""
        return self._pending.vacancies

    def submit(self, x: ArrayLike) -> None:
        """Start the evaluation of one point, and return at once."""
        self._oversight.before(1)
        self._pending.submit(np.asarray(x, dtype=np.float64))

    def wait(self) -> Finished:
        """Return the positions that have finished, with their evaluations, once there are any.

        There may be none if a vacancy has opened instead, and some may never have been submitted.
        Unless the run is `asynchronous`, all that are pending finish together.
        """
        return self._pending.wait()

    def evaluate(self, X: ArrayLike) -> Evaluations:
        """Return all that each row of an `(n, D)` batch gives: value, constraints and residuals."""
        return self._evaluate(np.asarray(X, dtype=np.float64), False, True)

    def value(self, x: ArrayLike) -> float:
        """Return the value at one point: under constraints, a merit that leads to feasible ones."""
        positions = np.asarray(x, dtype=np.float64)[None]
        found, handler = self._evaluate(positions, True, False), self._constraints
        return (found.values if handler is None else handler.merit(positions, found)).item()

    def values(self, X: ArrayLike) -> Vector:
        """Return the same for each row of an `(n, D)` batch."""
        positions = np.asarray(X, dtype=np.float64)
        found, handler = self._evaluate(positions, False, False), self._constraints
        return found.values if handler is None else handler.merit(positions, found)

    def constrained(self, x: ArrayLike) -> tuple[float, Vector, Vector]:
        """Return the raw objective, inequalities (≤ 0) and equalities, as one evaluation."""
        found = self._evaluate(np.asarray(x, dtype=np.float64)[None], True, True)
        return found.values.item(), found.inequalities[0].copy(), found.equalities[0].copy()

    def jacobian(self, x: ArrayLike) -> Matrix:
        """Return the slopes of what `constrained` gives, with a row for each of its numbers.

        They are the problem's own where it has them, and finite differences elsewhere.
        """
        position = np.asarray(x, dtype=np.float64)
        here = self._derivatives.at(position)
        self._oversight.before(self.gradient_cost, is_raw=True)
        return self._derivatives.jacobian(position, here)

    def gradient(self, x: ArrayLike, rows: Indices | None = None) -> tuple[float, Vector]:
        """Return the value and the gradient: the problem's own, else by finite differences.

        The value is not paid for again if `x` was the last single point, or is the best. With
        `rows` it is a mini-batch, which costs its share of the rows and never becomes the best.
        """
        if not self._oversight.is_idle:
            self._oversight.before(self.gradient_cost)
        return self._derivatives.gradient(np.asarray(x, dtype=np.float64), rows, self._merit)

    def linearize(self, x: ArrayLike) -> Linearization:
        """Return the Gauss-Newton model at `x`. List "residuals" in `needs` to use it."""
        self._oversight.before(self.linearization_cost)
        return self._derivatives.linearize(np.asarray(x, dtype=np.float64), self._merit)

    def refine(self) -> bool:
        """Make finite differences central from now on. Return False if that changes nothing."""
        return self._derivatives.refine()

    def nominate(self, x: Vector) -> None:
        """Put `x` forward although its value is not the lowest seen.

        It may become a network's model (as regularisation wants), or a finalist of a noisy run.
        """
        self._finalists.nominee = x.copy()
        if self._gate.adapter is not None and self._gate.adapter.nominate(x.copy()):
            self._ledger.end_run(Stop.CONVERGED)

    def sample(self, n: int) -> Matrix:
        """Return `n` start points: uniform in the box, and around `x0` where that is infinite.

        Up to half of the first sample are the best of any known points, after the very best.
        """
        gate, points = self._gate, self._region.sample(n)
        if len(gate.trials.known) and n > 1 and not self._has_sampled:
            self._has_sampled = True
            best = best_known(gate.problem, gate.trials.known, gate.evaluator.layout, 1 + n // 2)[
                1:
            ]
            points[n - len(best) :] = self.clip(gate.problem.space.position(best))
        return points

    def clip(self, X: Matrix) -> Matrix:
        """Return the nearest points in the box, for one point or a batch."""
        return self._region.box.clip(X)

    def snap(self, X: Matrix) -> Matrix:
        """Return what would really be evaluated, for one point or a batch.

        It is inside the box, whole where `integral`, and fixed where not `active`. Rows that stand
        for the same values of the user's variables come back equal.
        """
        return self._gate.problem.space.snap(np.atleast_2d(X)).reshape(np.shape(X))

    def active(self, X: Matrix) -> Mask:
        """Return which coordinates count, for one point or a batch: those whose `when` holds."""
        space = self._gate.problem.space
        points = space.points(self.clip(np.atleast_2d(X)))
        return space.active(points)[:, space.free].reshape(np.shape(X))

    def limit(
        self, budget: float | None, stage: str | None = None
    ) -> contextlib.AbstractContextManager[Limit]:
        """End the search inside the block when it has spent `budget`, diverges or stalls.

        Afterwards the `stop` of what it yields says which of them happened, if any.
        """
        return self._ledger.limit(budget, stage)

    def run(
        self,
        algorithm: Algorithm,
        x0: Vector,
        budget: float | None = None,
        stage: str | None = None,
    ) -> Generator[None, None, Stop | None]:
        """Drive another algorithm within a `limit`: `yield from task.run(algorithm, x0, 500)`.

        It gets its constraint rounds, and what it finds is credited to `stage`. While it is
        paused between iterations, what others spend does not count against it. The `yield from`
        gives the reason if the search was ended, and None if it converged.
        """
        check_fit(algorithm, self._gate.problem)
        ledger, known = self._ledger, self._gate.incumbent.evaluation
        if known is not None and np.array_equal(x0, self.best.x):
            self._gate.cache.offer_start(self.best.x, known)
        depth = len(ledger.limits)
        search = self.drive(algorithm, x0)
        with self.limit(budget, stage) as whole, contextlib.closing(search):
            for _ in search:
                own, paused_at = ledger.limits[depth:], ledger.spent
                del ledger.limits[depth:]
                yield
                for limit in own:
                    limit.end += ledger.spent - paused_at
                depth = len(ledger.limits)
                ledger.limits += own
        if self._constraints is not None:
            self._constraints.repair.settle()
        return whole.stop

    def end(self, stop: Stop) -> NoReturn:
        """End this search for a reason other than convergence, such as that of its last stage."""
        raise self._ledger.end_search(stop)

    def drive(
        self, algorithm: Algorithm, x0: Vector, handling: Handling = "lagrangian"
    ) -> Generator[None, None, None]:
        """Drive another algorithm with no limit of its own, so that its divergence is yours."""
        steps_from = functools.partial(self._iterate, algorithm)
        if self.objectives > 1:
            if handles_objectives(algorithm):
                return steps_from(x0)
            assert isinstance(self._gate, FrontGate)
            return sweep(
                self._gate, self._region, functools.partial(self._afresh, algorithm, handling)
            )
        if self._constraints is None or getattr(algorithm, "handles_constraints", False):
            return steps_from(x0)
        return self._constraints.search(steps_from, x0, handling)

    @property
    def _merit(self) -> Merit | None:
        return None if self._constraints is None else self._constraints.merit

    def _afresh(
        self, algorithm: Algorithm, handling: Handling, x0: Vector
    ) -> Generator[None, None, None]:
        """Drive one search of a sweep."""
        if self._constraints is not None:
            self._constraints.start_over()
        yield from self.drive(algorithm, x0, handling)
        if self._constraints is not None:
            self._constraints.repair.settle()

    def _evaluate(self, positions: Matrix, single: bool, is_raw: bool) -> Evaluations:
        if not self._oversight.is_idle:
            self._oversight.before(len(positions), is_raw)
        return self._gate.evaluate(positions, single)

    def _iterate(self, algorithm: Algorithm, x0: Vector) -> Generator[None, None, None]:
        """Advance one search, ending it if the run is over or it goes on without spending."""
        ledger = self._ledger
        spent = ledger.spent
        # A search that wraps a library's own loop may be a plain function, which returns None.
        search = iter(algorithm.search(self, np.array(x0, dtype=np.float64)) or ())
        try:
            for _ in search:
                if ledger.spent == spent:
                    ledger.idle()
                yield
                ledger.check()
                spent = ledger.spent
        finally:
            if isinstance(search, Generator):
                search.close()


def _frozen(array: Vector) -> Vector:
    copy = np.array(array, dtype=np.float64)
    copy.flags.writeable = False
    return copy
