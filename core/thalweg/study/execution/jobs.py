"""What a worker does: carry out one run, or check that a stored one still holds."""

import copy
import functools
import importlib
import math
import platform
import random
from importlib import metadata
from typing import Any, NamedTuple

import attrs
import numpy as np

from thalweg.errors import describe_error
from thalweg.evaluation.ledger import Ledger
from thalweg.evaluation.recheck import recheck
from thalweg.evaluation.settings import Settings as RunSettings
from thalweg.files import to_json
from thalweg.front import Front
from thalweg.numerics import fronts
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop
from thalweg.search.driver import Driver
from thalweg.search.task import Algorithm
from thalweg.study.execution.evidence import Opening, Stale, read_record, same_trace
from thalweg.study.execution.hangs import Hung, MainThread, Watchdog, Watched
from thalweg.study.outline import Settings
from thalweg.study.plan.trial import Trial
from thalweg.study.store import Row

_LONGEST_MESSAGE = 1000  # An error may quote a whole array, and is stored with every run.
_MOST_MEMBERS = 1000  # Of a front, evenly spread, to store and to be scored by.
_RERUNS = 3  # That must agree with each other, before a difference is not put down to noise.


class Job(NamedTuple):
    """A run to carry out, given how its pair last hung; or to check, given its `evidence`."""

    key: str
    run: int
    earlier_hang: str = ""
    evidence: str | None = None


@attrs.frozen
class JobHandler:
    """The function that workers hold. `is_stored` says that a later launch may reuse the runs."""

    trials: dict[str, Trial]
    settings: Settings
    is_stored: bool
    watched: Watched

    def __call__(self, job: Job) -> Row | Hung | Stale | None:
        """Return a run's row, or for a check why its pair is stale (None if it holds).

        Nothing that a plugin does is raised, so that the other runs go on.
        """
        trial, run = self.trials[job.key], job.run
        # Where the clock matters, as it may for stored runs that are ranked by time later, the
        # first algorithm to need SciPy's solvers must not pay for their import.
        if self.is_stored or self.settings.seconds or self.settings.rank_by in ("time", "seconds"):
            importlib.import_module("scipy.optimize")
        try:
            if job.evidence is not None:
                return self._check(trial, run, job.evidence)
            if not self.is_stored:
                return _encode(self._drive(Driver(*_begin(trial, run), None), job.earlier_hang))
            opening = Opening(*_begin(trial, run))
            row = _encode(result := self._drive(opening, job.earlier_hang))
            standing = opening.gate.incumbent.best.value if row.history else math.inf
            return row._replace(evidence=opening.record(result), standing=standing)
        except Hung as hung:
            return hung
        except BaseException as error:
            # Anywhere but on the user's own thread, it was the plugin that raised Ctrl-C.
            if isinstance(error, KeyboardInterrupt) and isinstance(self.watched, MainThread):
                raise
            return failure(trial, run, describe_error(error), getattr(error, "result", None))

    def _drive(self, driver: Driver, earlier_hang: str = "") -> Any:
        """Carry out a run under a watchdog, and return its result."""
        watchdog = Watchdog(self.settings, driver.ledger, earlier_hang)
        return self.watched(driver.run, watchdog)

    def _check(self, trial: Trial, run: int, record: str) -> Stale | None:
        """Ask the objective for a stored run's witnesses, and the algorithm for its opening."""
        evidence, trace = read_record(record)
        if evidence is not None:
            problem, _, settings = _begin(trial, run)
            watchdog = Watchdog(self.settings, Ledger(0))
            if self.watched(lambda: recheck(problem, settings, evidence), watchdog).change:
                return Stale.PROBLEM
        if trace is None:
            return None
        reruns: list[list[float]] = []
        for _ in range(_RERUNS):
            opening = Opening(*_begin(trial, run), alone=True)
            is_cut = self._drive(opening).stop is Stop.SECONDS
            reruns.append(opening.trace())
            if is_cut or same_trace(reruns[-1], trace) or not same_trace(reruns[-1], reruns[0]):
                return None
        return Stale.ALGORITHM


def failure(trial: Trial, run: int, message: str, partial: object = None) -> Row:
    """Return the row of a run that ended in an error, with any result that it had by then."""
    if isinstance(partial, Result):
        return _encode(attrs.evolve(partial, message=message, stop=Stop.ERROR))
    counts: Any = dict.fromkeys(("nfev", "njev", "nit", "spent", "failures", "seconds"), 0)
    result = Result(
        x=None, fun=math.nan, success=False, message=message, stop=Stop.ERROR, violation=0,
        budget=trial.terms.budget, seed=trial.seed(run), **counts,
    )  # fmt: skip
    return _encode(result)


def one_blas_thread() -> Any:
    """Limit BLAS as in a worker, since the order of a threaded sum changes its last digits."""
    import scipy.linalg  # noqa: F401  Only libraries that are loaded can be limited.
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def _begin(trial: Trial, run: int) -> tuple[Problem, Algorithm, RunSettings]:
    """Return what a `Driver` needs for a run, and seed the global generators for it."""
    seed = trial.seed(run)
    # Code that draws from them then repeats too, whoever runs it.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    settings = RunSettings(**trial.terms._replace(seed=seed)._asdict(), batch=1)
    # A copy, so that an algorithm that assigns to itself cannot affect its next run.
    return trial.problem, copy.copy(trial.algorithm), settings


def _encode(result: Result) -> Row:
    """Turn a result into a row here in the worker, so that its model need not travel.

    A run has failed if it ended in an error, or has no valid and feasible point. The history
    keeps only feasible points, since no other would count as the answer.
    """
    fields, x = result.fields(), result.x
    for name in ("x", "history", "model", "covariance"):
        del fields[name]
    fields["message"] = result.message[:_LONGEST_MESSAGE]
    if isinstance(result, Front):
        kept = fronts.thin(result.fun, _MOST_MEMBERS).tolist()
        fields["fun"], x = result.fun[kept], [x[row] for row in kept]
        del fields["rows"], fields["constraints"], fields["extras"]
    is_valid = np.size(result.fun) > 0 and np.isfinite(result.fun).all() and result.feasible
    fields["failed"] = result.stop is Stop.ERROR or not is_valid
    history = [step[:3] for step in result.history if not step.violation]
    return Row(to_json(fields), _versions(), np.array(history, "<f8").tobytes(), to_json(x))


@functools.cache
def _versions() -> str:
    """Return the versions that decide the last digits of a run, as JSON."""
    libraries = {name: metadata.version(name) for name in ("thalweg", "numpy", "scipy")}
    return to_json({"Python": platform.python_version(), **libraries})
