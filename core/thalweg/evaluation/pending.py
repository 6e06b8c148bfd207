"""Points that have been submitted, and whose results have not been taken yet.

In an asynchronous run, every request goes this way. An algorithm's state then advances only when a
result is taken, and the journal numbers each taking, so a replay is exact whatever the timing was.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.gate import Gate
from thalweg.problems.calls import Job
from thalweg.problems.evaluations import Evaluations
from thalweg.problems.known import Known
from thalweg.result import Stop


class Finished(NamedTuple):
    """Positions, with a row of `evaluations` for each."""

    x: Matrix
    evaluations: Evaluations


class _Submission(NamedTuple):
    x: Vector
    point: Vector


class Pending:
    """The submissions of one run. Each is paid for at once, so the budget covers those in flight.

    Unless the run `is_asynchronous`, they are evaluated as one batch when a result is wanted.
    """

    def __init__(self, gate: Gate, asynchronous: bool) -> None:
        self._gate, self._ledger = gate, gate.ledger
        self.is_asynchronous = asynchronous and gate.evaluator.is_pooled
        self._open: dict[int, _Submission] = {}
        self._unsent: dict[int, _Submission] = {}
        self._finished: dict[int, Finished] = {}
        self._tickets = itertools.count()
        self._start: int | None = None
        if self.is_asynchronous:
            gate.detour = self._evaluate
        gate.on_known = self._learn

    @property
    def positions(self) -> Matrix:
        """The positions in flight, with any that the known evaluations say are under way."""
        known, space = self._gate.trials.known, self._gate.problem.space
        points = known.points[known.having("pending")]
        return np.vstack([space.position(points), *(each.x for each in self._open.values())])

    @property
    def vacancies(self) -> int:
        """How many more submissions would be started at once."""
        terms = self._gate.terms
        capacity = terms.batch if terms.capacity is None else terms.capacity
        return max(min(capacity - len(self._open), self._ledger.remaining), 0)

    def submit(self, x: Vector) -> None:
        """Have `x` evaluated, and return at once. A point that the cache knows costs nothing."""
        gate = self._gate
        gate.admission.check(x[None])
        point = gate.problem.space.points(x[None])[0]
        if (known := gate.cache.look_up(point)) is not None:
            self._finished[next(self._tickets)] = Finished(x[None].copy(), known)
            self._ledger.idle()
        elif gate.cache.is_discrete and any((point == s.point).all() for s in self._open.values()):
            self._ledger.idle()
        else:
            self._open_ticket(x, point)

    def submit_start(self, x: Vector, point: Vector) -> None:
        """Submit a start. If a search asks for the first one, it gets this evaluation."""
        ticket = self._open_ticket(x, point)
        self._start = ticket if self._start is None else self._start

    def wait(self) -> Finished:
        """Return the results that have come. There may be none, if a vacancy has come instead."""
        ledger = self._ledger
        ledger.check()
        if not self._finished:
            if not self._open and ledger.room < 1:
                raise ledger.out_of_room(1)
            self._take()
        finished = list(self._finished.values())
        self.forget()
        x = np.vstack([np.empty((0, len(self._gate.domain.lower))), *(each.x for each in finished)])
        found = self._gate.evaluator.join("value", [each.evaluations for each in finished])
        return Finished(x, self._gate.scored(found))

    def forget(self) -> None:
        """Drop the results that no search has taken."""
        self._finished.clear()

    def drain(self) -> None:
        """Take every result that is still to come. A run that was stopped starts no more."""
        while True:
            replay = self._gate.replay
            if self._ledger.stop not in (None, Stop.BUDGET) and not (replay and replay.is_pending):
                self._close(list(self._unsent))
            if not self._open:
                return
            self._take()

    def abandon(self) -> None:
        """Give back what was paid for points that will never finish."""
        self._close(list(self._open))

    def _evaluate(self, positions: Matrix, points: Matrix | None) -> Evaluations:
        """Serve a request for a whole batch, among whatever else is in flight."""
        if points is None:  # A derivative, which needs a worker to itself.
            self.drain()
            return Evaluations.join([])
        tickets = []
        for x, point in zip(positions, points, strict=True):
            if self._start in self._open and np.array_equal(x, self._open[self._start].x):
                tickets.append(self._start)
                self._start = -1
            else:
                tickets.append(self._open_ticket(x, point))
        while any(ticket in self._open for ticket in tickets):
            self._ledger.check()
            self._take()
        return self._gate.evaluator.join("value", [self._finished.pop(t)[1] for t in tickets])

    @property
    def _may_be_refunded(self) -> bool:
        """Whether a trial in flight may be stopped early, as far as is known of the objective."""
        has_steps = self._gate.evaluator.early.whole or self._gate.evaluator.layout is None
        return bool(has_steps and self._open and not self._gate.trials.trusts_known)

    def _open_ticket(self, x: Vector, point: Vector) -> int:
        while self._ledger.room < 1 and self._may_be_refunded:
            self._ledger.check()
            self._take()
        if self._ledger.room < 1:
            raise self._ledger.out_of_room(1)
        self._ledger.spend(1)
        ticket = next(self._tickets)
        self._open[ticket] = self._unsent[ticket] = _Submission(x.copy(), point.copy())
        self._send()
        return ticket

    def _close(self, tickets: list[int]) -> tuple[Matrix, Matrix]:
        """Take submissions off the books, and return their positions and points."""
        self._ledger.spent -= len(tickets)
        closed = [self._open.pop(ticket) for ticket in tickets]
        for ticket in tickets:
            self._unsent.pop(ticket, None)
        return np.array([each.x for each in closed]), np.array([each.point for each in closed])

    def _send(self) -> None:
        replay, evaluator = self._gate.replay, self._gate.evaluator
        if self.is_asynchronous and not (replay and replay.is_pending):
            while self._unsent and not evaluator.workers.is_full:
                ticket = next(iter(self._unsent))
                points = self._unsent.pop(ticket).point[None]
                evaluator.workers.submit(Job("value", points, ticket, evaluator.early.leader))

    def _take(self) -> None:
        """Wait for something to happen, and enter it in the accounts."""
        gate = self._gate
        if not self.is_asynchronous:
            x, points = self._close(tickets := list(self._open))
            self._finished[next(self._tickets)] = Finished(x, gate.spend(x, False, points))
            return
        tickets, error = list(self._open), None
        was_replaying = gate.replay is not None and gate.replay.is_pending
        points = np.array([each.point for each in self._open.values()])
        recalled = gate.recall_journal("value", points, self._ledger.spent - len(tickets)) or {}
        results = {tickets[row]: gate.evaluator.join("value", [p]) for row, p in recalled.items()}
        if not was_replaying:
            self._send()
            results, error = gate.evaluator.collect()
            gate.set_capacity(gate.evaluator.workers.wanted)
        for ticket, found in results.items():
            x, points = self._close([ticket])
            gate.count("value", x, points, found)
            self._finished[ticket] = Finished(x, found)
            if ticket == self._start:
                gate.cache.offer_start(x[0], found)
            if error is not None and error[0] == ticket and self._ledger.error is None:
                self._ledger.fail(error[1], points[0])
        if results:
            gate.ask_rules()
        elif not self._open and gate.evaluator.workers.wanted is None:
            self._ledger.idle()
        if self._ledger.stop in (None, Stop.BUDGET):
            self._send()

    def _learn(self, record: dict[str, Any]) -> None:
        problem, row = self._gate.problem, Known.of(self._gate.problem.space, [record])
        found = row.evaluations(self._gate.evaluator.layout, problem)
        self._finished[next(self._tickets)] = Finished(problem.space.position(row.points), found)
