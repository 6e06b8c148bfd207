"""`compare`: from a request to a finished study."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, TypeAlias, TypeVar

from thalweg import terminal
from thalweg.api.lookup import AlgorithmLike
from thalweg.problems.problem import Problem
from thalweg.study.execution.runner import Runner
from thalweg.study.execution.workers import Workers
from thalweg.study.plan.planning import Plan, make_plan
from thalweg.study.plan.request import Request, read_request
from thalweg.study.report.wording import counted
from thalweg.study.store import Store
from thalweg.study.study import Study

T = TypeVar("T")
Several: TypeAlias = T | Iterable[T] | Mapping[str, T]


def compare(
    problems: Several[str | os.PathLike[str] | Problem | tuple[Any, Any]],
    algorithms: Several[AlgorithmLike] | None = None,
    *,
    runs: int | None = None,
    budget: int | None = None,
    goal: float | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    rank_by: str | None = None,
    control: AlgorithmLike | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
    scheduler: Any = None,
    timeout: float | None = None,
    patience: float | None = None,
    progress: bool = True,
) -> Study:
    """Run each algorithm on each problem many times, and return the study.

    Args:
        problems: Specs, `Problem`s or `(f, bounds)` pairs; a dict gives them labels. Or the path
            of a study file, whose settings the other arguments override. A suite's name is all its
            problems, and in any spec `1..24` or `20|50` makes an entry for each value.
        algorithms: Specs, classes or instances; a dict gives them labels. By default each
            problem's `line_up`.
        runs: The runs of each pair; 10 by default, at most a million, and ten million in all. Run k
            has the same seed for every algorithm.
        budget: The evaluations of each run; by default, the problem's own.
        goal: Stop a run at this value, or this distance from the optimum where that is known.
        seconds: Stop a run after this time, and keep its best.
        seed: The seed of the study; 0 by default.
        rank_by: "loss", "test_loss", "training_loss", "evaluations", "iterations", "time" or one of
            the problem's metrics. By default the test loss where there is one, else the loss.
        control: The label or spec of one of the algorithms. It is tested against each other one,
            and Holm's correction counts those tests alone. By default every two are tested.
        out: A folder that keeps each run as it ends. The same call then resumes.
        workers: A number of processes, or any executor; by default one process for each core.
            With 1, the runs are made in this process, where a debugger works and nothing is
            pickled.
        scheduler: The address of a Dask scheduler, or a `Client`, to use in place of `workers`.
        timeout: Seconds after which a run is ended, and fails.
        patience: Seconds that an algorithm may go without evaluating before its run fails as
            hung; 30 by default. Time in the objective does not count.
        progress: Show a bar on a terminal or in a notebook.

    Raises:
        InputError: Before any run, if an argument is wrong. A run that fails raises nothing: it
            is ranked last, with its error. `KeyboardInterrupt` carries the runs so far as `.study`.
    """
    settings = {"runs": runs, "budget": budget, "goal": goal, "seconds": seconds, "seed": seed}
    limits = {"rank_by": rank_by, "timeout": timeout, "patience": patience}
    request = read_request(problems, algorithms, settings | limits, out, workers, control)
    return run_study(request, Workers(request.workers, scheduler, isolate=False), progress=progress)


def run_study(
    request: Request, workers: Workers, *, progress: bool = True, notes: bool = False
) -> Study:
    """Carry out what the store lacks of a request. `notes` tells of it on stderr."""
    plan, interrupt = make_plan(request), None
    with Store.writing(request.out, plan.outline) as store:
        runner, total, reused = Runner(plan, store), plan.outline.total_runs, 0
        try:
            with workers.start(plan) as dispatch:
                runner.check(dispatch)
                reused = total - runner.missing
                if notes or reused:
                    _announce(plan, store, runner.missing, workers)
                no_bar = contextlib.nullcontext(lambda: None)
                with terminal.progress(runner.missing, "Runs") if progress else no_bar as advance:
                    runner.run(dispatch, advance)
        except KeyboardInterrupt as error:
            interrupt = error
        # Its own outline, since another comparison in the same folder may have replaced it.
        study = Study(store.snapshot(), plan.outline, reused=reused)
    if interrupt is None:
        return study
    if notes:
        keep = "The same command resumes." if request.out else "With --out DIR they would be kept."
        terminal.note(f"Stopped after {study.stored:,} of {total:,} runs. {keep}")
    vars(interrupt)["study"] = study
    raise interrupt


def _announce(plan: Plan, store: Store, missing: int, workers: Workers) -> None:
    """Say what is set aside, what is reused, and what is about to run."""
    outline, note = plan.outline, terminal.note
    if outdated := sum(store.superseded(pair) for pair in outline.pairs if pair.key):
        note(
            f"Set aside {counted(outdated, 'stored run')} with other settings, data or source code."
        )
    if stored := outline.total_runs - missing:
        note(f"{stored:,} of {counted(outline.total_runs, 'run')} found, checked and reused.")
    if missing:
        budgets = [facts.budget for facts in outline.problems]
        budget = " to ".join(f"{end:,}" for end in sorted({min(budgets), max(budgets)}))
        note(f"{counted(missing, 'run')} with a budget of {budget} evaluations, {workers}.")
