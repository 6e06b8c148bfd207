"""`least_squares` and `curve_fit`."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thalweg.api import lookup
from thalweg.api.fitting import data
from thalweg.api.fitting.bounds import read_bounds
from thalweg.api.fitting.procedure import fit
from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError, ReturnError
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
        read_bounds(bounds, x0),
        x0=x0,
        args=args,
        vectorized=vectorized,
        residuals=True,
        jacobian=jacobian,
        constraints=keywords.pop("constraints", ()),
        noisy=keywords.pop("noisy", False),
    )
    if diff_step is not None:
        problem.diff_step = steps = data.finite(diff_step, "diff_step")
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
        x: The independent values. A list or tuple becomes an array, and the numbers in an array,
            a Series, a DataFrame or a dict of columns become floats.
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
    observed = data.finite(y, "y")
    if not observed.size:
        raise InputError("y is empty: there is nothing to fit.")
    x = data.independent(x)
    if isinstance(bounds := keywords.get("bounds"), Mapping):
        p0 = _by_name(p0, model, bounds)
    whiten = data.whitener(sigma, observed)

    def residuals(parameters: Any = (), /, **named: float) -> Vector:
        # A trial step may overflow the model. That is a failed step, and no fault of the user's.
        with np.errstate(all="ignore"):
            predicted = _predict(model, x, parameters, named, observed.shape)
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


def _by_name(p0: Any, model: Callable[..., Any], bounds: Mapping[str, Any]) -> Any:
    """Name a start's values after the model's arguments, if the bounds name only some of them."""
    if p0 is None or isinstance(p0, Mapping) or np.size(p0) <= len(bounds):
        return p0
    names = list(inspect.signature(model).parameters)[1:]
    return dict(zip(names, p0, strict=False)) if len(names) >= len(p0) else p0


def _predict(
    model: Callable[..., Any],
    x: Any,
    parameters: Any,
    named: Mapping[str, float],
    shape: tuple[int, ...],
) -> Vector:
    try:
        predicted = np.asarray(model(x, *parameters, **named))
    except TypeError as error:
        # A model may convert dates itself, so they are refused only once it has failed on them.
        if data.holds_dates(x):
            raise ReturnError(data.DATES.format("x")) from error
        raise
    if predicted.shape in (shape, ()) and predicted.dtype.kind in "fiu":
        return predicted
    if data.holds_dates(predicted):
        raise ReturnError(data.DATES.format("x"))
    raise ReturnError(
        f"The model must return real numbers shaped like y, {shape}, but returned "
        f"{predicted.dtype} of shape {predicted.shape}."
    )
