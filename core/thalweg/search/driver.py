"""One run from its first evaluation to its result."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from thalweg.arrays import Vector
from thalweg.errors import AlgorithmError, InputError
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.incumbent import Best
from thalweg.evaluation.ledger import Halt
from thalweg.evaluation.settings import Settings
from thalweg.evaluation.stopping import Rule, stopping_rules
from thalweg.journal.replay import Diverged, Replay
from thalweg.problems.adapter import Adapter
from thalweg.problems.evaluations import Evaluations
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop
from thalweg.search import noise
from thalweg.search.algorithms import algorithm_name
from thalweg.search.oversight import Oversight
from thalweg.search.region import Region
from thalweg.search.success import judge
from thalweg.search.task import Algorithm, Task

# Ends that an algorithm's own requests lead to, and that a faithful replay cannot meet early.
_NATURAL = (Stop.BUDGET, Stop.CONVERGED, Stop.DIVERGED, Stop.STALLED)
# Ends after which the core may still spend on repairs and on the audit.
_UNHURRIED = (None, Stop.EXHAUSTED, Stop.STALLED, Stop.DIVERGED)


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
    ) -> None:
        assert settings.seed is not None
        self._problem, self._algorithm, self._settings = problem, algorithm, settings
        self._seed, self._between = settings.seed, between
        adapter = problem.adapter(self._seed)
        self._point = _choose_start(problem, adapter, self._seed)
        self.gate = gate = Gate(problem, adapter, settings, self._point, replay)
        self.ledger = gate.ledger
        gate.rules += stopping_rules(gate, settings)
        self._finalists = noise.Finalists(gate)
        self._oversight: Oversight | None = None
        self._start_value = math.inf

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
        gate.watchers, gate.rules = [], []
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
        gate, ledger, incumbent = self.gate, self.ledger, self.gate.incumbent
        region, evaluation = self._begin()
        start, self._oversight = region.start, Oversight(gate, region)
        task = Task(gate, region, self._oversight, self._finalists, self._settings.tolerance)
        while True:
            budget, had_budget = ledger.budget, gate.terms.has_budget
            gate.cache.offer_start(start, evaluation)
            with contextlib.suppress(Halt), self._finalists.reserving():
                self._search(task, start, self._oversight)
            # A search that planned for a journal's earlier budget ends with it, and starts again.
            has_grown = ledger.budget > budget and ledger.spent >= 0.9 * budget
            is_wanted = has_grown or (gate.terms.has_budget and not had_budget)
            if not is_wanted or ledger.room < 1 or ledger.stop not in (None, Stop.BUDGET):
                break
            ledger.stop = None
            if incumbent.evaluation is not None:
                start, evaluation = incumbent.best.x, incumbent.evaluation
        ledger.end_run(Stop.CONVERGED if ledger.room >= 1 else Stop.BUDGET)

    def _begin(self) -> tuple[Region, Evaluations]:
        """Evaluate the start, and return the region around it with that evaluation."""
        gate, ledger, replay, space = self.gate, self.ledger, self.gate.replay, self._problem.space
        if replay is not None:
            for request, point, part in replay.backlog():
                kept = gate.evaluator.join(request, [part])
                gate.count(request, space.position(point)[None], point[None], kept)
            gate.terms = replay.terms
            ledger.budget = max(replay.terms.budget, math.ceil(ledger.spent))
        start = gate.incumbent.best.x
        if (evaluation := gate.incumbent.evaluation) is None:
            evaluation = gate.spend(start[None], True, self._point[None])
            self._start_value = evaluation.values.item()
        # Set only now, so that a run always has its start.
        share = 1 - noise.SHARE * self._problem.noisy
        gate.evaluator.deadline = ledger.began + share * (self._settings.seconds or math.inf)
        if not (len(start) or self._problem.noisy):
            raise ledger.end_run(Stop.EXHAUSTED)
        rng = np.random.default_rng([self._seed, 1, replay.restarts if replay else 0])
        region = Region(space, gate.adapter, start, rng)
        # How many residuals and constraints there are shows only once an evaluation succeeds.
        while gate.evaluator.layout is None:
            start = region.sample(1)[0]
            evaluation = gate.evaluate(start[None], single=True)
        return Region(space, gate.adapter, start, rng), evaluation

    def _search(self, task: Task, start: Vector, oversight: Oversight) -> None:
        ledger = self.ledger
        search = task.drive(self._algorithm, start)
        with contextlib.suppress(Halt), contextlib.closing(search):
            self._pause()
            for _ in search if task.dimension else ():
                ledger.nit += 1
                self._pause()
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
        gate, ledger, problem, oversight = self.gate, self.ledger, self._problem, self._oversight
        incumbent, verdict = gate.incumbent, self._finalists.verdict
        best, point, evaluation = incumbent.best, incumbent.point, incumbent.evaluation
        if verdict is not None:
            point, evaluation = problem.space.points(verdict.x[None])[0], verdict.mean
            breach = evaluation.breaches.max() if incumbent.violations(evaluation).item() else 0
            best = Best(verdict.x, evaluation.values.item(), float(breach), best.stage)
        metrics: Mapping[str, Any] = {}
        model = None
        if gate.adapter is not None and best.value < math.inf:
            fun, metrics, model = gate.adapter.conclude(point)
            if fun > self._start_value:  # Single precision took a tie for a gain.
                point = self._point
                fun, metrics, model = gate.adapter.conclude(point)
            best = best._replace(value=fun)
        assert ledger.stop is not None
        doubt = oversight.audit.doubt if oversight else None
        success, cause = judge(gate, best, self._settings.goal, doubt)
        violation = math.inf if problem.constraints else 0.0
        return Result(
            x=problem.space.show(point),
            fun=problem.sign * best.value + 0.0 if best.value < math.inf else math.nan,
            success=success,
            message=" ".join(filter(None, [ledger.stop.message, self._finalists.note, cause])),
            stop=ledger.stop,
            nfev=ledger.nfev,
            njev=ledger.njev,
            nit=ledger.nit,
            spent=ledger.spent,
            budget=ledger.budget,
            failures=ledger.failures,
            # The budget may have cut the last batch that was recalled.
            reused=min(gate.replay.reused, ledger.nfev + ledger.njev) if gate.replay else 0,
            rechecks=gate.replay.rechecks if gate.replay else 0,
            violation=violation
            if evaluation is None
            else evaluation.breaches.max(initial=0).item(),
            feasible=not (best.violation and problem.constraints),
            handling=oversight.constraints.handling
            if oversight and oversight.constraints
            else None,
            seconds=ledger.seconds,
            seed=self._seed,
            stage=best.stage,
            stderr=verdict.stderr if verdict else None,
            metrics=metrics,
            model=model,
            history=tuple(step._replace(fun=problem.sign * step.fun) for step in incumbent.history),
        )


def _choose_start(problem: Problem, adapter: Adapter | None, seed: int) -> Vector:
    space = problem.space
    if problem.x0 is not None:
        return problem.x0
    if adapter is not None:
        return np.array(adapter.start, dtype=np.float64)
    if not space.finite.all():
        name = space.label(np.flatnonzero(space.free)[~space.finite][0])
        raise InputError(f"{name} has no finite bounds, so a start x0 is needed.")
    # From a stream of its own, so that one seed gives every algorithm the same start.
    position = np.random.default_rng([seed, 0]).uniform(space.box.lower, space.box.upper)
    point: Vector = space.points(position[None])[0]
    return point
