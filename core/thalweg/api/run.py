"""`minimize` and `maximize`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import attrs

from thalweg.api import lookup
from thalweg.api.solve import solve
from thalweg.errors import InputError
from thalweg.evaluation.settings import Settings
from thalweg.options import argument, describe_options
from thalweg.problems.problem import Problem
from thalweg.result import Result

P = ParamSpec("P")
A = TypeVar("A")
R = TypeVar("R")


@attrs.frozen
class Arguments(Settings):
    """What `minimize` takes: a problem, an algorithm and the settings."""

    f: Callable[..., Any] | Problem | str = attrs.field(
        metadata={
            "help": "A function of an array (or of keywords, if `bounds` is a dict), a `Problem`, "
            'or a problem\'s spec such as "rastrigin:dim=30".'
        }
    )
    bounds: Any = attrs.field(
        default=None,
        metadata={
            "help": "`(low, high)` pairs, a `scipy.optimize.Bounds`, or a dict of names to pairs, "
            "`Real`, `Integer` or `Choice`. Without finite bounds, `x0` is needed."
        },
    )
    x0: Any = argument(None, "The start, which is evaluated first; the result is no worse.")
    algorithm: lookup.AlgorithmLike = argument(
        "auto", 'A spec such as "pso:size=50" or "ga+lm", or an algorithm itself.'
    )
    vectorized: bool = argument(False, "`f` takes `(n, D)` and returns `(n,)`.")
    gradient: Callable[..., Any] | bool | None = argument(
        None, "Returns the gradient at one point; True if `f` returns `(value, gradient)`."
    )
    args: Any = argument((), "Further arguments for `f` and `gradient`.")
    constraints: Any = argument(
        (), "Functions with `g(x) <= 0` where feasible, or SciPy's objects."
    )
    noisy: bool = argument(False, "Draw the finalists again at the end, and report a mean.")

    def problem(self) -> Problem:
        """Return the problem that these arguments state."""
        common = {"x0": self.x0, "constraints": self.constraints, "noisy": self.noisy}
        if not isinstance(self.f, Problem | str):
            own = {"vectorized": self.vectorized, "gradient": self.gradient, "args": self.args}
            return Problem(self.f, self.bounds, **common, **own)
        problem = lookup.problem(self.f)
        has_args = not isinstance(self.args, tuple) or len(self.args) > 0
        is_other = self.vectorized and not problem.vectorized
        if self.bounds is not None or self.gradient or has_args or is_other:
            raise InputError(
                f"{problem.name} is a Problem, which has its own bounds, gradient, args and "
                "vectorized."
            )
        return problem.amended(**common)


def taking(declared: Callable[P, A]) -> Callable[[Callable[[A], R]], Callable[P, R]]:
    """Let a function of one attrs instance be called with that class's fields.

    `help`, editors and type checkers all see those fields as its own arguments.
    """

    def decorate(function: Callable[[A], R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*args: P.args, **keywords: P.kwargs) -> R:
            return function(declared(*args, **keywords))

        returned = inspect.signature(function).return_annotation
        signature = inspect.signature(declared).replace(return_annotation=returned)
        helps = {option.name: option.help for option in describe_options(declared)}
        listed = "".join(f"\n    {name}: {helps[name]}" for name in signature.parameters)
        call.__doc__ = f"{inspect.getdoc(function)}\n\nArgs:{listed}"
        vars(call)["__signature__"] = signature
        return call

    return decorate


@taking(Arguments)
def minimize(given: Arguments) -> Result:
    """Find the lowest value of `f`.

    A wrong argument raises `InputError` before any evaluation. Any exception that ends a run,
    `KeyboardInterrupt` included, carries the best so far as `.result` and the point that was being
    evaluated as `.point`.
    """
    return solve(_single(given.problem()), lookup.algorithm(given.algorithm), given)


@taking(Arguments)
def maximize(given: Arguments) -> Result:
    """Find the highest value of `f`. It takes what `minimize` takes; `goal` is a value to reach."""
    problem = _single(given.problem()).amended(maximize=True)
    return solve(problem, lookup.algorithm(given.algorithm), given)


def _single(problem: Problem) -> Problem:
    if problem.objectives is not None:
        raise InputError(f"{problem.name} has several objectives. Use pareto to find its front.")
    return problem
