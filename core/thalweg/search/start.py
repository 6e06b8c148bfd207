"""Where a run starts, and which of its known evaluations deserve a second look."""

import math

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError
from thalweg.evaluation.front import FrontGate
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.pending import Pending
from thalweg.numerics import fronts
from thalweg.problems.adapter import Adapter
from thalweg.problems.evaluations import Layout
from thalweg.problems.known import Known
from thalweg.problems.problem import Problem
from thalweg.search.region import Region

_CONFIRMING = 0.5  # Of the budget, at most, for evaluating the members of a known front afresh.


def choose_start(problem: Problem, adapter: Adapter | None, seed: int, known: Known) -> Vector:
    """Return the first point: the user's, else the best that is known, else a random one."""
    space = problem.space
    if problem.x0 is not None:
        return problem.x0
    for point in best_known(problem, known, None, 1):
        return np.array(point)
    if adapter is not None:
        return np.array(adapter.start, dtype=np.float64)
    if not space.finite.all():
        name = space.label(np.flatnonzero(space.free)[~space.finite][0])
        raise InputError(f"{name} has no finite bounds, so a start x0 is needed.")
    # From a stream of its own, so that one seed gives every algorithm the same start.
    position = np.random.default_rng([seed, 0]).uniform(space.box.lower, space.box.upper)
    drawn: Vector = space.points(position[None])[0]
    return drawn


def best_known(problem: Problem, known: Known, layout: Layout | None, count: int) -> Matrix:
    """Return up to `count` of the best known points, moved inside the bounds."""
    space = problem.space
    if not len(known):
        return known.points
    best = known.points[known.ranking(layout, problem)[:count]]
    return np.clip(best, space.low, space.high)


class Starts:
    """Has the points evaluated from which a run's searches begin."""

    def __init__(self, gate: Gate, pending: Pending) -> None:
        self._gate, self._pending = gate, pending
        self._tried: list[Vector] = []
        self.first_point = gate.incumbent.point
        self.first_value = math.inf

    def begin(self) -> Vector:
        """Count what a journal holds from before its last restart, or else try the first point."""
        gate, space = self._gate, self._gate.problem.space
        if (replay := gate.replay) is not None:
            for request, point, part in replay.backlog(lambda record: gate.learn(record, False)):
                kept = gate.evaluator.join(request, [part])
                gate.count(request, space.position(point)[None], point[None], kept)
            gate.terms = replay.terms
            gate.ledger.budget = max(replay.terms.budget, math.ceil(gate.ledger.spent))
            self._tried += list(gate.trials.joined(gate.evaluator.layout)[0])
        if gate.incumbent.evaluation is None:
            self._try(self.first_point)
            self.first_value = gate.incumbent.best.value
        return self.best()

    def best(self) -> Vector:
        """Return the best position, as a free start. The best known point first gets its turn."""
        gate, incumbent = self._gate, self._gate.incumbent
        for point in best_known(gate.problem, gate.trials.known, gate.evaluator.layout, 1):
            is_new = not any(np.array_equal(point, other) for other in self._tried)
            if is_new and gate.ledger.stop is None and gate.ledger.room >= 1:
                self._try(point)
        if incumbent.evaluation is not None:
            gate.cache.offer_start(incumbent.best.x, incumbent.evaluation)
        return incumbent.best.x

    def with_layout(self, region: Region) -> Vector:
        """Return a start whose evaluation shows how many residuals and constraints there are."""
        gate, problem, start = self._gate, self._gate.problem, region.start
        if problem.objectives is not None:
            self._meet_objectives(region)
        # An asynchronous search does not wait, and begins again when constraints show.
        if problem.residuals or (problem.constraints and not self._pending.is_asynchronous):
            self._pending.drain()
            while gate.evaluator.layout is None:
                start = region.sample(1)[0]
                gate.cache.offer_start(start, gate.evaluate(start[None], single=True))
        return start

    def _meet_objectives(self, region: Region) -> None:
        """Keep the workers busy until the objectives have shown, then confirm the known front."""
        gate, pending, known = self._gate, self._pending, self._gate.trials.known
        assert isinstance(gate, FrontGate)
        while not gate.names:
            for x in region.sample(pending.vacancies):
                pending.submit(x)
            pending.wait()
        known.require(gate.names)
        if len(known) and not gate.trials.trusts_known:
            space, layout = gate.problem.space, gate.evaluator.layout
            rows, found = (
                known.ranking(layout, gate.problem),
                known.evaluations(layout, gate.problem),
            )
            is_met = ~(found.inequalities > 0).any(axis=1) & ~known.having("infeasible")
            is_met &= ((known.points >= space.low) & (known.points <= space.high)).all(axis=1)
            rows = rows[is_met[rows]]
            rows = rows[fronts.nondominated(found.objectives[rows])]
            rows = rows[fronts.thin(found.objectives[rows], int(_CONFIRMING * gate.ledger.room))]
            tried = {point.tobytes() for point in self._tried}
            points = known.points[[row for row in rows if known.points[row].tobytes() not in tried]]
            if len(points):
                gate.spend(space.position(points), False, points)

    def _try(self, point: Vector) -> None:
        """Have a point evaluated as it is given, and not by way of its position."""
        gate, known = self._gate, self._gate.trials.known
        x = gate.problem.space.position(point)
        self._tried.append(point)
        if gate.trials.trusts_known and (same := (known.points == point).all(axis=1)).any():
            found = known.evaluations(gate.evaluator.layout, gate.problem)[int(same.argmax())]
            if found.is_finite.item():
                gate.cache.offer_start(x, found)
        elif self._pending.is_asynchronous:
            self._pending.submit_start(x, point)
        else:
            gate.cache.offer_start(x, gate.spend(x[None], True, point[None]))
