"""`pareto`."""

from typing import Any

import attrs

from thalweg.api import lookup
from thalweg.api.run import Arguments, taking
from thalweg.api.solve import solve
from thalweg.errors import InputError
from thalweg.front import Front
from thalweg.options import argument
from thalweg.problems.problem import Problem


@attrs.frozen
class FrontArguments(Arguments):
    """What `pareto` takes beyond the arguments of `minimize`."""

    maximize: Any = argument(
        False, "True or False for each objective or for all, or the names of those to maximise."
    )
    objectives: Any = argument(None, "Their names, where `f` returns them without.")


@taking(FrontArguments)
def pareto(given: FrontArguments) -> Front:
    """Find the best trade-offs between several objectives, in any units.

    `f` returns a sequence, a dict of names, or an `Outcome` of either; with `vectorized`, shape
    `(n, objectives)`, or a tuple or dict of columns. `goal`, `gradient` and `noisy` are for one
    objective, and are refused. Errors carry the front so far as `.result`.
    """
    front = solve(
        with_objectives(given.problem(), given.objectives, given.maximize),
        lookup.algorithm(given.algorithm),
        given,
    )
    assert isinstance(front, Front)
    return front


def with_objectives(problem: Problem, objectives: Any, maximize: Any) -> Problem:
    """Return the problem as one of several objectives."""
    if problem.objectives is None and (problem.is_adapted or problem.optimum is not None):
        raise InputError(f"{problem.name} has one objective, so it has no front. Use minimize.")
    declared = (problem.objectives or True) if objectives is None else objectives
    if maximize is False and problem.objectives is not None:
        maximize = problem.objectives.maximize
    return problem.with_objectives(declared, maximize)
