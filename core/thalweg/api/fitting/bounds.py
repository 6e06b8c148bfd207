"""A fit's bounds, which may also be written as SciPy's `(lows, highs)`, or name only some."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from thalweg.arrays import Vector
from thalweg.errors import InputError, suggest


def read_bounds(bounds: Any, x0: Any) -> Any:
    """Return the bounds in a form that `minimize` takes."""
    if isinstance(bounds, Mapping) and isinstance(x0, Mapping):
        return _for_every_name(bounds, list(x0))
    if isinstance(x0, Mapping) and isinstance(bounds, tuple) and all(map(np.isscalar, bounds)):
        return dict.fromkeys(x0, bounds)
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        return bounds
    try:
        ends = [_floats(end) for end in bounds]
        lows, highs, start = np.broadcast_arrays(*ends, _floats(np.nan if x0 is None else x0))
    except (TypeError, ValueError):
        return bounds
    transposed = np.column_stack([lows, highs])
    if ends[0].shape != (2,) or ends[1].shape != (2,):
        return transposed
    if np.isnan(transposed).any() or not _is_plausible(lows, highs, start):
        return bounds
    # With two parameters both forms are 2 × 2. A list is pairs where it can be, as in `minimize`;
    # so is what SciPy would refuse, since it fixes a parameter.
    is_list = isinstance(bounds, list)
    if _is_plausible(transposed[0], transposed[1], start):
        if is_list or (lows == highs).any() or np.array_equal(transposed, transposed.T):
            return bounds
    elif not is_list:
        return transposed
    raise InputError(
        "These bounds could be two (low, high) pairs, or SciPy's (lows, highs). Write "
        f"{list(map(tuple, transposed.T.tolist()))} for the first, or "
        f"{list(map(tuple, transposed.tolist()))} for the second."
    )


def _floats(given: Any) -> Vector:
    floats: Vector = np.asarray(given).astype(float, casting="same_kind")
    return floats


def _is_plausible(low: Vector, high: Vector, start: Vector) -> bool:
    """Whether these bounds hold the start, and leave something to fit."""
    return bool((low < high).any() and not ((low > high) | (start < low) | (start > high)).any())


def _for_every_name(bounds: Mapping[str, Any], names: list[str]) -> Mapping[str, Any]:
    for name in bounds:
        if name not in names:
            raise InputError(
                f'bounds: "{name}" is no parameter. {suggest(str(name), names)}'
                f"Parameters: {', '.join(map(str, names))}."
            )
    if len(bounds) == len(names):
        return bounds
    return {name: bounds.get(name, (None, None)) for name in names}
