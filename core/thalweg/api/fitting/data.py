"""The `x`, `y` and `sigma` of a curve fit, checked and in double precision."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError

DATES = (
    "{0} holds dates or durations. Count them in a unit from an origin of your choice, as in "
    '({0} - {0}.min()) / np.timedelta64(1, "D") for days.'
)


def independent(x: Any, name: str = "x") -> Any:
    """Return `x` with its numbers as floats, in the container that the model expects.

    In a model such as a·x⁴, integers and short floats would overflow or round in silence.
    """
    if isinstance(x, list | tuple | range):
        return finite(x, name)
    if isinstance(x, dict):
        return {key: _column(column, f"{name}[{key!r}]") for key, column in x.items()}
    if hasattr(x, "columns") and hasattr(x, "astype"):
        # A column that the model does not use may have gaps, so a table's are not refused.
        return x.astype({key: float for key, kind in x.dtypes.items() if kind.kind in "fiu"})
    if isinstance(x, np.ndarray) and (fields := x.dtype.names):
        return x.astype([(f, float if _kind(x[f]) in "fiu" else x.dtype[f]) for f in fields])
    if _kind(x) not in "fiu":
        return x
    values = finite(x, name)
    return x.astype(float) if hasattr(x, "astype") and not isinstance(x, np.ndarray) else values


def _column(column: Any, name: str) -> Any:
    """Convert a dict's entry if it is an array of numbers; it may be any other setting too."""
    return independent(column, name) if _kind(column) in "fiu" and np.ndim(column) else column


def _kind(values: Any) -> str:
    """Return NumPy's letter for the type of an array's elements, and "O" for what is no array."""
    return np.asarray(values).dtype.kind if hasattr(values, "__array__") else "O"


def columns(x: Any) -> list[Vector]:
    """Return the finite numbers of each independent variable, as hints of the parameters' sizes."""
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        return [each for key in getattr(x, "columns", x) for each in columns(x[key])]
    if _kind(x) not in "fiu" or not np.size(x):
        return []
    values = np.array(x, dtype=float, ndmin=2)
    # There are fewer variables than observations, whichever way the array lies.
    values = np.moveaxis(values, np.argmin(values.shape), 0)
    return [each[np.isfinite(each)] for each in values]


def holds_dates(x: Any) -> bool:
    """Whether `x`, or one of its columns, is of dates or durations."""
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        return any(holds_dates(x[key]) for key in getattr(x, "columns", x))
    if isinstance(x, list | tuple):
        return any(map(holds_dates, x))
    if hasattr(x, "__array__"):
        values = np.asarray(x)
        if values.dtype != object or not values.size:
            return values.dtype.kind in "mM"
        x = values.flat[0]
    return isinstance(x, date | timedelta)


def finite(given: Any, name: str) -> Vector:
    """Return an array of floats, or say which of them is missing."""
    try:
        kind = np.asarray(given).dtype.kind
        if kind in "cmM":  # NumPy would cast these, and lose the imaginary part or the unit.
            raise TypeError
        values: Vector = np.array(np.ma.filled(np.ma.asarray(given, dtype=float), np.nan))
    except (TypeError, ValueError):
        if holds_dates(given):
            raise InputError(DATES.format(name)) from None
        raise InputError(f"{name} must be real numbers, not {given!r:.60}.") from None
    if not (is_finite := np.isfinite(values)).all():
        place = np.argwhere(~is_finite)[0].tolist() or ""
        raise InputError(f"{name}{place} is missing or not finite. Leave it out, or fill it in.")
    return values


def whitener(sigma: ArrayLike | None, observed: Vector) -> Callable[[Matrix], Matrix]:
    """Return the map after which errors, one row per observation, are alike and independent."""
    if sigma is None:
        return lambda rows: rows
    spread, count = finite(sigma, "sigma"), observed.size
    if spread.shape in ((), observed.shape):
        if not (spread > 0).all():
            raise InputError("sigma must be positive: a value with no error has infinite weight.")
        return lambda rows: rows / spread.reshape(-1, 1)
    if spread.shape != (count, count):
        raise InputError(
            f"sigma must be one number, shaped like y {observed.shape}, or a {count} × {count} "
            f"covariance matrix, but has shape {spread.shape}."
        )
    try:
        inverse_root = np.linalg.inv(np.linalg.cholesky(spread))
    except np.linalg.LinAlgError:
        raise InputError("sigma, as a covariance matrix, must be positive definite.") from None
    return lambda rows: inverse_root @ rows


def deviations(sigma: ArrayLike | None, observed: Vector) -> Vector:
    """Return the standard deviation of each observation, or one for all, from a checked `sigma`."""
    spread = finite(1.0 if sigma is None else sigma, "sigma")
    if spread.shape not in ((), observed.shape):
        spread = np.sqrt(spread.diagonal()).reshape(observed.shape)
    return spread if np.ptp(spread) else np.array(spread.flat[0])
