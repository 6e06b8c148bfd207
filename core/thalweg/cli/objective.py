"""The problem that the arguments of `thalweg minimize` describe."""

import inspect
from collections.abc import Callable
from typing import Any

import attrs

from thalweg.api import lookup
from thalweg.api.fronts import with_objectives
from thalweg.cli.variables import parse_range, parse_start, parse_variables
from thalweg.errors import InputError
from thalweg.plugins.specs import parse_spec
from thalweg.plugins.userfiles import FileFunction, is_reference, load_reference
from thalweg.problems.problem import Problem
from thalweg.problems.program import Program
from thalweg.problems.space import Space

_FLAGS = {"limits": "limit", "keep_failed": "keep-failed"}


@attrs.frozen(kw_only=True)
class Objective:
    """The arguments, still as text."""

    target: str | None
    command: str | None
    variables: list[str]
    bounds: list[str]
    dim: int | None
    x0: list[str]
    program_options: dict[str, Any]
    """Keywords of `Program`; None where the flag was not given."""
    residuals: bool
    gradient: str | None
    vectorized: bool
    constraints: list[str]
    noisy: bool
    maximize: Any
    objectives: Any
    """For a front: their names, or True."""

    @classmethod
    def of(cls, flags: dict[str, Any]) -> tuple["Objective", dict[str, Any]]:
        """Take its flags from among a command's, and return the others too."""
        rest = dict(flags)
        take = rest.pop
        same = ("target", "dim", "residuals", "gradient", "vectorized", "noisy", "maximize")
        for_program = {key: take(key) for key in ("template", "output", "pattern", "keep_failed")}
        objective = cls(
            command=take("program"),
            variables=take("var") or [],
            bounds=take("bounds") or [],
            x0=take("x0") or [],
            constraints=take("constraint") or [],
            program_options=for_program
            | {"limits": take("limit") or None, "steps": take("steps") or None},
            objectives=take("objectives", None),
            **{name: take(name) for name in same},
        )
        return objective, rest

    def build(self) -> Problem:
        """Return the problem."""
        problem, x0 = self._base()
        constraints = [_load_function(reference) for reference in self.constraints]
        for reference, function in zip(self.constraints, constraints, strict=True):
            _check_signature(reference, function, problem.space)
        if self.objectives:
            names = None if self.objectives is True else self.objectives
            return with_objectives(problem.amended(x0, constraints), names, self.maximize)
        return problem.amended(x0, constraints, self.noisy, self.maximize)

    def _base(self) -> tuple[Problem, Any]:
        if (self.target is None) == (self.command is None):
            raise InputError("Give one objective: a problem, FILE.py:FUNCTION, or --command.")
        given = {key: value for key, value in self.program_options.items() if value is not None}
        if given and self.command is None:
            flag = _FLAGS.get(key := next(iter(given)), key)
            raise InputError(f"--{flag} belongs to a --command, and there is none.")
        bounds = self._bounds()
        if self.command is not None:
            if not isinstance(bounds, dict):
                raise InputError("A --command needs variables, such as --var x=-5:5.")
            given["objectives"] = self.objectives or False
            function: Any = Program(self.command, bounds, residuals=self.residuals, **given)
        elif self.target is not None and is_reference(self.target):
            function = load_reference(self.target)
            function = function if isinstance(function, Problem) else FileFunction(self.target)
        elif is_reference(parse_spec(self.target or "").name):
            raise InputError(f"{self.target}: what comes from a file takes no options.")
        else:
            function = lookup.problem(self.target or "")
        if isinstance(function, Problem):
            if bounds or self.dim or self.residuals or self.gradient or self.vectorized:
                raise InputError(
                    f"{function.name} has its own variables and outputs. Its options go in its "
                    "name, as in rastrigin:dim=30."
                )
            return function, parse_start(self.x0, function.space)
        x0 = parse_start(self.x0, Space(bounds) if bounds else None)
        if self.dim and not bounds:
            raise InputError(
                "--dim repeats one --bounds, such as --bounds=-5:5, but none is given."
            )
        if not bounds and x0 is None:
            raise InputError(
                f"{self.target} needs variables: --var x=-5:5 for each keyword, or "
                "--bounds=-5:5 --dim 3 for a function of an array."
            )
        derivative: Any = {
            "jacobian" if self.residuals else "gradient": _load_function(self.gradient)
        }
        problem = Problem(
            function,
            bounds or None,
            x0=x0,
            residuals=self.residuals,
            vectorized=self.vectorized,
            **derivative,
        )
        _check_signature(self.target, function, problem.space)
        return problem, None

    def _bounds(self) -> Any:
        if self.variables and (self.bounds or self.dim):
            raise InputError("Use --var for named variables, or --bounds for an array; not both.")
        if self.dim and len(self.bounds) > 1:
            raise InputError("--dim repeats one --bounds, but several are given.")
        ranges = [parse_range(text, f"--bounds {text}") for text in self.bounds]
        return parse_variables(self.variables, self.command is not None) or ranges * (self.dim or 1)


def _check_signature(reference: str | None, function: Any, space: Space) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError:
        return  # Compiled functions have none.
    names = space.names
    try:
        signature.bind(**dict.fromkeys(names)) if names else signature.bind(None)
    except TypeError as error:
        how = f"the keywords {', '.join(names)}" if names else "one array"
        raise InputError(
            f"{reference}{signature} cannot be called with {how}: {error}. Use --var for "
            "each keyword, or --bounds and --dim for a function of an array."
        ) from None


def _load_function(reference: str | None) -> Callable[..., Any] | None:
    """Return what an optional `FILE.py:NAME` names."""
    if reference is not None and not is_reference(reference):
        raise InputError(f'"{reference}" must be written FILE.py:FUNCTION.')
    return None if reference is None else FileFunction(reference)
