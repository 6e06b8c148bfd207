"""Reading `bounds`, in each of the forms that users write."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from thalweg.arrays import Vector
from thalweg.errors import InputError
from thalweg.problems.variables import Choice, Integer, Real, Variable
from thalweg.problems.variables.numeric import COMPLEX, Pair

_FORMS = "bounds must be (low, high) pairs, one per variable, a scipy Bounds or a dict of names"


class Placed(NamedTuple):
    """A variable, and the numbers of a point that are its own."""

    name: str
    variable: Variable
    slots: slice


def read_bounds(bounds: Any, x0: Any) -> tuple[Vector, Vector, list[Placed]]:
    """Return the ends of each number of a point, and the variables. A plain box lists none."""
    if bounds is None or hasattr(bounds, "lb"):
        ends = (-np.inf, np.inf) if bounds is None else (bounds.lb, bounds.ub)
        count = max(map(np.size, ends))
        count = len(read_numbers(x0)) if count == 1 and x0 is not None else count
        bounds = np.column_stack([np.broadcast_to(end, count) for end in ends])
    elif isinstance(bounds, list) and bounds and all(map(_is_bare_real, bounds)):
        bounds = np.array([[each.low for each in bounds], [each.high for each in bounds]], float).T
    try:
        if _is_plain(bounds):
            low, high = np.asarray(bounds, dtype=float).T.copy()
            return low, high, []
        placed = _place(bounds)
    except InputError:
        raise
    except (TypeError, ValueError):
        hint = " A start is given as x0=." if x0 is None else ""
        raise InputError(f"{_FORMS}, not {bounds!r:.60}.{hint}") from None
    table = np.array([each.variable.ends for each in placed], dtype=float).reshape(-1, 2)
    low, high = np.repeat(table, [each.variable.width for each in placed], axis=0).T.copy()
    return low, high, placed


def read_numbers(x0: Any) -> Vector:
    """Return a start that was given as numbers."""
    try:
        is_complex = np.iscomplexobj(x0)
        point = np.array([] if is_complex else x0, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"x0 must be numbers, not {x0!r:.60}.") from None
    if is_complex:
        raise InputError(COMPLEX.format("x0"))
    if point.ndim > 1:
        raise InputError(f"x0 must be one point, not an array of shape {point.shape}.")
    return point


def _is_bare_real(given: Any) -> bool:
    return type(given) is Real and not (given.log or given.step or given.shape or given.when)


def _is_plain(bounds: Any) -> bool:
    """Whether the bounds are only pairs of numbers, which need no object for each variable."""
    if isinstance(bounds, np.ndarray):
        return bounds.dtype.kind in "fiu" and bounds.ndim == 2
    if not (isinstance(bounds, list | tuple) and bounds):
        return False
    if not set(map(type, bounds)) <= {tuple, list}:
        return False
    return set(map(type, itertools.chain.from_iterable(bounds))) <= {int, float, np.float64}


def _place(bounds: Any) -> list[Placed]:
    declared: Iterable[tuple[Any, Any]]
    if has_names := isinstance(bounds, Mapping):
        declared = bounds.items()
    else:
        listed = [bounds] if isinstance(bounds, Variable) and bounds.needs_name else bounds
        declared = ((f"x[{index}]", given) for index, given in enumerate(listed))
    placed, start = [], 0
    for name, given in declared:
        if not isinstance(name, str):
            raise InputError("The names of variables must be text: they are passed as keywords.")
        variable = given if isinstance(given, Variable) else _shorthand(name, given, has_names)
        if variable.needs_name and not has_names:
            raise InputError(f"A {variable} needs a name: give the bounds as a dict.")
        placed.append(Placed(name, variable, slice(start, start := start + variable.width)))
    return placed


def _shorthand(name: str, given: Any, has_names: bool) -> Variable:
    if _is_switch(given):
        # An array has room for a choice between two truths, as 0 and 1.
        values = [bool(value) for value in given]
        return Choice(values) if has_names else Integer(min(values), max(values))
    try:
        low, high = given
        if np.iscomplexobj(low) or np.iscomplexobj(high):
            raise InputError(COMPLEX.format("bounds"))
        return Pair(float(-np.inf if low is None else low), float(np.inf if high is None else high))
    except (TypeError, ValueError) as error:
        if not has_names or isinstance(error, InputError):
            raise
        raise InputError(
            f"The variable {name} must be a (low, high) pair, Real, Integer, Choice([...]) or "
            f"Permutation, not {given!r:.60}."
        ) from None


def _is_switch(given: Any) -> bool:
    """Whether a variable is written as `[False, True]`, which is no range of real numbers."""
    is_listed = isinstance(given, list | tuple) or np.ndim(given) == 1
    return is_listed and len(given) > 0 and all(isinstance(v, bool | np.bool_) for v in given)
