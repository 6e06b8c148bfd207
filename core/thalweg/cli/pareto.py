"""`thalweg pareto`."""

import inspect
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from thalweg import terminal
from thalweg.cli import minimize
from thalweg.cli.objective import Objective
from thalweg.cli.variables import parse_maximize, parse_names
from thalweg.files import check_output
from thalweg.front import Front
from thalweg.problems.problem import Problem

_FOR_ONE_OBJECTIVE = {
    "residuals": False,
    "gradient": None,
    "noisy": False,
    "goal": None,
    "steps": False,
    "early_stop": False,
}


def command(
    objective: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Names the objectives, in order; or picks a program's."),
    ] = None,
    maximize: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An objective to maximise: f1, f2... if it has no name."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FRONT.csv", help="Write the whole front.")
    ] = None,
    **flags: Any,
) -> None:
    """Find the best trade-offs between several objectives.

    Examples:
      thalweg pareto zdt1 --budget 300 --out front.csv
      thalweg pareto beam.py:run --var width=1:9 --var depth=1:30 --maximize stiffness
      thalweg pareto --command './sim {x}' --var x=0:5 --objective cost --objective mass
    """
    names = parse_names(objective)
    several = {"objectives": names or True, "maximize": parse_maximize(maximize, names)}
    stated, rest = Objective.of(_FOR_ONE_OBJECTIVE | flags | several)

    def check(problem: Problem) -> None:
        # An earlier front of the same variables may be replaced.
        opening = "'?" + re.escape(problem.space.label(0)) + ","
        inputs = [Path(path) for path in (flags["journal"], flags["known"]) if path]
        if out:
            check_output(out, opening, force=flags["force"], inputs=inputs)

    def keep(front: Front) -> None:
        if out and len(front):
            front.to_csv(out)
            terminal.note(f"Wrote {out}")

    minimize.carry_out(stated, check, keep, **rest)


def _with_flags_of_minimize() -> None:
    *own, _ = inspect.signature(command).parameters.values()
    first, *others = (
        flag
        for name, flag in inspect.signature(minimize.command).parameters.items()
        if name not in (*_FOR_ONE_OBJECTIVE, "maximize")
    )
    flags = [first, *own, *others]
    vars(command)["__signature__"] = inspect.Signature(flags)
    command.__annotations__.update((flag.name, flag.annotation) for flag in flags)


_with_flags_of_minimize()
