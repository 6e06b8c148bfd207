"""`least_squares` and `curve_fit`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thalweg.api import lookup
from thalweg.api.uncertainty import fit
from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError
from thalweg.problems.problem import Problem
from thalweg.result import Result


def least_squares(
    residuals: Callable[..., Any],
    x0: Any = None,
    *,
    jacobian: Callable[..., Any] | None = None,
    bounds: Any = None,
    diff_step: ArrayLike | None = None,
    absolute_sigma: bool = False,
    algorithm: lookup.AlgorithmLike = "lm",
    args: Any = (),
    vectorized: bool = False,
    **keywords: Any,
) -> Result:
    """Minimise the sum of the squares of `residuals(x)`, and say how well each variable is known.

    Args:
        residuals: Returns a vector. It is called with keywords if `x0` or `bounds` is a dict.
        x0: The start; without it, one is drawn within the bounds.
        jacobian: Returns the derivatives, with a row for each residual; else finite differences.
        bounds: A `(low, high)` pair for each variable, or any other form that `minimize` takes.
            SciPy's `(lows, highs)` is read too, where it cannot be taken for two pairs.
        diff_step: The relative step of finite differences: one number, or one for each variable.
        absolute_sigma: The residuals are already in standard deviations, so the covariance is not
            scaled by their observed spread.
        algorithm: Any algorithm; "de+lm" searches the whole box first.
        args: Further arguments for `residuals` and `jacobian`.
        vectorized: `residuals` takes `(n, D)` and returns `(n, residuals)`.
        **keywords: The other keywords of `minimize`.

    Returns:
        A result whose `fun` is the sum of squares. `stderr` is shaped like `x`, and is infinite for
        a variable that the data do not determine. Where it and `covariance` are None, `message`
        says why.
    """
    if "gradient" in keywords:
        raise InputError("A fit takes the derivatives of its residuals: give jacobian=.")
    problem = Problem(
        residuals,
        _read_bounds(bounds, x0),
        x0=x0,
        args=args,
        vectorized=vectorized,
        residuals=True,
        jacobian=jacobian,
        constraints=keywords.pop("constraints", ()),
        noisy=keywords.pop("noisy", False),
    )
    if diff_step is not None:
        problem.diff_step = steps = _finite(diff_step, "diff_step")
        if steps.shape not in ((), (problem.dimension,)) or not ((steps > 0) & (steps < 1)).all():
            raise InputError(
                "diff_step must be between 0 and 1: one number, or one for each variable."
            )
    return fit(problem, lookup.algorithm(algorithm), absolute_sigma, keywords)


def curve_fit(
    model: Callable[..., Any],
    x: Any,
    y: ArrayLike,
    p0: Any,
    *,
    sigma: ArrayLike | None = None,
    absolute_sigma: bool = False,
    jacobian: Callable[..., Any] | None = None,
    **keywords: Any,
) -> Result:
    """Fit `model(x, *parameters)` to `y`. The result's `x` holds the parameters.

    Args:
        model: Returns an array shaped like `y`. It gets the parameters as keywords if `p0` or
            `bounds` is a dict.
        x: The independent values. A list or tuple of numbers becomes an array; anything else is
            passed as it is.
        y: The observations.
        p0: The start, or None to draw one within `bounds`.
        sigma: The standard deviation of `y` (one, or one for each value), or its covariance matrix.
        absolute_sigma: Take `sigma` at face value, and not only as relative weights.
        jacobian: Called as `model` is; returns its derivatives, with a column for each parameter.
        **keywords: The other keywords of `least_squares`.
    """
    if not callable(model):
        raise InputError(f"The model must be a function, not {model!r:.60}.")
    for keyword in ("args", "vectorized"):
        if keyword in keywords:
            raise InputError(f"curve_fit does not take {keyword}; least_squares does.")
    observed = _finite(y, "y")
    if not observed.size:
        raise InputError("y is empty: there is nothing to fit.")
    if isinstance(x, list | tuple) or (isinstance(x, np.ndarray) and x.dtype.kind in "fiu"):
        x = _finite(x, "x")
    whiten = _whitener(sigma, observed)

    def residuals(parameters: Any = (), /, **named: float) -> Vector:
        # A trial step may overflow the model. That is a failed step, and no fault of the user's.
        with np.errstate(all="ignore"):
            predicted = np.asarray(model(x, *parameters, **named))
            if predicted.shape not in (observed.shape, ()) or predicted.dtype.kind not in "fiu":
                raise InputError(
                    f"The model must return real numbers shaped like y, {observed.shape}, but "
                    f"returned {predicted.dtype} of shape {predicted.shape}."
                )
            return whiten((predicted - observed).reshape(-1, 1))[:, 0]

    def slopes(parameters: Any = (), /, **named: float) -> Matrix:
        assert jacobian is not None
        columns = jacobian(x, *parameters, **named)
        if isinstance(columns, Mapping):
            columns = np.stack(np.broadcast_arrays(*(columns[name] for name in named)), axis=-1)
        shape = (*observed.shape, len(named or parameters))
        if np.shape(columns) != shape:
            raise InputError(f"The jacobian must return shape {shape}, not {np.shape(columns)}.")
        return whiten(np.reshape(columns, (observed.size, -1)))

    residuals.__name__ = getattr(model, "__name__", "the model")
    return least_squares(
        residuals, p0, jacobian=jacobian and slopes, absolute_sigma=absolute_sigma, **keywords
    )


def _read_bounds(bounds: Any, x0: Any) -> Any:
    """Turn the `(lows, highs)` of SciPy's fitters into pairs, and leave other forms as they are."""
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        return bounds
    try:
        ends = [np.array(end, dtype=float) for end in bounds]
        start = np.array(np.nan if x0 is None else x0, dtype=float, ndmin=1)
        lows, highs, start = np.broadcast_arrays(ends[0], ends[1], start)
    except (TypeError, ValueError):
        return bounds
    pairs = np.column_stack([lows, highs])
    if ends[0].shape != (2,) or ends[1].shape != (2,):
        return pairs
    are_tuples = all(isinstance(end, tuple) for end in bounds)
    if isinstance(bounds, list) or are_tuples or np.isnan(pairs).any():
        return bounds

    def fits(low: Vector, high: Vector) -> bool:
        return not ((low > high) | (start < low) | (start > high)).any()

    if not fits(lows, highs):
        return bounds
    if fits(*pairs) and not np.array_equal(pairs, pairs.T):
        raise InputError(
            "These bounds could be two (low, high) pairs, or SciPy's (lows, highs). Write "
            f"{list(map(tuple, pairs.T.tolist()))} for the first, or "
            f"{list(map(tuple, pairs.tolist()))} for the second."
        )
    return pairs


def _whitener(sigma: ArrayLike | None, observed: Vector) -> Callable[[Matrix], Matrix]:
    """Return the map after which errors, one row per observation, are alike and independent."""
    if sigma is None:
        return lambda rows: rows
    spread, count = _finite(sigma, "sigma"), observed.size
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


def _finite(given: Any, name: str) -> Vector:
    try:
        if np.iscomplexobj(given):
            raise TypeError
        values: Vector = np.array(np.ma.filled(np.ma.asarray(given, dtype=float), np.nan))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be real numbers, not {given!r:.60}.") from None
    if not (finite := np.isfinite(values)).all():
        place = np.argwhere(~finite)[0].tolist() or ""
        raise InputError(f"{name}{place} is missing or not finite. Leave it out, or fill it in.")
    return values
