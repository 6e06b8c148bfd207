"""Ask and tell: the same run as `minimize`, with the caller as the workers."""

import contextlib
import math
import threading
import weakref
from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np

from thalweg.api import lookup
from thalweg.api.solve import ToldProblem, solve
from thalweg.arrays import Vector
from thalweg.errors import InputError
from thalweg.evaluation.exchange import Closed, Exchange
from thalweg.evaluation.settings import Settings
from thalweg.journal.identity import is_asynchronous
from thalweg.parallel.pool import Failed
from thalweg.problems.calls import Job
from thalweg.problems.evaluations import Evaluations
from thalweg.problems.outcome import Outcome
from thalweg.result import Result

_NOT_FOR_CALLERS = (
    "vectorized",
    "gradient",
    "args",
    "workers",
    "timeout",
    "on_error",
    "early_stop",
)
_PRINTED = 1e-12  # A point that went through text may come back this much changed.


class Optimizer:
    """Hands out points, and takes their values.

        with thalweg.Optimizer(bounds, budget=200) as optimizer:
            while not optimizer.done:
                points = optimizer.ask(4)
                optimizer.tell([measure(x) for x in points], points)
        optimizer.result

    It takes the keywords of `minimize`, other than those about calling a function, and
    `maximize=True`. With a `journal`, a new one takes up where the last was left. With
    `objectives` (their number or names) or a list for `maximize`, it is told what the function of
    `pareto` would return, and its result is a `Front`.

    The run is `asynchronous`, unless that is given, if it has no budget or if `ask(n)` comes before
    the first `tell`. Otherwise it is the very run that `minimize` would make, batch by batch.
    """

    def __init__(
        self,
        bounds: Any = None,
        *,
        x0: Any = None,
        constraints: Any = (),
        noisy: bool = False,
        maximize: Any = False,
        objectives: Any = None,
        algorithm: lookup.AlgorithmLike = "auto",
        asynchronous: bool | None = None,
        **keywords: Any,
    ) -> None:
        if refused := [key for key in _NOT_FOR_CALLERS if key in keywords]:
            raise InputError(f"Optimizer takes no {refused[0]}, since you do the evaluating.")
        facts = {"x0": x0, "constraints": constraints, "noisy": noisy, "maximize": maximize}
        is_several = objectives is None and not isinstance(maximize, int | np.bool_ | None)
        facts["objectives"] = True if is_several else objectives
        self._problem = ToldProblem(float, bounds, name="ask/tell", **facts)
        self._algorithm, settings = lookup.algorithm(algorithm), Settings(**keywords)
        if asynchronous is None and settings.journal is not None:
            asynchronous = is_asynchronous(settings.journal)
        self._is_decided = asynchronous is not None
        asynchronous = settings.budget is None if asynchronous is None else asynchronous
        self._handed: list[Job] = []
        self._example: list[Evaluations] = []
        self._begin(attrs.evolve(settings, asynchronous=asynchronous))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def done(self) -> bool:
        """Whether the run is over, with no point left to ask for or to tell."""
        self._wait()
        return self._is_over

    @property
    def result(self) -> Result:
        """The result, once the run is `done` or closed."""
        if not self.done or self._result is None:
            raise InputError("The run is not done. Call close() to end it with the best so far.")
        return self._result

    def ask(self, n: int | None = None) -> Any:
        """Return points to evaluate: an `(n, D)` array, or a list of dicts if they have names.

        With `n`, they are up to so many new ones, also while others are pending. There are fewer
        once the budget is handed out, or if the algorithm needs results first. Without `n`, they
        are those that have been handed out and not told, or else the next batch.
        """
        if n is None and self.done:
            raise InputError("The run is done, so there is nothing to ask for. See .result.")
        if n is not None and (not isinstance(n, int | np.integer) or n < 0):
            raise InputError(f"ask takes a number of points, not {n!r:.60}.")
        if n is not None and not (self._is_decided or self._settings.asynchronous or self.done):
            self._begin_again()
        wanted = (0 if self._exchange.jobs else self._settings.batch or 1) if n is None else n
        if not self.done and self._settings.asynchronous and wanted > len(self._fresh()):
            self._exchange.wanted = len(self._handed) + wanted
            self._send([])
        # The first batch is the start alone.
        batch = 0 if self._handed else None if self._is_decided else 1
        new = self._fresh()[: batch if n is None else n]
        self._handed += new
        space, jobs = self._problem.space, self._handed if n is None else new
        shown = [space.show(job.points[0]) for job in jobs]
        return shown if space.names else np.reshape(shown, (len(jobs), len(space.low)))

    def tell(self, values: Any, points: Any = None) -> None:
        """Give the value or `Outcome` of some points, in any order; NaN or None marks a failure.

        Without `points`, they are all that are handed out, in the order of asking. A point that was
        never asked for is taken as known: it is learned from, and costs none of the budget.
        """
        if self.done:
            raise InputError("The run is done, so there is nothing to tell. See .result.")
        outputs = self._outputs(values, points)
        if points is None and not self._handed:
            self.ask()
        jobs = list(self._handed) if points is None else self._jobs_for(points, len(outputs))
        if len(outputs) != len(jobs):
            raise InputError(
                f"tell needs {len(jobs)} values, one for each point, not {len(outputs)}."
            )
        told = [(job, self._evaluation(job, out)) for job, out in zip(jobs, outputs, strict=True)]
        # Joining refuses constraints that differ from the earlier ones, before any is taken.
        joined = Evaluations.join([*self._example, *(found for _, found in told)])
        self._example = [joined[row] for row in np.flatnonzero(~joined.failed)[:1].tolist()]
        self._is_decided, done = True, set(map(id, jobs))
        self._handed = [job for job in self._handed if id(job) not in done]
        for job, found in told:
            if job.row < 0 and self._exchange.learn is not None:
                self._exchange.learn(_as_known(job.points[0], found))
        asked: list[tuple[Job, Evaluations | Failed]] = [t for t in told if t[0].row >= 0]
        # Nothing takes their place before it is asked for, when more may be known.
        self._exchange.wanted = len(self._exchange.jobs) - len(asked)
        self._send(asked)

    def close(self) -> None:
        """End the run now; `result` then holds the best so far."""
        if not self.done:
            with contextlib.suppress(Closed):
                self._send(None)

    def _begin(self, settings: Settings) -> None:
        self._exchange = exchange = Exchange()
        self._settings = settings = attrs.evolve(settings, workers=exchange)
        self._result: Result | None = None
        self._is_due, self._is_over = True, False
        # A daemon that holds no reference to this object: an abandoned loop neither keeps the
        # process alive nor, once collected, its thread.
        arguments = exchange, self._problem, self._algorithm, settings
        (thread := threading.Thread(target=_serve, args=arguments, daemon=True)).start()
        weakref.finalize(self, _abandon, exchange, thread).atexit = False
        self._wait()

    def _begin_again(self) -> None:
        """Make the run asynchronous. Nothing has been told, and the same seed gives its start."""
        handed = len(self._handed)
        self.close()
        self._begin(attrs.evolve(self._settings, asynchronous=True, seed=self.result.seed))
        self._handed = self._exchange.jobs[:handed]

    def _outputs(self, values: Any, points: Any) -> list[Any]:
        """Return what was told as an entry for each point."""
        if isinstance(values, Outcome | Mapping) or not np.iterable(values):
            return [values]
        outputs = [*values]
        # Bare numbers are the objectives of one point, unless they all mark failures.
        is_bare = all(each is None or np.isscalar(each) for each in outputs)
        if self._problem.objectives is None or not is_bare:
            return outputs
        is_alone = len(self._handed) <= 1 if points is None else _is_one_point(points)
        return [values] if is_alone or np.isfinite(np.array(outputs, float)).any() else outputs

    def _fresh(self) -> list[Job]:
        handed = set(map(id, self._handed))
        return [job for job in self._exchange.jobs if id(job) not in handed]

    def _jobs_for(self, points: Any, count: int) -> list[Job]:
        """Return the pending job of each point, or else a job with no row."""
        space, waiting = self._problem.space, [*self._handed, *self._fresh()]
        is_one = isinstance(points, Mapping) or (count == 1 and _is_one_point(points))
        jobs = []
        for given in [points] if is_one else points:
            try:
                point = space.read(given, inside=False)
            except InputError as error:
                raise InputError(str(error).replace("x0", "A point", 1)) from None
            if not np.isfinite(space.position(point)).all():
                raise InputError(
                    f"The point {given!r:.100} has a log variable that is not positive."
                )
            gaps = np.abs(np.reshape([job.points for job in waiting], (-1, point.size)) - point)
            near = np.flatnonzero((gaps <= _PRINTED * np.abs(point)).all(axis=1))
            nearest = near[gaps[near].sum(axis=1).argmin()] if near.size else None
            jobs.append(Job("value", point[None], -1) if nearest is None else waiting.pop(nearest))
        return jobs

    def _evaluation(self, job: Job, output: object) -> Evaluations:
        if self._problem.objectives is not None:
            if output is None or (
                isinstance(output, list | tuple) and any(v is None for v in output)
            ):
                output = math.nan
        elif not isinstance(output, Outcome):
            try:
                output = np.array(output, dtype=np.float64).item()
            except (TypeError, ValueError):
                raise InputError(
                    f"tell takes numbers, not {output!r:.60}."
                    + " For several objectives, say Optimizer(objectives=2)."
                    * isinstance(output, list | tuple | np.ndarray | Mapping)
                ) from None
        return attrs.evolve(self._problem.calls, f=lambda *_, **__: output).evaluate(job)

    def _send(self, told: list[tuple[Job, Evaluations | Failed]] | None) -> None:
        self._is_due = True
        self._exchange.to_run.put(told)
        self._wait()

    def _wait(self) -> None:
        """Wait for the run's turn to end. After Ctrl-C that is still due."""
        if self._is_due:
            message = self._exchange.to_caller.get()
            self._is_due, self._is_over = False, message is not None
            self._result = (
                getattr(message, "result", None) if isinstance(message, BaseException) else message
            )
            if self._is_over:
                self._handed = []
            if isinstance(message, BaseException):
                raise message


def _is_one_point(points: Any) -> bool:
    return isinstance(points, Mapping) or not np.iterable(next(iter(points), ()))


def _as_known(point: Vector, found: Evaluations) -> dict[str, Any]:
    value = found.values.item()
    columns = dict(zip(found.layout.labels, found.constraints[0].tolist(), strict=True))
    if names := found.layout.objectives:
        columns |= dict(zip(names, found.objectives[0].tolist(), strict=True))
    f = value if math.isfinite(value) else None
    return {"known": point.tolist(), "f": f, "status": "told", "columns": columns}


def _serve(exchange: Exchange, *run: Any) -> None:
    try:
        exchange.to_caller.put(solve(*run))
    except BaseException as error:
        exchange.to_caller.put(error)


def _abandon(exchange: Exchange, thread: threading.Thread) -> None:
    """End the run, and give it a moment to let go of its journal."""
    exchange.to_run.put(None)
    if thread is not threading.current_thread():  # Garbage is collected on any thread.
        thread.join(1)
