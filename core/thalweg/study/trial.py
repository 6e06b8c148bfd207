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
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from thalweg.errors import describe_error
from thalweg.evaluation.settings import Settings
from thalweg.files import to_json
from thalweg.plugins.userfiles import FileFunction
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop
from thalweg.search.algorithms import Algorithm
from thalweg.search.driver import Driver
from thalweg.study.hosts import Host, Hung, MainThread
from thalweg.study.watchdog import Watchdog

Job: TypeAlias = tuple[str, int, str]
"""A pair's key, a run's number and any earlier hang: plain data, for any scheduler."""

_LONGEST_MESSAGE = 1000


class Row(NamedTuple):
    """A finished run, encoded where it ran: JSON texts, and the history as float64 triples."""

    result: str
    versions: str
    history: bytes
    x: str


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
    `is_timed` says that the clock may decide the outcome.
    """

    problem: Problem
    algorithm: Algorithm
    terms: Terms
    is_timed: bool
    stand_in: FileFunction | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Trial, (self.stand_in or self.problem, self.algorithm, self.terms, self.is_timed)

    def seed(self, run: int) -> int:
        """Return a run's seed, which is the same for every algorithm.

        The problem's bare name is mixed in: different problems are then independent evidence,
        while variants of one, such as two network sizes, share their splits.
        """
        family = PurePath(self.problem.name.partition(":")[0]).name
        entropy = [zlib.crc32(ascii(family).encode()), run, self.terms.seed]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)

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

    def __call__(self, job: Job) -> Row | Hung:
        key, run, earlier_hang = job
        trial = self.trials[key]
        seed = trial.seed(run)
        # Code that draws from the global generators then repeats too, whoever runs it.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if trial.is_timed:
            # Or the first algorithm to need SciPy's solvers would pay for their import.
            importlib.import_module("scipy.optimize")
        settings = Settings(**trial.terms._replace(seed=seed)._asdict(), batch=1)
        try:
            # A copy, so that an algorithm that assigns to itself cannot affect its next run.
            driver = Driver(trial.problem, copy.copy(trial.algorithm), settings, None)
            watchdog = Watchdog(driver.ledger, self.host.limits, earlier_hang)
            return _encode(self.host.run(lambda: driver.run(None), watchdog))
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
