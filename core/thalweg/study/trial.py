"""One run of a study, as a worker carries it out."""

import copy
import functools
import importlib
import math
import platform
import random
import zlib
from importlib import metadata
from pathlib import PurePath
from typing import Any, NamedTuple

import attrs
import numpy as np

from thalweg.errors import describe_error
from thalweg.evaluation.ledger import Ledger
from thalweg.evaluation.recheck import recheck
from thalweg.evaluation.settings import Settings
from thalweg.files import to_json
from thalweg.plugins.userfiles import FileFunction
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop
from thalweg.search.driver import Driver
from thalweg.search.task import Algorithm
from thalweg.study.evidence import Opening, Stale, read_record, same_trace
from thalweg.study.hosts import Host, Hung, MainThread
from thalweg.study.watchdog import Watchdog

_LONGEST_MESSAGE = 1000
_RERUNS = 3  # That must agree with each other, before a difference is not put down to noise.


class Job(NamedTuple):
    """A run to carry out, given how its pair last hung; or to check, given its `evidence`."""

    key: str
    run: int
    earlier_hang: str = ""
    evidence: str | None = None


class Row(NamedTuple):
    """A finished run, encoded where it ran: JSON texts, and the history as float64 triples."""

    result: str
    versions: str
    history: bytes
    x: str
    evidence: str | None = None
    standing: float = math.inf
    """Lower for a better run. A pair keeps the evidence of its best."""


class Terms(NamedTuple):
    """What all runs on a problem share. `goal` is a value of the objective; `seed` the study's."""

    budget: int
    goal: float | None
    seconds: float | None
    seed: int


@attrs.frozen
class Trial:
    """An algorithm on a problem.

    `stand_in` travels to workers in place of a problem that cannot, and loads it from its file.
    `is_timed` says that the clock may decide the outcome, and `is_stored` that a later launch
    may reuse it.
    """

    problem: Problem
    algorithm: Algorithm
    terms: Terms
    is_timed: bool
    is_stored: bool
    stand_in: FileFunction | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        problem = self.stand_in or self.problem
        return Trial, (problem, self.algorithm, self.terms, self.is_timed, self.is_stored)

    def seed(self, run: int) -> int:
        """Return a run's seed, which is the same for every algorithm.

        The problem's bare name is mixed in: different problems are then independent evidence,
        while variants of one, such as two network sizes, share their splits.
        """
        family = PurePath(self.problem.name.partition(":")[0]).name
        entropy = [zlib.crc32(ascii(family).encode()), run, self.terms.seed]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)

    def begin(self, run: int) -> tuple[Problem, Algorithm, Settings]:
        """Return what a `Driver` needs for a run, and seed the global generators for it."""
        seed = self.seed(run)
        # Code that draws from them then repeats too, whoever runs it.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        settings = Settings(**self.terms._replace(seed=seed)._asdict(), batch=1)
        # A copy, so that an algorithm that assigns to itself cannot affect its next run.
        return self.problem, copy.copy(self.algorithm), settings

    def failure(self, run: int, message: str) -> Row:
        """Return the row of a run that left no result."""
        counts: Any = dict.fromkeys(("nfev", "njev", "nit", "spent", "failures", "seconds"), 0)
        result = Result(
            x=None, fun=math.nan, success=False, message=message, stop=Stop.ERROR, violation=0,
            budget=self.terms.budget, seed=self.seed(run), **counts,
        )  # fmt: skip
        return _encode(result)


@attrs.frozen
class Trials:
    """The function that workers hold."""

    trials: dict[str, Trial]
    host: Host

    def __call__(self, job: Job) -> Row | Hung | Stale | None:
        trial, run = self.trials[job.key], job.run
        if trial.is_timed:
            # Or the first algorithm to need SciPy's solvers would pay for their import.
            importlib.import_module("scipy.optimize")
        try:
            if job.evidence is not None:
                return self._check(trial, run, job.evidence)
            driver = (
                Opening(*trial.begin(run)) if trial.is_stored else Driver(*trial.begin(run), None)
            )
            row = _encode(result := self._drive(driver, job.earlier_hang))
            if not isinstance(driver, Opening):
                return row
            standing = driver.gate.incumbent.best.value if row.history else math.inf
            return row._replace(evidence=driver.record(result), standing=standing)
        except Hung as hung:
            return hung
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and isinstance(self.host, MainThread):
                raise
            if isinstance(partial := getattr(error, "result", None), Result):
                return _encode(
                    attrs.evolve(partial, message=describe_error(error), stop=Stop.ERROR)
                )
            return trial.failure(run, describe_error(error))

    def _drive(self, driver: Driver, earlier_hang: str = "") -> Result:
        watchdog = Watchdog(driver.ledger, self.host.limits, earlier_hang)
        return self.host.run(driver.run, watchdog)

    def _check(self, trial: Trial, run: int, record: str) -> Stale | None:
        """Ask the objective for a stored run's witnesses, and the algorithm for its opening."""
        evidence, trace = read_record(record)
        if evidence is not None:
            problem, _, settings = trial.begin(run)
            watchdog = Watchdog(Ledger(0), self.host.limits, "")
            if self.host.run(lambda: recheck(problem, settings, evidence), watchdog).change:
                return Stale.PROBLEM
        if trace is None:
            return None
        reruns: list[list[float]] = []
        for _ in range(_RERUNS):
            opening = Opening(*trial.begin(run), alone=True)
            is_cut = self._drive(opening).stop is Stop.SECONDS
            reruns.append(opening.trace())
            if is_cut or same_trace(reruns[-1], trace) or not same_trace(reruns[-1], reruns[0]):
                return None
        return Stale.ALGORITHM


def _encode(result: Result) -> Row:
    fields = attrs.asdict(result, recurse=False)
    for name in ("x", "history", "model", "covariance"):
        del fields[name]
    fields["message"] = result.message[:_LONGEST_MESSAGE]
    is_valid = math.isfinite(result.fun) and result.feasible
    fields["failed"] = result.stop is Stop.ERROR or not is_valid
    history = [step[:3] for step in result.history if not step.violation]
    return Row(to_json(fields), _versions(), np.array(history, "<f8").tobytes(), to_json(result.x))


@functools.cache
def _versions() -> str:
    libraries = {name: metadata.version(name) for name in ("thalweg", "numpy", "scipy")}
    return to_json({"Python": platform.python_version(), **libraries})
