"""The task: all that an algorithm sees of a run."""

import contextlib
import math
from collections.abc import Generator, Iterator
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.ledger import Best, Halt, Limit
from thalweg.numerics.linearization import Linearization
from thalweg.problems.space import Box
from thalweg.result import Stop
from thalweg.search.algorithms import Algorithm, check_fit, iterate
from thalweg.search.derivatives import Derivatives
from thalweg.search.merit import MERITS, Handling, Merit
from thalweg.search.repair import Repair
from thalweg.search.rounds import search_on_merit
from thalweg.search.success import Audit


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
        integral: The coordinates that are rounded to whole numbers.
        categorical: Those of them whose values have no order.
        rng: The only source of randomness that an algorithm may use.
        offers: What the problem has, in the words of `needs`.
        noisy: Whether one point may give different values.
        has_constraints: Whether there are constraints.
        has_start: Whether `x0` is the user's own guess.
        rows: The rows of data behind a mini-batch gradient, else 0.
        gradient_cost: About what `gradient` spends.
        linearization_cost: About what `linearize` spends.
    """

    def __init__(self, gate: Gate, start: Vector, rng: np.random.Generator, batch: int) -> None:
        problem, adapter, space = gate.problem, gate.adapter, gate.problem.space
        self._gate, self._ledger, self._batch, self._start = gate, gate.ledger, batch, start.copy()
        self._box = Box(_frozen(space.box.lower), _frozen(space.box.upper))
        self.dimension = space.dimension
        self.lower, self.upper = self._box.lower, self._box.upper
        self.domain = Box(_frozen(gate.domain.lower), _frozen(gate.domain.upper))
        scale = np.maximum(np.abs(start), 1)
        np.subtract(self.upper, self.lower, out=scale, where=space.finite)
        self.scale = _frozen(scale if adapter is None or adapter.scale is None else adapter.scale)
        self.integral: Mask = space.integral.copy()
        self.categorical: Mask = space.categorical.copy()
        self.rng = rng
        self.offers = problem.offers
        self.noisy = problem.noisy
        self.has_constraints = bool(problem.constraints)
        self.has_start = problem.x0 is not None
        self.rows = adapter.rows if adapter else 0
        differenced = self.dimension + 1
        own = 2 if "gradient" in self.offers else differenced
        self.gradient_cost: float = adapter.gradient_cost if adapter else own
        self.linearization_cost: float = adapter.linearization_cost if adapter else own
        self._derivatives = derivatives = Derivatives(gate, self._start, self.scale)
        self._merits: dict[Handling, Merit] = {}
        self._repair = Repair(gate, derivatives, self.scale) if gate.feasibility else None
        self.audit = Audit(gate, derivatives, self._start, self.scale)
        self._is_overseen = self.audit.is_pending or self.has_constraints
        self._merit: Merit | None = None
        if self._repair is not None:
            self._choose_merit("lagrangian")
        self.handling: Handling | None = None

    @property
    def spent(self) -> float:
        """What the whole run has spent, in evaluations."""
        return self._ledger.spent

    @property
    def remaining(self) -> int:
        """The evaluations left within the innermost limit."""
        return max(int(self._ledger.room), 0)

    @property
    def best(self) -> Best:
        """The best of the whole run; its value is the objective's, never a merit."""
        return self._ledger.best

    @property
    def batch(self) -> int:
        """How many points can be evaluated at once."""
        return self._batch if self._gate.replay is None else self._gate.replay.batch

    def value(self, x: ArrayLike) -> float:
        """Return the value at one point: under constraints, a merit that leads to feasible ones."""
        positions = np.asarray(x, dtype=np.float64)[None]
        if self._is_overseen:
            self._before(1)
        rows = self._gate.evaluate(positions, single=True)
        return rows.item(0) if self._merit is None else self._merit(positions, rows).item()

    def values(self, X: ArrayLike) -> Vector:
        """Return the value at each row of an `(n, D)` batch."""
        positions = np.asarray(X, dtype=np.float64)
        if self._is_overseen:
            self._before(len(positions))
        rows = self._gate.evaluate(positions)
        return rows[:, 0] if self._merit is None else self._merit(positions, rows)

    def constrained(self, x: ArrayLike) -> tuple[float, Vector, Vector]:
        """Return the raw objective, inequalities (≤ 0) and equalities, as one evaluation."""
        self._before(1, is_raw=True)
        rows = self._gate.evaluate(np.asarray(x, dtype=np.float64)[None], single=True)
        values, inequalities, equalities = self._parts(rows)
        return float(values[0]), inequalities[0], equalities[0]

    def constrained_values(self, X: ArrayLike) -> tuple[Vector, Matrix, Matrix]:
        """Return the same for a batch, with a row for each point."""
        positions = np.asarray(X, dtype=np.float64)
        self._before(len(positions), is_raw=True)
        return self._parts(self._gate.evaluate(positions))

    def jacobian(self, x: ArrayLike) -> Matrix:
        """Return the slopes of what `constrained` gives, with a row for each of its numbers.

        They are the problem's own where it has them, and finite differences elsewhere.
        """
        position = np.asarray(x, dtype=np.float64)
        row = self._derivatives.at(position)[0]
        self._before(self.gradient_cost, is_raw=True)
        return self._derivatives.jacobian(position, row)

    def gradient(self, x: ArrayLike, rows: Indices | None = None) -> tuple[float, Vector]:
        """Return the value and the gradient: the problem's own, else by finite differences.

        The value is not paid for again if `x` was the last single point, or is the best. With
        `rows` it is a mini-batch, which costs its share of the rows and never becomes the best.
        """
        if self._is_overseen:
            self._before(self.gradient_cost)
        return self._derivatives.gradient(np.asarray(x, dtype=np.float64), rows)

    def linearize(self, x: ArrayLike) -> Linearization:
        """Return the Gauss-Newton model at `x`. List "residuals" in `needs` to use it."""
        self._before(self.linearization_cost)
        return self._derivatives.linearize(np.asarray(x, dtype=np.float64))

    def refine(self) -> bool:
        """Make finite differences central from now on. Return False if that changes nothing."""
        return self._derivatives.refine()

    def nominate(self, x: Vector) -> None:
        """Put `x` forward although its value is not the lowest seen.

        It may become a network's model (as regularisation wants), or a finalist of a noisy run.
        """
        self._gate.nominee = x.copy()
        if self._gate.adapter is not None and self._gate.adapter.nominate(x.copy()):
            self._ledger.end_run(Stop.CONVERGED)

    def sample(self, n: int) -> Matrix:
        """Return `n` start points: uniform in the box, and around `x0` where that is infinite."""
        if self._gate.adapter is not None:
            return self._gate.adapter.sample(self.rng, n)
        finite = self._gate.problem.space.finite
        low = np.where(finite, self.lower, np.maximum(self._start - self.scale, self.lower))
        high = np.where(finite, self.upper, np.minimum(self._start + self.scale, self.upper))
        return self.clip(low + (high - low) * self.rng.random((n, self.dimension)))

    def clip(self, X: Matrix) -> Matrix:
        """Return the nearest points in the box, for one point or a batch."""
        return self._box.clip(X)

    @contextlib.contextmanager
    def limit(self, budget: float | None, stage: str | None = None) -> Iterator[Limit]:
        """End the search inside the block when it has spent `budget`, diverges or stalls.

        Afterwards the `stop` of what it yields says which of them happened, if any.
        """
        ledger = self._ledger
        ledger.idle()
        limit = Limit(math.inf if budget is None else ledger.spent + budget, stage)
        ledger.limits.append(limit)
        try:
            yield limit
        except Halt as halt:
            if halt.limit is not limit:
                raise
            limit.stop = halt.stop
        finally:
            if limit in ledger.limits:
                ledger.limits.remove(limit)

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
        ledger = self._ledger
        if ledger.best_row is not None and np.array_equal(x0, self.best.x):
            self._gate.make_free(self.best.x, ledger.best_row)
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
        if self._repair is not None:
            self._repair.settle()
        return whole.stop

    def end(self, stop: Stop) -> NoReturn:
        """End this search for a reason other than convergence, such as that of its last stage."""
        raise self._ledger.end_search(stop)

    def drive(
        self, algorithm: Algorithm, x0: Vector, handling: Handling = "lagrangian"
    ) -> Generator[None, None, None]:
        """Drive another algorithm with no limit of its own, so that its divergence is yours."""
        if self._repair is None or getattr(algorithm, "handles_constraints", False):
            return iterate(algorithm, self, x0, self._ledger)
        self.handling, merit = handling, self._choose_merit(handling)
        return search_on_merit(algorithm, x0, self, self._gate, merit, self._repair)

    def conclude(self) -> None:
        """Repair and audit the answer of a search that has ended with budget to spare."""
        ledger = self._ledger
        if self._repair is not None:
            self._repair.settle()
            if ledger.best.violation and ledger.best_row is not None:
                self._repair.restore(ledger.best.x, ledger.best_row)
        self.audit.conclude()

    def _before(self, cost: float, is_raw: bool = False) -> None:
        """Let the core's own work go first, where the budget would otherwise run out before it."""
        if self._repair is not None:
            self._repair.before(cost, is_raw)
        self.audit.before(cost)

    def _choose_merit(self, handling: Handling) -> Merit:
        assert self._gate.feasibility is not None
        merit = self._merits.setdefault(handling, MERITS[handling](self._gate.feasibility))
        self._merit = self._derivatives.merit = merit
        return merit

    def _parts(self, rows: Matrix) -> tuple[Vector, Matrix, Matrix]:
        inequalities, equalities, _ = self._gate.layout
        middle = 1 + inequalities
        return rows[:, 0], rows[:, 1:middle], rows[:, middle : middle + equalities]


def _frozen(array: Vector) -> Vector:
    copy = np.array(array, dtype=np.float64)
    copy.flags.writeable = False
    return copy
