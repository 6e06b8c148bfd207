"""One run from its first evaluation to its result."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from thalweg.arrays import Vector
from thalweg.errors import AlgorithmError, InputError
from thalweg.evaluation.evaluator import Evaluator
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.ledger import Best, Halt, Ledger
from thalweg.evaluation.settings import Settings
from thalweg.journal.replay import Diverged, Replay
from thalweg.problems.problem import Problem
from thalweg.result import Progress, Result, Stop
from thalweg.search import finalists
from thalweg.search.algorithms import Algorithm, algorithm_name
from thalweg.search.success import judge
from thalweg.search.task import Task

MESSAGES = {
    Stop.BUDGET: "The budget is spent.",
    Stop.GOAL: "The goal is reached.",
    Stop.SECONDS: "The time is up.",
    Stop.ITERATIONS: "The limit on iterations is reached.",
    Stop.CONVERGED: "The search converged.",
    Stop.EXHAUSTED: "Every point of the space has been evaluated.",
    Stop.DIVERGED: "The search diverged: it asked for a point that is not finite.",
    Stop.STALLED: "The search stalled: it went on without evaluating anything new.",
    Stop.CALLBACK: "The callback stopped the run.",
    Stop.INTERRUPTED: "The run was interrupted.",
    Stop.ERROR: "An error ended the run.",
}
# Ends that an algorithm's own requests lead to, and that a faithful replay cannot meet early.
_NATURAL = (Stop.BUDGET, Stop.CONVERGED, Stop.DIVERGED, Stop.STALLED)


class Driver:
    """Carries out one run. `settings` has its seed and budget filled in."""

    def __init__(
        self, problem: Problem, algorithm: Algorithm, settings: Settings, replay: Replay | None
    ) -> None:
        assert settings.seed is not None
        assert settings.budget is not None
        self._problem, self._algorithm, self._settings = problem, algorithm, settings
        self._seed, self._replay = settings.seed, replay
        self._sign = -1 if problem.maximize else 1
        self._adapter = problem.adapter(settings.seed)
        self._point = self._choose_start()
        self._start = problem.space.position(self._point)
        self.ledger = Ledger(settings.budget, self._start, self._point)
        self._evaluator = Evaluator(problem, self._adapter, settings)
        self._gate = Gate(problem, self._adapter, self._evaluator, self.ledger, replay)
        self._finalists = finalists.Finalists(self._gate, self._start) if problem.noisy else None
        self._verdict: finalists.Verdict | None = None
        self._start_value = math.inf
        self._task: Task | None = None
        # A lucky draw would pass for the goal, so a noisy run is judged by its final mean alone.
        if self._finalists is not None:
            self._gate.watchers.append(self._finalists.watch)
        elif settings.goal is not None:
            self._gate.goal = self._sign * settings.goal

    def run(self, report: Callable[[Progress], object] | None) -> Result:
        """Return the result, or raise what ended the run with the partial result attached."""
        ledger = self.ledger
        if report is not None:
            self._gate.after_batch = lambda: self._report(report)
        try:
            with contextlib.closing(self._evaluator), contextlib.suppress(Halt):
                self._solve()
        except AlgorithmError as error:
            ledger.error = AlgorithmError(
                f"The algorithm {algorithm_name(self._algorithm)} {error}."
            )
            ledger.error.with_traceback(error.__traceback__)
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            ledger.error = ledger.error or error
        # A cycle would keep the adapter's copies of the data until the next garbage collection.
        self._gate.after_batch = None
        if ledger.error is None:
            if self._replay and self._replay.is_pending and ledger.stop in _NATURAL:
                raise Diverged
            return self._result()
        is_interrupt = isinstance(ledger.error, KeyboardInterrupt)
        ledger.stop = Stop.INTERRUPTED if is_interrupt else Stop.ERROR
        culprit = self._gate.culprit
        point = None if culprit is None else self._problem.space.show(culprit)
        vars(ledger.error).update(result=self._result(), point=point)
        if point is not None and not is_interrupt:
            ledger.error.add_note(f"At x = {point}. The best so far is in this error's .result.")
        raise ledger.error

    def _choose_start(self) -> Vector:
        problem, space = self._problem, self._problem.space
        if problem.x0 is not None:
            return problem.x0
        if self._adapter is not None:
            return np.array(self._adapter.start, dtype=np.float64)
        if not space.finite.all():
            name = space.label(np.flatnonzero(space.free)[~space.finite][0])
            raise InputError(f"{name} has no finite bounds, so a start x0 is needed.")
        # From a stream of its own, so that one seed gives every algorithm the same start.
        position = np.random.default_rng([self._seed, 0]).uniform(space.box.lower, space.box.upper)
        point: Vector = space.points(position[None])[0]
        return point

    def _solve(self) -> None:
        gate, ledger, replay = self._gate, self.ledger, self._replay
        share = 1 - finalists.SHARE if self._finalists else 1
        ledger.deadline = ledger.began + share * (self._settings.seconds or math.inf)
        start = self._start
        if replay is not None:
            for evaluation in replay.backlog():
                gate.absorb(*evaluation)
            ledger.budget = max(replay.budget, math.ceil(ledger.spent))
        rng = np.random.default_rng([self._seed, 1, replay.restarts if replay else 0])
        batch = self._settings.at_once
        if ledger.best_row is None:
            row = gate.spend(start[None], self._point[None], single=True)[0]
            self._start_value = float(row[0])
        else:
            start, row = ledger.best.x, ledger.best_row
        if not len(start) and self._finalists is None:
            raise ledger.end_run(Stop.EXHAUSTED)
        # How many residuals and constraints there are shows only once an evaluation succeeds.
        scout = None
        while not gate.knows_layout:
            scout = scout or Task(gate, start, rng, batch)
            start = scout.sample(1)[0]
            row = gate.evaluate(start[None], single=True)[0]
        task = self._task = Task(gate, start, rng, batch)
        while True:
            budget = ledger.budget
            gate.make_free(start, row)
            with contextlib.suppress(Halt):
                self._search(task, start)
            # A search that planned for a journal's earlier budget ends with it, and starts again.
            has_grown = ledger.budget > budget and ledger.spent >= 0.9 * budget and ledger.room >= 1
            if not has_grown or ledger.stop not in (None, Stop.BUDGET):
                break
            ledger.stop = None
            if ledger.best_row is not None:
                start, row = ledger.best.x, ledger.best_row
        ledger.end_run(Stop.CONVERGED if ledger.room >= 1 else Stop.BUDGET)

    def _search(self, task: Task, start: Vector) -> None:
        ledger = self.ledger
        if self._finalists is None:
            self._iterate(task, start)
            return
        draws = finalists.reserve(task.remaining)
        with contextlib.suppress(Halt), task.limit(task.remaining - draws):
            if task.dimension:
                self._iterate(task, start)
        if ledger.stop in (Stop.ERROR, Stop.CALLBACK):
            ledger.check()
        if (stop := ledger.stop) is Stop.SECONDS:
            draws = min(draws, finalists.reserve(int(ledger.spent)))
        ledger.stop, ledger.deadline = None, math.inf
        self._verdict = self._finalists.decide(min(draws, task.remaining))
        ledger.stop = ledger.stop or stop
        ledger.check()

    def _iterate(self, task: Task, start: Vector) -> None:
        ledger, settings = self.ledger, self._settings
        if settings.iterations == 0:
            ledger.end_run(Stop.ITERATIONS)
        ledger.check()
        search = task.drive(self._algorithm, start)
        with _concluding(task, ledger), contextlib.closing(search):
            for _ in search:
                ledger.nit += 1
                if settings.after_iteration is not None:
                    self._report(settings.after_iteration)
                if ledger.nit == settings.iterations:
                    raise ledger.end_run(Stop.ITERATIONS)
        ledger.check()

    def _report(self, report: Callable[[Progress], object]) -> None:
        ledger = self.ledger
        best = ledger.best
        x = self._problem.space.show(ledger.best_point)
        fun = self._sign * best.value if best.value < math.inf else math.nan
        progress = Progress(
            x, fun, best.violation, ledger.spent, ledger.nfev, ledger.nit, ledger.seconds
        )
        try:
            answer = report(progress)
        except StopIteration:
            answer = True
        except Exception as error:
            ledger.error = error
            raise ledger.end_run(Stop.ERROR) from None
        if isinstance(answer, bool | np.bool_) and answer:
            ledger.end_run(Stop.CALLBACK)

    def _result(self) -> Result:
        ledger, space, verdict = self.ledger, self._problem.space, self._verdict
        best, point, row = ledger.best, ledger.best_point, ledger.best_row
        if verdict is not None:
            violation = (
                self._gate.breach(verdict.row) if self._gate.violations(verdict.row) else 0.0
            )
            best = Best(verdict.x, float(verdict.row[0]), violation, best.stage)
            point, row = space.points(verdict.x[None])[0], verdict.row
        metrics: Mapping[str, Any] = {}
        model = None
        if self._adapter is not None and best.value < math.inf:
            fun, metrics, model = self._adapter.conclude(point)
            if fun > self._start_value:  # Single precision took a tie for a gain.
                point = self._point
                fun, metrics, model = self._adapter.conclude(point)
            best = best._replace(value=fun)
        assert ledger.stop is not None
        success, message = self._judge(best, ledger.stop)
        is_valid = best.value < math.inf
        return Result(
            x=space.show(point),
            fun=self._sign * best.value + 0.0 if is_valid else math.nan,
            success=success,
            message=message,
            stop=ledger.stop,
            nfev=ledger.nfev,
            njev=ledger.njev,
            nit=ledger.nit,
            spent=ledger.spent,
            budget=ledger.budget,
            failures=ledger.failures,
            violation=self._violation(row),
            feasible=not (best.violation and self._problem.constraints),
            handling=self._task.handling if self._task else None,
            seconds=ledger.seconds,
            seed=self._seed,
            stage=best.stage,
            stderr=verdict.stderr if verdict else None,
            metrics=metrics,
            model=model,
            history=tuple(step._replace(fun=self._sign * step.fun) for step in ledger.history),
        )

    def _violation(self, row: Vector | None) -> float:
        if row is None:
            return math.inf if self._problem.constraints else 0.0
        return self._gate.breach(row)

    def _judge(self, best: Best, stop: Stop) -> tuple[bool, str]:
        doubt = self._task.audit.doubt if self._task else None
        success, cause = judge(self._gate, best, self._settings.goal, doubt)
        noise = ""
        if self._verdict is not None:
            noise = f"The value is the mean of {self._verdict.draws:,} fresh draws."
        elif self._finalists is not None and best.value < math.inf:
            noise = "The value is one noisy draw, and so is likely too good."
        return success, " ".join(filter(None, [MESSAGES[stop], noise, cause]))


@contextlib.contextmanager
def _concluding(task: Task, ledger: Ledger) -> Iterator[None]:
    """Conclude a search that ends of itself. The reason for its end stays."""
    with contextlib.suppress(Halt):
        yield
    if (stop := ledger.stop) in (None, Stop.EXHAUSTED, Stop.STALLED, Stop.DIVERGED):
        ledger.stop = None
        with contextlib.suppress(Halt):
            task.conclude()
        if ledger.stop in (None, Stop.BUDGET, Stop.EXHAUSTED):
            ledger.stop = stop
