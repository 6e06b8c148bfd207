"""The one way from an algorithm to the objective.

A request passes the admission, the cache, the budget, the journal and the evaluator, in that order.
What comes back is counted, and offered to the incumbent. Past this gate the objective is always to
be minimised, and is +inf where the evaluation failed.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import ReturnError
from thalweg.evaluation.admission import Admission
from thalweg.evaluation.cache import Cache
from thalweg.evaluation.evaluator import Cut, Evaluator
from thalweg.evaluation.exchange import Exchange
from thalweg.evaluation.incumbent import Incumbent
from thalweg.evaluation.ledger import Halt, Ledger
from thalweg.evaluation.settings import Settings
from thalweg.evaluation.trials import TrialLog
from thalweg.journal.replay import Replay
from thalweg.problems.adapter import Adapter
from thalweg.problems.calls import Request
from thalweg.problems.evaluations import Evaluations, Part
from thalweg.problems.known import Known
from thalweg.problems.problem import Problem
from thalweg.problems.space import Box
from thalweg.result import Stop

Watcher: TypeAlias = Callable[[Matrix, Matrix, Evaluations], None]
"""Hears of the positions, the points and the evaluations of each batch."""


class Gate:
    """Evaluates positions for one run, whose first point is `start`."""

    def __init__(
        self,
        problem: Problem,
        adapter: Adapter | None,
        settings: Settings,
        start: Vector,
        replay: Replay | None,
        known: Known,
    ) -> None:
        self.problem, self.adapter, self.replay, space = problem, adapter, replay, problem.space
        everywhere = np.full(space.dimension, np.inf)
        self.domain = space.box if adapter is None else Box(-everywhere, everywhere)
        self.terms = settings.terms(problem.default_budget)
        self.is_noisy = problem.noisy
        """As the user has declared, or as an algorithm has found out."""
        self.ledger = Ledger(self.terms.budget)
        self.admission = Admission(self.domain, self.ledger)
        self.cache = Cache(space, bool(space.integral.any()) and not problem.noisy)
        self.evaluator = Evaluator(problem, adapter, settings, replay.record if replay else None)
        self.incumbent = Incumbent(problem, adapter, self.ledger, start)
        self.trials = TrialLog(problem, known, isinstance(settings.workers, Exchange))
        if isinstance(settings.workers, Exchange):
            settings.workers.learn = self.learn
        self.detour: Callable[[Matrix, Matrix | None], Evaluations] | None = None
        """Takes the requests of an asynchronous run, and is told of those for derivatives."""
        self.on_known: Callable[[dict[str, Any]], None] | None = None
        self.watchers: list[Watcher] = []
        self.rules: list[Callable[[Gate], Stop | None]] = []

    def evaluate(self, positions: Matrix, single: bool = False) -> Evaluations:
        """Return the evaluations at `positions`, spending on those that are not known."""
        self.admission.check(positions)
        return self.cache.fetch(positions, single, self.spend)

    def recall(self, x: Vector) -> Evaluations:
        """Return the evaluation at `x`, spending nothing if it is the latest or the best."""
        self.admission.check(x[None])
        if (latest := self.cache.latest(x)) is not None:
            return latest
        incumbent = self.incumbent
        if incumbent.evaluation is not None and x.tobytes() == incumbent.best.x.tobytes():
            return incumbent.evaluation
        return self.evaluate(x[None], single=True)

    def scored(self, evaluations: Evaluations) -> Evaluations:
        """Return evaluations that were stored, as they count now."""
        return evaluations

    def attempt(self, x: Vector) -> Evaluations | None:
        """Return the evaluation at `x`, or None in place of an error that would end the run."""
        try:
            return self.evaluate(x[None], single=True)
        except Halt as halt:
            if halt.stop is not Stop.ERROR or not isinstance(self.ledger.error, Exception):
                raise
            self.ledger.stop = self.ledger.error = self.ledger.culprit = None
            return None

    def spend(
        self, positions: Matrix, single: bool = False, points: Matrix | None = None
    ) -> Evaluations:
        """Evaluate every position, known or not, as far as the budget goes."""
        if not len(positions):
            self.ledger.idle()
            return Evaluations.join([], self.evaluator.layout)
        if points is None:
            space = self.problem.space
            points = positions if space.is_direct else space.points(positions)
        if self.detour is not None:
            return self.detour(positions, points)
        return self._request("value", positions, points, single)

    def derivative(self, request: Request, x: Vector, here: Evaluations, outputs: int) -> Matrix:
        """Return the problem's own derivatives by the position, one row for each output."""
        space = self.problem.space
        points = space.points(x[None])
        if request == "gradient" and self.problem.gradient is True:
            self.ledger.njev += 1
            slopes = here.details[0].gradient if here.details else None
        else:
            if self.detour is not None:
                self.detour(x[None], None)
            slopes = self._request(request, x[None], points, True).slopes
        shape = outputs, points.size
        if slopes is None:
            slopes = np.full(shape, math.nan)
        if slopes.size != math.prod(shape):
            raise ReturnError(f"The {request} must have shape {shape}: a row for each value.")
        slopes = space.slopes(slopes.reshape(shape), points[0])
        return self.problem.sign * slopes if request == "gradient" else slopes

    def charge(self, x: Vector, cost: float) -> None:
        """Pay for a derivative that an adapter is about to work out."""
        self.admission.check(x[None])
        if cost > self.ledger.room:
            raise self.ledger.out_of_room(cost)
        self.ledger.spend(cost)
        self.ledger.njev += 1

    def observe(self, x: Vector, value: float) -> None:
        """Take note of a value that came with an adapter's derivative."""
        if value < self.incumbent.feasible_value:
            self.incumbent.keep(x, x, Evaluations.of(np.array([value])), True, self.ledger.spent)
        self.ask_rules()

    def count(
        self, request: Request, positions: Matrix, points: Matrix, evaluations: Evaluations
    ) -> None:
        """Enter finished evaluations in the accounts."""
        ledger, count = self.ledger, len(points)
        if request != "value":
            ledger.spend(count)
            ledger.njev += count
            return
        ledger.nfev += count
        if self.problem.maximize:
            evaluations.values *= -1
        if evaluations.details and any(evaluations.curves):
            self._count_steps(positions, points, evaluations)
        else:
            ledger.spend(count)
            self.incumbent.consider(positions, points, evaluations)
        if self.trials.room:
            self.trials.add(points, evaluations, self.evaluator.pace)
        if self.cache.is_discrete:
            self.cache.add(points, evaluations)
        for watcher in self.watchers:
            watcher(positions, points, evaluations)

    def learn(self, record: dict[str, Any], is_new: bool = True) -> None:
        """Take an evaluation that the run never asked for. It costs nothing."""
        if is_new and self.replay is not None:
            self.replay.note(record)
        self.trials.learn(record)
        if self.on_known is not None:
            self.on_known(record)

    def recall_journal(
        self, request: Request, points: Matrix, spent: float
    ) -> dict[int, Part] | None:
        """Take the journal's next request, and return its answers by row."""
        if (replay := self.replay) is None:
            return None
        answers = replay.recall(request, points, spent, lambda record: self.learn(record, False))
        self.terms, self.ledger.budget = replay.terms, replay.terms.budget
        return answers

    def set_capacity(self, capacity: int | None) -> None:
        """Note how many points the workers want at once."""
        self.terms = self.terms._replace(capacity=capacity)
        if self.replay is not None:
            self.replay.amend(self.terms)

    def ask_rules(self) -> None:
        """Mark the run as over if a stopping rule says so."""
        for rule in self.rules:
            if (stop := rule(self)) is not None:
                self.ledger.end_run(stop)

    def _count_steps(self, positions: Matrix, points: Matrix, evaluations: Evaluations) -> None:
        early, incumbent = self.evaluator.early, self.incumbent
        # One by one, so that the history says what had been spent at each.
        for row, cost in enumerate(early.settle(evaluations).tolist()):
            self.ledger.spend(cost)
            if math.isclose(whole := round(self.ledger.spent), self.ledger.spent, rel_tol=1e-12):
                self.ledger.spent = whole  # Five fifths must leave room for a last trial.
            incumbent.consider(positions[row, None], points[row, None], trial := evaluations[row])
            evaluations.values[row] = trial.values.item()
        early.lead(None if incumbent.best.violation else incumbent.evaluation)

    def _request(
        self, request: Request, positions: Matrix, points: Matrix, single: bool
    ) -> Evaluations:
        ledger, replay = self.ledger, self.replay
        known = None if replay is None else self.recall_journal(request, points, ledger.spent)
        if is_too_long := len(points) > ledger.room:
            if (count := int(ledger.room)) < 1:
                raise ledger.out_of_room(1)
            rest = positions[count:], points[count:]
            positions, points = positions[:count], points[:count]
        if replay is not None and known is not None:
            known = replay.within(known, len(points))
        try:
            evaluations = self.evaluator.evaluate(request, points, single, known)
        except Cut as cut:
            if cut.rows:
                self.count(request, positions[cut.rows], points[cut.rows], cut.evaluations)
            if cut.error is not None:
                raise ledger.fail(
                    cut.error, None if cut.culprit is None else points[cut.culprit]
                ) from None
            self.ask_rules()
            raise ledger.end_run(Stop.SECONDS) from None
        self.count(request, positions, points, evaluations)
        if self.rules:
            self.ask_rules()
        if not is_too_long:
            return evaluations
        if ledger.room < 1:
            raise ledger.out_of_room(1)
        ledger.check()  # Trials that were stopped early have left room for more.
        return self.evaluator.join(request, [evaluations, self._request(request, *rest, single)])
