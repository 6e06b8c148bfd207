"""`minimize` and `maximize`."""

import contextlib
import inspect
import os
import secrets
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import Any, Literal

import attrs

from thalweg.api import lookup
from thalweg.errors import InputError, ReplayWarning
from thalweg.evaluation.recheck import gather, recheck
from thalweg.evaluation.settings import Settings
from thalweg.journal.file import Journal
from thalweg.journal.replay import (
    Diverged,
    Replay,
    changed,
    check_settings,
    record_source,
    recorded_source,
    stored_values,
)
from thalweg.problems.problem import Problem
from thalweg.result import Progress, Result
from thalweg.search.algorithms import Algorithm, algorithm_spec, check_fit
from thalweg.search.driver import Driver


class ToldProblem(Problem):
    """A problem whose values its caller tells, so that there is no objective to inspect or ask."""

    def fingerprint(self) -> str:
        return "ask/tell"


def minimize(
    f: Callable[..., Any] | Problem | str,
    bounds: Any = None,
    *,
    x0: Any = None,
    algorithm: lookup.AlgorithmLike = "auto",
    budget: int | None = None,
    goal: float | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    vectorized: bool = False,
    gradient: Callable[..., Any] | None = None,
    args: Any = (),
    constraints: Any = (),
    noisy: bool = False,
    workers: int | Executor = 1,
    batch: int | None = None,
    timeout: float | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    journal: str | os.PathLike[str] | None = None,
    trust_journal: bool = False,
    callback: Callable[[Progress], Any] | None = None,
    progress: bool = False,
) -> Result:
    """Find the lowest value of `f`.

    Args:
        f: A function of an array (or of keywords, if `bounds` is a dict), a `Problem`, or a
            problem's spec such as "rastrigin:dim=30".
        bounds: `(low, high)` pairs, a `scipy.optimize.Bounds`, or a dict of names to pairs,
            `Real`, `Integer` or `Choice`. Without finite bounds, `x0` is needed.
        x0: The start, which is evaluated first; the result is no worse.
        algorithm: A spec such as "pso:size=50" or "ga+lm", or an algorithm itself.
        budget: The most evaluations; by default 1,000 × (variables + 1).
        goal: Stop at a value this good.
        seconds: Start no evaluation after this time.
        seed: Repeats a run. An omitted one is drawn, and reported in the result.
        vectorized: `f` takes `(n, D)` and returns `(n,)`.
        gradient: Returns the gradient of `f` at one point.
        args: Further arguments for `f` and `gradient`.
        constraints: Functions with `g(x) <= 0` where x is feasible, or SciPy's constraints.
        noisy: Spend a fifth of the budget on drawing the finalists again, and report a mean.
        workers: Processes that evaluate at once (-1 for all cores), or any executor.
        batch: How many points an algorithm should offer at once; by default, the workers.
        timeout: Seconds after which one evaluation is killed, and fails.
        on_error: "raise" ends the run with the objective's exception; "skip" counts a failure.
        journal: A file that keeps each evaluation. The same call again resumes from it, once two
            calls outside the budget have shown that its values still hold.
        trust_journal: Resume without asking whether the objective has changed.
        callback: Gets the `Progress` after each batch of evaluations; True stops the run.
        progress: Show a bar on a terminal or in a notebook.

    Raises:
        InputError: Before any evaluation, if an argument is wrong. Any exception that ends a
            run, `KeyboardInterrupt` included, carries the best so far as `.result` and the point
            that was being evaluated as `.point`.
    """
    problem = _as_problem(f, bounds, x0, vectorized, gradient, args, constraints, noisy)
    settings = Settings(
        budget=budget,
        goal=goal,
        seconds=seconds,
        seed=seed,
        workers=workers,
        batch=batch,
        timeout=timeout,
        on_error=on_error,
        journal=journal,
        trust_journal=trust_journal,
        callback=callback,
        progress=progress,
    )
    return solve(problem, lookup.algorithm(algorithm), settings)


def maximize(f: Callable[..., Any] | Problem | str, bounds: Any = None, **keywords: Any) -> Result:
    """Find the highest value of `f`. It takes what `minimize` takes; `goal` is a value to reach."""
    facts = {key: keywords.pop(key) for key in _PROBLEM_KEYWORDS if key in keywords}
    return minimize(_as_problem(f, bounds, **facts).amended(maximize=True), **keywords)


vars(maximize)["__signature__"] = inspect.signature(minimize)  # For help() and completion.


def solve(problem: Problem, algorithm: Algorithm, settings: Settings) -> Result:
    """Run an algorithm on a problem, resuming from the journal if there is one."""
    check_fit(algorithm, problem)
    budget = settings.budget or problem.default_budget
    with contextlib.ExitStack() as stack:
        journal, seed = None, settings.seed
        if settings.journal is not None:
            journal = stack.enter_context(contextlib.closing(Journal(settings.journal)))
            seed = (journal.header or {}).get("seed") if seed is None else seed
        seed = secrets.randbelow(2**31) if seed is None else seed
        settings = attrs.evolve(settings, seed=seed, budget=budget)
        report = stack.enter_context(_reporter(problem.name, budget, settings))
        if journal is None:
            return Driver(problem, algorithm, settings, None).run(report)
        rechecks = _resume(journal, problem, algorithm, settings)
        while True:
            replay = Replay(journal, budget, settings.at_once)
            try:
                result = Driver(problem, algorithm, settings, replay).run(report)
                return _with_reuse(result, replay, rechecks)
            except Diverged:
                journal.append({"restart": True})
            except BaseException as error:
                if isinstance(partial := getattr(error, "result", None), Result):
                    vars(error)["result"] = _with_reuse(partial, replay, rechecks)
                raise
            finally:
                replay.close()
            warnings.warn(
                f"The replay of {journal.path} diverged, as it can under another release or BLAS. "
                "Every evaluation is kept, and the search goes on from the best.",
                ReplayWarning,
                stacklevel=3,
            )


def _resume(journal: Journal, problem: Problem, algorithm: Algorithm, settings: Settings) -> int:
    """Make the journal ready for this run or refuse it, and return the calls that this took."""
    identity = {
        "space": problem.space.describe(),
        "algorithm": algorithm_spec(algorithm),
        "seed": settings.seed,
        "x0": problem.x0,
        "maximize": problem.maximize,
        "noisy": problem.noisy,
    }
    source, calls = _source(problem), 0
    journal.forget_outage()
    check_settings(journal, identity, source)
    recorded = recorded_source(journal)
    if not settings.trust_journal:
        if recorded not in (None, source):
            raise changed(journal, "its source, command or data is not the same")
        can_be_asked = not isinstance(problem, ToldProblem)
        if can_be_asked and (evidence := gather(stored_values(journal), problem.maximize)):
            change, calls = recheck(problem, settings, evidence)
            if change:
                raise changed(journal, change)
    if recorded != source:
        record_source(journal, source)
    if count := sum("x" in record for record in journal.records()):
        from thalweg import terminal

        checked = f"checked by {calls:,} more" if calls else "unchecked"
        terminal.note(
            f"Resuming {journal.path}: {count:,} evaluation{'s' * (count > 1)} reused, {checked}."
        )
    return calls


def _with_reuse(result: Result, replay: Replay, rechecks: int) -> Result:
    # The budget may have cut the last batch that was recalled.
    reused = min(replay.reused, result.nfev + result.njev)
    return attrs.evolve(result, reused=reused, rechecks=rechecks)


def _source(problem: Problem) -> str:
    from thalweg.checksum.fingerprint import fingerprint

    if type(problem).fingerprint is not Problem.fingerprint:
        return problem.fingerprint()
    return fingerprint(*problem.definition, strict=False)


_PROBLEM_KEYWORDS = ("x0", "vectorized", "gradient", "args", "constraints", "noisy")


def _as_problem(
    f: Callable[..., Any] | Problem | str,
    bounds: Any,
    x0: Any = None,
    vectorized: bool = False,
    gradient: Callable[..., Any] | None = None,
    args: Any = (),
    constraints: Any = (),
    noisy: bool = False,
) -> Problem:
    if not isinstance(f, Problem | str):
        return Problem(
            f,
            bounds,
            x0=x0,
            vectorized=vectorized,
            gradient=gradient,
            args=args,
            constraints=constraints,
            noisy=noisy,
        )
    problem = lookup.problem(f)
    has_args = not isinstance(args, tuple) or len(args) > 0
    if bounds is not None or gradient or has_args or (vectorized and not problem.vectorized):
        raise InputError(
            f"{problem.name} is a Problem, which has its own bounds, gradient, args and vectorized."
        )
    return problem.amended(x0, constraints, noisy)


@contextlib.contextmanager
def _reporter(
    label: str, budget: int, settings: Settings
) -> Iterator[Callable[[Progress], object] | None]:
    """Yield what to call after each batch: the user's callback, behind a progress bar if asked."""
    if not settings.progress:
        yield settings.callback
        return
    from thalweg import terminal

    with terminal.progress(budget, label) as advance:
        shown = Progress(None, 0, 0, 0, 0, 0, -1)

        def report(now: Progress) -> object:
            nonlocal shown
            if abs(now.seconds - shown.seconds) > 0.1:
                advance(now.spent - shown.spent, f"best {terminal.number(now.fun, 6)}")
                shown = now
            return settings.callback and settings.callback(now)

        yield report
