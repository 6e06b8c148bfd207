"""Constraints as users write them, brought to one form: low ≤ function(x) ≤ high."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError


@attrs.frozen(eq=False)
class Constraint:
    """A function of the point, with the range that its values must keep to; by default, ≤ 0."""

    function: Callable[..., Any]
    low: Any = None
    high: Any = None
    args: tuple[Any, ...] = ()
    jacobian: Callable[..., Any] | None = None

    def split(self, values: Matrix, are_slopes: bool = False) -> tuple[Matrix, Matrix]:
        """Return the inequalities (feasible at or under 0) and the equalities (feasible at 0).

        `values` has a row for each point, or if they `are_slopes`, for each variable.
        """
        if self.low is None:
            return values, values[:, :0]
        low, high = (np.broadcast_to(end, values.shape[1]) for end in (self.low, self.high))
        equal = low == high
        above, below = np.isfinite(low) & ~equal, np.isfinite(high) & ~equal
        if are_slopes:
            low = high = np.zeros(len(low))
        inequalities = [low[above] - values[:, above], values[:, below] - high[below]]
        return np.concatenate(inequalities, axis=1), values[:, equal] - low[equal]


@attrs.frozen(eq=False)
class _Linear:
    matrix: Any

    def __call__(self, /, *x: Vector, **named: float) -> Any:
        return self.matrix @ (x[0] if x else np.array(list(named.values())))

    def jacobian(self, /, *x: Vector, **named: float) -> Any:
        return self.matrix


def read_constraints(given: Any, dimension: int) -> tuple[Constraint, ...]:
    """Read one constraint or several: callables, SciPy's constraint objects or its dicts."""
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    return tuple(_read(each, dimension) for each in (given if several else [given]))


def _read(given: Any, dimension: int) -> Constraint:
    if callable(given):
        return Constraint(given)
    # Anything else in SciPy's `jac` names a scheme of finite differences.
    jacobian = given.get("jac") if isinstance(given, Mapping) else getattr(given, "jac", None)
    jacobian = jacobian if callable(jacobian) else None
    if isinstance(given, Mapping):
        if given.get("type") not in ("eq", "ineq") or not callable(given.get("fun")):
            raise InputError('A constraint as a dict needs "fun", and "type": "eq" or "ineq".')
        # SciPy's "ineq" is feasible at or above zero.
        most = 0.0 if given["type"] == "eq" else np.inf
        return Constraint(given["fun"], 0.0, most, tuple(given.get("args", ())), jacobian)
    if hasattr(given, "lb") and (hasattr(given, "fun") or hasattr(given, "A")):
        low, high = np.asarray(given.lb, dtype=float), np.asarray(given.ub, dtype=float)
        if not (low <= high).all():
            raise InputError(f"A constraint's bounds are reversed or NaN: ({low}, {high}).")
        if np.any(getattr(given, "keep_feasible", False) & (low < high)):
            raise InputError(
                "keep_feasible cannot be honoured: only the bounds hold at every evaluation. "
                "Leave it out, and return NaN where the objective has no value."
            )
        if hasattr(given, "fun"):
            return Constraint(given.fun, low, high, jacobian=jacobian)
        if (columns := given.A.shape[1]) != dimension:
            raise InputError(
                f"A linear constraint has {columns} columns, for {dimension} variables."
            )
        linear = _Linear(given.A)
        return Constraint(linear, low, high, jacobian=linear.jacobian)
    raise InputError(
        f"A constraint is a function with g(x) <= 0 where x is feasible, or one of SciPy's "
        f"constraint objects, not {given!r:.60}."
    )
