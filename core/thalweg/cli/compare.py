"""`thalweg compare`: run algorithms on problems, and say which is best."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from thalweg.errors import ThalwegError
from thalweg.files import check_output
from thalweg.terminal import ForceFlag, JsonFlag, note, print_json


def _flag(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


RankByFlag = Annotated[
    str | None,
    _flag(
        "MEASURE",
        "loss, evaluations, iterations, time, or one of the problem's metrics. "
        "Default: the test loss where there is one, else the loss.",
    ),
]
ControlFlag = Annotated[
    str | None,
    _flag("SPEC", "Test this one of the algorithms against each other. Default: every two."),
]


def _make_room(folder: Path, force: bool) -> None:
    from thalweg.study.store import FILE_NAME

    if folder.is_file():
        check_output(folder, "(?!)", force=force)  # No file is of a folder's kind.
        folder.unlink()
    elif folder.is_dir() and check_output(folder / FILE_NAME, "SQLite format 3", force=force):
        (folder / FILE_NAME).unlink()


def command(
    problems: Annotated[
        list[str],
        typer.Argument(metavar="PROBLEM", help="Problem specs or suites, or one STUDY.toml."),
    ],
    algorithm: Annotated[
        list[str] | None,
        _flag(
            "SPEC", "An algorithm; repeat it. Default: the problem's line-up.", "--algorithm", "-a"
        ),
    ] = None,
    runs: Annotated[str | None, _flag("N", "Runs of each pair. Default: 10.")] = None,
    budget: Annotated[
        str | None, _flag("N", "Evaluations for each run. Default: the problem's own.")
    ] = None,
    goal: Annotated[
        str | None, _flag("F", "Stop a run at this loss, or this distance from a known optimum.")
    ] = None,
    seconds: Annotated[str | None, _flag("S", "Stop a run after this time; keep its best.")] = None,
    seed: Annotated[str | None, _flag("N", "The seed of the study. Default: 0.")] = None,
    rank_by: RankByFlag = None,
    control: ControlFlag = None,
    out: Annotated[
        Path | None, _flag("DIR", "Store the runs here. The same command then resumes.")
    ] = None,
    workers: Annotated[int | None, _flag("N", "Processes. Default: one for each core.")] = None,
    scheduler: Annotated[
        str | None, _flag("ADDRESS", "Send the runs to this Dask scheduler.")
    ] = None,
    timeout: Annotated[str | None, _flag("S", "Fail a run that lasts longer than this.")] = None,
    patience: Annotated[
        str | None,
        _flag("S", "Fail a run whose algorithm goes this long without evaluating. Default: 30."),
    ] = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
) -> None:
    """Run each algorithm on each problem many times, and say which is best.

    Examples:
      thalweg compare iris wine
      thalweg compare rastrigin:dim=30 -a pso -a de:size=50 --out results
      thalweg compare bbob:dim=5 -a 'pso:size=20|50' -a de --control de
      thalweg compare study.toml --runs 3
    """
    from thalweg.study.comparison import run_study
    from thalweg.study.execution.workers import Workers
    from thalweg.study.plan.request import read_request

    settings = {"runs": runs, "budget": budget, "goal": goal, "seconds": seconds, "seed": seed}
    settings |= {"rank_by": rank_by, "timeout": timeout, "patience": patience}
    request = read_request(problems, algorithm or None, settings, out, workers, control)
    chosen = Workers(request.workers, scheduler, isolate=True)
    if request.out:
        _make_room(request.out, force)
    try:
        study = run_study(request, chosen, notes=True)
    except KeyboardInterrupt as interrupt:
        if hasattr(interrupt, "study") and interrupt.study.stored and not json:
            interrupt.study.show()
        raise
    if request.out:
        note(f"For figures and tests: thalweg report {shlex.quote(str(request.out))}\n")
    if json:
        print_json(study.to_dict())
    else:
        study.show()
    if study.all_failed:
        raise ThalwegError(f"Every run failed. The first said: {study.runs[0]['message']}")
