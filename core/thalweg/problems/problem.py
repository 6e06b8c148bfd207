"""A problem: an objective, its variables, and what else is known about it."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import attrs
import numpy as np

from thalweg.arrays import Vector
from thalweg.errors import InputError
from thalweg.problems.adapter import Adapter
from thalweg.problems.calls import Calls, Job
from thalweg.problems.constraints import read_constraints
from thalweg.problems.evaluations import Evaluations
from thalweg.problems.measure import Measure
from thalweg.problems.objectives import Objectives
from thalweg.problems.space import Space


class Problem:
    """Everything about an optimisation but how to solve it. It holds no state of any run.

    Args:
        f: The objective: `f(x, *args)`, or `f(*args, **variables)` where the variables have names.
        bounds: `(low, high)` pairs, a `scipy.optimize.Bounds`, or a dict of names to pairs,
            `Real`, `Integer` or `Choice`. Without finite bounds, `x0` is needed.
        name: What tables and messages call it.
        optimum: The best value, if known; comparisons then report the distance from it.
        vectorized: `f` takes `(n, D)` and returns `(n,)`. Derivatives and constraints always take
            one point.
        gradient: Returns the derivative of `f` by each variable; called as `f` is. True means
            that `f` returns `(value, gradient)`.
        x0: The start. Without it, each run draws one from its seed.
        args: Further arguments for `f`, `gradient` and `jacobian`.
        constraints: Functions with `g(x) <= 0` where x is feasible, or SciPy's constraints.
        noisy: `f` may return different values for one point.
        residuals: `f` returns a vector, and the objective is its sum of squares.
        jacobian: Returns the derivatives of the residuals, one row for each.
        diff_step: The relative step of finite differences, where the default does not suit.
        maximize: Look for the highest value. With several objectives, as `pareto` takes it.
        objectives: `f` returns several, for `pareto`: their number or their names.
    """

    objectives: Objectives | None = None

    def __init__(
        self,
        f: Callable[..., Any],
        bounds: Any = None,
        *,
        name: str | None = None,
        optimum: float | None = None,
        vectorized: bool = False,
        gradient: Callable[..., Any] | bool | None = None,
        x0: Any = None,
        args: Any = (),
        constraints: Any = (),
        noisy: bool = False,
        residuals: bool = False,
        jacobian: Callable[..., Any] | None = None,
        diff_step: Any = None,
        maximize: bool | Sequence[bool] | Sequence[str] = False,
        objectives: int | Sequence[str] | None = None,
    ) -> None:
        own = None if isinstance(gradient, bool) else gradient
        for role, function in (("objective", f), ("gradient", own), ("jacobian", jacobian)):
            if not callable(function) and (function is not None or role == "objective"):
                raise InputError(f"The {role} must be a function, not {function!r:.60}.")
        if jacobian is not None and not residuals:
            raise InputError("A jacobian belongs to residuals; a scalar objective has a gradient.")
        self.f = f
        self.name: str = name or getattr(f, "__name__", type(f).__name__)
        self.space = Space(bounds, x0)
        self.optimum = optimum
        self.vectorized = vectorized
        self.gradient = None if gradient is False else gradient
        self.x0 = None if x0 is None else self.space.read(x0)
        self.args = args if isinstance(args, tuple) else (args,)
        self.constraints = read_constraints(constraints, self.dimension)
        self.noisy = noisy
        self.residuals = residuals
        self.jacobian = jacobian
        self.diff_step = diff_step
        self.maximize = not np.ndim(maximize) and bool(maximize)
        if objectives is not None:
            self._declare(objectives, maximize)
        elif np.ndim(maximize):
            raise InputError("maximize takes a list only for several objectives; see pareto.")

    def __call__(self, x: Any) -> Any:
        """Return the objective at one point, or at each row of a batch."""
        if self.space.names is not None and isinstance(x, dict):
            x = self.space.read(x)
        points = np.array(x, dtype=float, ndmin=2)
        if points.shape[1:] != (self.dimension,):
            raise InputError(f"{self.name} has {self.dimension} variables, not {np.shape(x)}.")
        if self.objectives is not None:
            found = Evaluations.join([self.calls.evaluate(Job("value", p[None])) for p in points])
            return found.objectives if np.ndim(x) == 2 else found.objectives[0]
        values = np.concatenate(
            [self.calls.evaluate(Job("value", point[None])).values for point in points]
        )
        return values if np.ndim(x) == 2 else float(values[0])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}, {self.dimension} variables>"

    @property
    def calls(self) -> Calls:
        """The problem's functions behind one signature."""
        return Calls(*(getattr(self, name) for name in attrs.fields_dict(Calls)))

    @property
    def sign(self) -> int:
        """The factor that turns the objective into one to minimise, and back."""
        return -1 if self.maximize else 1

    @property
    def dimension(self) -> int:
        """The number of variables."""
        return len(self.space.low)

    @property
    def lower(self) -> Vector:
        """The lower bound of each variable."""
        return self.space.low.copy()

    @property
    def upper(self) -> Vector:
        """The upper bound of each variable."""
        return self.space.high.copy()

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """The `(low, high)` pair of each variable."""
        return list(zip(self.space.low.tolist(), self.space.high.tolist(), strict=True))

    @property
    def offers(self) -> frozenset[str]:
        """What an algorithm may list in its `needs`."""
        offered = {
            "gradient": self.gradient is not None or self.jacobian is not None,
            "residuals": self.residuals,
            "objectives": self.objectives is not None,
            "bounds": bool(self.space.finite.all()),
        }
        return frozenset(word for word, holds in offered.items() if holds)

    @property
    def has_derivatives(self) -> bool:
        """Whether the user has supplied any, of the objective or of a constraint."""
        return bool(self.gradient or self.jacobian or any(c.jacobian for c in self.constraints))

    @property
    def default_budget(self) -> int:
        """The evaluations that a run gets unless it is told otherwise."""
        return 1000 * (self.space.dimension + 1)

    @property
    def line_up(self) -> Sequence[str]:
        """The specs that `compare` runs unless it is given some; empty for the usual ones."""
        return ()

    @property
    def measures(self) -> Sequence[Measure]:
        """How `compare` is to rank and show the `metrics` of this problem's results."""
        return ()

    @property
    def definition(self) -> tuple[object, ...]:
        """The functions and data that decide the problem's values."""
        return self.f, self.args, self.gradient, self.jacobian, self.constraints

    @property
    def is_adapted(self) -> bool:
        """Whether the problem does its own numerics."""
        return type(self).adapter is not Problem.adapter

    def why_not(self, need: str) -> str | None:
        """Return the cause and the way out, if a need is not offered for a special reason."""
        return None

    def amended(
        self, x0: Any = None, constraints: Any = (), noisy: bool = False, maximize: bool = False
    ) -> Self:
        """Return a copy with another start or more constraints, or that is noisy or maximised."""
        problem = copy.copy(self)
        if x0 is not None:
            problem.x0 = self.space.read(x0, inside=not self.is_adapted)
        problem.constraints += read_constraints(constraints, self.dimension)
        problem.noisy |= noisy
        problem.maximize |= maximize
        if problem.maximize and "residuals" in self.offers:
            raise InputError(f"{self.name} is a sum of squares or a loss, and cannot be maximised.")
        if self.is_adapted and (problem.maximize or problem.constraints or problem.noisy):
            raise InputError(f"{self.name} cannot be maximised, constrained or made noisy.")
        return problem

    def with_objectives(self, objectives: Any, maximize: Any) -> Self:
        """Return a copy whose function gives several objectives."""
        problem = copy.copy(self)
        problem._declare(objectives, maximize)
        return problem

    def _declare(self, objectives: Any, maximize: Any) -> None:
        for name in ("gradient", "residuals", "noisy"):
            if getattr(self, name):
                raise InputError(f"{name} is for one objective, and a front has several.")
        self.objectives, self.maximize = Objectives.read(objectives, maximize), False

    def adapter(self, seed: int) -> Adapter | None:
        """Return one run's numerics. A problem that does its own overrides this."""
        return None

    def fingerprint(self) -> str:
        """Return a checksum that changes when the objective's source or data does."""
        from thalweg.checksum.fingerprint import fingerprint

        return fingerprint(*self.definition)
