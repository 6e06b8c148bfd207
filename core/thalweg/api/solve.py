"""A run with what surrounds it: its seed, its progress bar and its journal."""

import contextlib
import secrets
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from thalweg.api.known import read_known
from thalweg.errors import ReplayWarning
from thalweg.evaluation.recheck import recheck
from thalweg.evaluation.settings import Settings
from thalweg.evaluation.stopping import Rule
from thalweg.evaluation.witnesses import choose_witnesses
from thalweg.journal import identity
from thalweg.journal.file import Journal
from thalweg.journal.replay import Diverged, Replay, stored_values
from thalweg.problems.problem import Problem
from thalweg.result import Progress, Result
from thalweg.search.algorithms import algorithm_spec, check_fit
from thalweg.search.driver import Driver
from thalweg.search.task import Algorithm


class ToldProblem(Problem):
    """A problem whose values its caller tells, so that there is no objective to inspect or ask."""

    def fingerprint(self) -> str:
        return "ask/tell"


def solve(
    problem: Problem, algorithm: Algorithm, settings: Settings, between: Rule | None = None
) -> Result:
    """Run an algorithm on a problem, resuming from the journal if there is one."""
    check_fit(algorithm, problem)
    known = read_known(settings.known, problem.space, problem.objectives is None)
    known.require(problem.objectives.names if problem.objectives else ())
    terms = settings.terms(problem.default_budget)
    with contextlib.ExitStack() as stack:
        journal, seed = None, settings.seed
        if settings.journal is not None:
            journal = stack.enter_context(contextlib.closing(Journal(settings.journal)))
            seed = (journal.header or {}).get("seed") if seed is None else seed
        seed = secrets.randbelow(2**31) if seed is None else seed
        callback = stack.enter_context(_reporter(problem.name, terms.budget, settings))
        settings = attrs.evolve(settings, seed=seed, callback=callback)
        if journal is None:
            return Driver(problem, algorithm, settings, None, between, known).run()
        rechecks = _resume(journal, problem, algorithm, settings)
        known = identity.agree(journal, problem, known, settings.asynchronous)
        while True:
            with contextlib.closing(Replay(journal, terms, rechecks)) as replay:
                with contextlib.suppress(Diverged):
                    return Driver(problem, algorithm, settings, replay, between, known).run()
                journal.append({"restart": True})
            warnings.warn(
                f"The replay of {journal.path} diverged, as it can under another release or BLAS. "
                "Every evaluation is kept, and the search goes on from the best.",
                ReplayWarning,
                stacklevel=4,
            )


def _resume(journal: Journal, problem: Problem, algorithm: Algorithm, settings: Settings) -> int:
    """Make the journal ready for this run or refuse it, and return the calls that this took."""
    source, calls = identity.checksum(problem), 0
    journal.forget_outage()
    identity.check_header(journal, problem, algorithm_spec(algorithm), settings.seed, source)
    recorded = identity.recorded_source(journal)
    if not settings.trust_journal:
        if recorded not in (None, source):
            raise identity.changed(journal, "its source, command or data is not the same")
        can_be_asked = not isinstance(problem, ToldProblem)
        stored = stored_values(journal) if can_be_asked else ()
        if witnesses := choose_witnesses(stored, problem.maximize):
            change, calls = recheck(problem, settings, witnesses)
            if change:
                raise identity.changed(journal, change)
    if recorded != source:
        identity.record_source(journal, source)
    if count := sum("x" in record for record in journal.records()):
        from thalweg import terminal

        checked = f"checked by {calls:,} more" if calls else "unchecked"
        terminal.note(
            f"Resuming {journal.path}: {count:,} evaluation{'s' * (count > 1)} reused, {checked}."
        )
    return calls


@contextlib.contextmanager
def _reporter(
    label: str, budget: int, settings: Settings
) -> Iterator[Callable[[Progress], object] | None]:
    """Yield what to call after each batch: the user's callback, behind a progress bar if asked."""
    if not settings.progress:
        yield settings.callback
        return
    from thalweg import terminal

    def describe(fun: Any) -> str:
        return f"front of {len(fun):,}" if np.ndim(fun) else f"best {terminal.number(fun, 6)}"

    with terminal.progress(budget, label) as advance:
        shown = Progress(None, 0, 0, 0, 0, 0, -1)

        def report(now: Progress) -> object:
            nonlocal shown
            if abs(now.seconds - shown.seconds) > 0.1:
                advance(now.spent - shown.spent, describe(now.fun))
                shown = now
            return settings.callback and settings.callback(now)

        yield report
