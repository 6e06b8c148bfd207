"""`thalweg minimize`."""

import contextlib
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import thalweg
from thalweg import terminal
from thalweg.api.fitting.plan import Method
from thalweg.api.fitting.procedure import fit
from thalweg.checksum import source
from thalweg.cli.objective import Objective
from thalweg.cli.outcome import show_front, show_result, warnings_as_notes
from thalweg.cli.settings import with_settings
from thalweg.errors import InputError, ThalwegError, describe_error
from thalweg.evaluation.settings import Settings
from thalweg.files import check_output
from thalweg.front import Front
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop

# A journal's opening, or as much of it as was written before a kill.
_JOURNAL = r'\{"format": "thalweg-journal"|\{["a-z: -]{0,26}\Z'


def _own(*names: str, help: str, **details: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Your own objective", **details)


def _for_program(*names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="A program")


@with_settings
def command(
    target: Annotated[
        str | None, typer.Argument(metavar="PROBLEM", help="A problem, or FILE.py:FUNCTION.")
    ] = None,
    algorithm: Annotated[
        str | None,
        typer.Option(
            "--algorithm",
            "-a",
            metavar="SPEC",
            help="Such as pso:size=50; by default auto, or lm for residuals.",
        ),
    ] = None,
    x0: Annotated[
        list[str] | None, typer.Option(metavar="POINT", help="The start: 1,2 or a=1,b=2.")
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Find the highest value.")] = False,
    as_json: terminal.JsonFlag = False,
    var: Annotated[
        list[str] | None,
        _own(metavar="NAME=RANGE", help="x=-5:5, r=1e-5:1:log, n=1:8:int or k=a,b."),
    ] = None,
    bounds: Annotated[
        list[str] | None, _own(metavar="LOW:HIGH", help="For a function of an array.")
    ] = None,
    dim: Annotated[
        int | None, _own(min=1, max=10**6, help="Repeat one --bounds this often.")
    ] = None,
    residuals: Annotated[bool, _own("--residuals", help="It gives a vector to fit.")] = False,
    constraint: Annotated[
        list[str] | None, _own(metavar="FILE.py:G", help="Feasible where G <= 0.")
    ] = None,
    gradient: Annotated[
        str | None, _own(metavar="FILE.py:G", help="Its gradient or Jacobian.")
    ] = None,
    vectorized: Annotated[bool, _own("--vectorized", help="It takes a batch of points.")] = False,
    noisy: Annotated[bool, _own("--noisy", help="Its values vary; report a mean.")] = False,
    program: Annotated[
        str | None, _for_program("--command", metavar="TEXT", help="What to run: 'sim {x}'.")
    ] = None,
    template: Annotated[
        Path | None, _for_program(metavar="PATH", help="Copied into {dir}, with {x} filled in.")
    ] = None,
    output: Annotated[
        str | None, _for_program(metavar="FILE", help="Read from {dir}, in place of stdout.")
    ] = None,
    pattern: Annotated[
        str | None, _for_program(metavar="REGEX", help="Finds the value; named groups are extras.")
    ] = None,
    limit: Annotated[
        list[str] | None, _for_program(metavar="TEXT", help="On an extra: 'stress <= 250'.")
    ] = None,
    steps: Annotated[
        bool, _for_program("--steps", help="It prints a value for each step; stop it early.")
    ] = False,
    keep_failed: Annotated[
        Path | None, _for_program(metavar="DIR", help="Keep failed evaluations' folders here.")
    ] = None,
    force: terminal.ForceFlag = False,
    **settings: Any,
) -> None:
    """Minimise a named problem, a Python function or a program.

    Examples:
      thalweg minimize rastrigin:dim=5 -a pso
      thalweg minimize model.py:loss --var rate=1e-5:1:log --var n=1:8:int
      thalweg minimize --command './sim {x}' --var x=-5:5 --journal sim.jsonl
    """
    flags = dict(locals())
    del flags["settings"]
    objective, rest = Objective.of(flags)
    carry_out(objective, lambda _: None, lambda _: None, **rest, **settings)


def carry_out(
    objective: Objective,
    check: Callable[[Problem], None],
    keep: Callable[[Any], None],
    *,
    algorithm: str | None,
    as_json: bool,
    force: bool,
    **settings: Any,
) -> None:
    """Make the run and show it. `check` may refuse it first, and `keep` gets any result."""
    template, keep_failed = (objective.program_options[key] for key in ("template", "keep_failed"))
    for written in filter(None, [settings["journal"], keep_failed]):
        if template and Path(written).resolve().is_relative_to(template.resolve()):
            raise InputError(f"{written} would become part of the template. Put it elsewhere.")
    result: Result
    failure: BaseException | None = None
    with _asides_on_stderr(), _interrupted_by_sigterm():
        problem = objective.build()
        algorithm = algorithm or ("lm" if problem.residuals else "auto")
        chosen = thalweg.algorithm(algorithm)
        thalweg.check_fit(chosen, problem)
        check(problem)
        settings["progress"] = sys.stderr.isatty()
        Settings(**settings)  # Checked before the note, so that an error stands alone.
        if (journal := settings["journal"]) and check_output(journal, _JOURNAL, force=force):
            Path(journal).write_bytes(b"")
        if settings["budget"] is None:
            allowed = problem.default_budget
            terminal.note(
                f"{problem.name} with {algorithm}: a budget of at most {allowed:,} evaluations."
            )
        try:
            if problem.residuals:
                result = fit(problem, Method(chosen), settings)
            elif objective.objectives:
                result = thalweg.pareto(problem, algorithm=chosen, **settings)
            else:
                result = thalweg.minimize(problem, algorithm=chosen, **settings)
        except BaseException as error:
            if not isinstance(partial := getattr(error, "result", None), Result):
                raise
            result, failure = partial, error
    keep(result)
    has_answer = len(result) if isinstance(result, Front) else result.history
    if failure is None or has_answer or (as_json and not isinstance(failure, InputError)):
        if as_json:
            terminal.print_json(result.to_dict())
        elif isinstance(result, Front):
            show_front(result, problem)
        else:
            show_result(result, problem)
    if result.stop is Stop.INTERRUPTED:
        raise typer.Exit(130)
    if failure is not None:
        raise _worded(failure)
    if not result.success:
        raise typer.Exit(1)


@contextlib.contextmanager
def _asides_on_stderr() -> Iterator[None]:
    """Send warnings, and all that the objective or its workers print, to stderr."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr), warnings_as_notes():
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


@contextlib.contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    """Take `kill` or a scheduler's time limit as Ctrl-C: keep the best, and end the programs."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _worded(error: BaseException) -> ThalwegError:
    if isinstance(error, InputError):
        return error
    cause = describe_error(error)
    if not isinstance(error, ThalwegError):
        # From the text, since a worker's traceback arrives as a note.
        trace = "".join(traceback.format_exception(error, chain=False))
        frames = re.findall(r'^  File "(.+)", line (\d+)', trace, re.MULTILINE)
        for file, line in [frame for frame in frames if source.is_users(frame[0])][-1:]:
            cause += f" ({Path(file).name}, line {line})"
    if (point := getattr(error, "point", None)) is None:
        return ThalwegError(cause)
    return ThalwegError(f"The evaluation at {point} failed (--on-error skip would go on): {cause}")
