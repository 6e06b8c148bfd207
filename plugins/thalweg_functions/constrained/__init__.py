"""Constrained test problems: CEC 2006, and engineering designs."""

import attrs

import thalweg
from thalweg_functions.constrained import cec2006, engineering

PROBLEMS = cec2006.PROBLEMS | engineering.PROBLEMS


@attrs.frozen
class NoOptions:
    """These problems have no options."""


@thalweg.hookimpl
def thalweg_problem(name: str, options: thalweg.Options) -> thalweg.Problem | None:
    """Build the constrained problem called `name`, if there is one."""
    if name not in PROBLEMS:
        return None
    thalweg.configure(NoOptions, options, name)
    return PROBLEMS[name].problem(name)


@thalweg.hookimpl
def thalweg_problem_names() -> dict[str, str]:
    """Name and describe each problem."""
    return {name: problem.summary for name, problem in PROBLEMS.items()}


@thalweg.hookimpl
def thalweg_suites() -> dict[str, dict[str, str]]:
    """The competition's problems, and the designs."""
    return {"cec2006": cec2006.GROUPS, "engineering": engineering.GROUPS}
