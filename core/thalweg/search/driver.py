"""One run from its first evaluation to its result."""

import contextlib
import math

import numpy as np

from thalweg.arrays import Vector
from thalweg.errors import AlgorithmError
from thalweg.evaluation.front import FrontGate
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.ledger import Halt
from thalweg.evaluation.pending import Pending
from thalweg.evaluation.settings import Settings
from thalweg.evaluation.stopping import Rule, stopping_rules
from thalweg.journal.replay import Diverged, Replay
from thalweg.problems.known import Known
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop
from thalweg.search import noise
from thalweg.search.algorithms import algorithm_name
from thalweg.search.conclusion import conclude
from thalweg.search.front import conclude_front
from thalweg.search.oversight import Oversight
from thalweg.search.region import Region
from thalweg.search.start import Starts, choose_start
from thalweg.search.task import Algorithm, Task

# Ends that an algorithm's own requests lead to, and that a faithful replay cannot meet early.
_NATURAL = (Stop.BUDGET, Stop.CONVERGED, Stop.DIVERGED, Stop.STALLED)
# Ends after which the core may still spend on repairs and on the audit.
_UNHURRIED = (None, Stop.EXHAUSTED, Stop.STALLED, Stop.DIVERGED)


class _Constrained(BaseException):
    """An `Outcome` has shown constraints to a search that began without any."""


class Driver:
    """Carries out one run. `settings` has its seed filled in.

    `between` is a rule to ask before the first iteration and after each.
    """

    def __init__(
        self,
        problem: Problem,
        algorithm: Algorithm,
        settings: Settings,
        replay: Replay | None = None,
        between: Rule | None = None,
        known: Known | None = None,
    ) -> None:
        assert settings.seed is not None
        self._problem, self._algorithm, self._settings = problem, algorithm, settings
        self._seed, self._between = settings.seed, between
        adapter = problem.adapter(self._seed)
        known = Known.of(problem.space) if known is None else known
        start = choose_start(problem, adapter, self._seed, known)
        kind = Gate if problem.objectives is None else FrontGate
        self.gate = gate = kind(problem, adapter, settings, start, replay, known)
        self._pending = Pending(gate, settings.asynchronous)
        self._starts = Starts(gate, self._pending)
        self.ledger = gate.ledger
        gate.rules += stopping_rules(gate, settings)
        self._finalists = noise.Finalists(gate)
        self._oversight: Oversight | None = None

    def run(self) -> Result:
        """Return the result, or raise what ended the run with the partial result attached."""
        gate, ledger = self.gate, self.ledger
        try:
            with contextlib.closing(gate.evaluator), contextlib.suppress(Halt):
                self._solve()
        except AlgorithmError as error:
            name = algorithm_name(self._algorithm)
            ledger.error = AlgorithmError(f"The algorithm {name} {error}.")
            ledger.error.with_traceback(error.__traceback__)
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            ledger.error = ledger.error or error
        # A cycle would keep the adapter's copies of the data until the next garbage collection.
        gate.watchers, gate.rules, gate.detour, gate.on_known = [], [], None, None
        self._pending.abandon()
        if ledger.error is None:
            if gate.replay and gate.replay.is_pending and ledger.stop in _NATURAL:
                raise Diverged
            return self._result()
        is_interrupt = isinstance(ledger.error, KeyboardInterrupt)
        ledger.stop = Stop.INTERRUPTED if is_interrupt else Stop.ERROR
        point = None if ledger.culprit is None else self._problem.space.show(ledger.culprit)
        vars(ledger.error).update(result=self._result(), point=point)
        if point is not None and not is_interrupt:
            ledger.error.add_note(f"At x = {point}. The best so far is in this error's .result.")
        raise ledger.error

    def _solve(self) -> None:
        gate, ledger = self.gate, self.ledger
        region, task = self._begin(), None
        start = region.start
        while True:
            budget, had_budget = ledger.budget, gate.terms.has_budget
            if task is None:
                self._oversight = oversight = Oversight(gate, region)
                precision = self._settings.tolerance
                task = Task(gate, region, oversight, self._pending, self._finalists, precision)
            try:
                with contextlib.suppress(Halt), self._finalists.reserving():
                    self._search(task, start, oversight)
            except _Constrained:
                self._pending.forget()
                start, task = self._starts.best(), None
                continue
            # A search that planned for a journal's earlier budget ends with it, and starts again.
            has_grown = ledger.budget > budget and ledger.spent >= 0.9 * budget
            is_wanted = has_grown or (gate.terms.has_budget and not had_budget)
            if not is_wanted or ledger.room < 1 or ledger.stop not in (None, Stop.BUDGET):
                break
            ledger.stop = None
            start = self._starts.best()
        ledger.end_run(Stop.CONVERGED if ledger.room >= 1 else Stop.BUDGET)

    def _begin(self) -> Region:
        """Have the start evaluated, and return the region around it."""
        gate, problem, start = self.gate, self._problem, self._starts.begin()
        # Set only now, so that a run always has its start.
        share = 1 - noise.SHARE * problem.noisy
        gate.evaluator.deadline = self.ledger.began + share * (self._settings.seconds or math.inf)
        if not (len(start) or problem.noisy):
            self._pending.drain()
            raise self.ledger.end_run(Stop.EXHAUSTED)
        rng = np.random.default_rng([self._seed, 1, gate.replay.restarts if gate.replay else 0])
        start = self._starts.with_layout(Region(problem.space, gate.adapter, start, rng))
        return Region(problem.space, gate.adapter, start, rng)

    def _search(self, task: Task, start: Vector, oversight: Oversight) -> None:
        gate, ledger = self.gate, self.ledger
        search = task.drive(self._algorithm, start)
        if gate.evaluator.layout is None:
            gate.rules.append(_watch_for_constraints)
        try:
            with contextlib.suppress(Halt), contextlib.closing(search):
                self._pause()
                for _ in search if task.dimension else ():
                    ledger.nit += 1
                    if self._between is not None:
                        self._pause()
        finally:
            gate.rules = [rule for rule in gate.rules if rule is not _watch_for_constraints]
        self._pending.drain()
        if (stop := ledger.stop) in _UNHURRIED:
            ledger.stop = None
            with contextlib.suppress(Halt):
                oversight.conclude()
            if ledger.stop in (None, Stop.BUDGET, Stop.EXHAUSTED):
                ledger.stop = stop
        ledger.check()

    def _pause(self) -> None:
        if self._between is not None and (stop := self._between(self.gate)):
            self.ledger.end_run(stop)
        self.ledger.check()

    def _result(self) -> Result:
        gate = self.gate
        result = conclude(gate, self._settings, self._starts, self._finalists, self._oversight)
        return conclude_front(gate, result) if isinstance(gate, FrontGate) else result


def _watch_for_constraints(gate: Gate) -> None:
    if gate.incumbent.feasibility is not None and gate.ledger.stop is None:
        raise _Constrained
