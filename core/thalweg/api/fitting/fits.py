"""`least_squares` and `curve_fit`."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from thalweg.api import lookup
from thalweg.api.fitting import data
from thalweg.api.fitting.bounds import read_bounds
from thalweg.api.fitting.curve import Curve, predict
from thalweg.api.fitting.losses import find_loss
from thalweg.api.fitting.plan import Method
from thalweg.api.fitting.procedure import fit
from thalweg.api.fitting.result import Fit
from thalweg.arrays import Mask, Matrix, Vector
from thalweg.errors import InputError
from thalweg.problems.problem import Problem
from thalweg.problems.space import Space
from thalweg.search.task import Algorithm


def least_squares(
    residuals: Callable[..., Any],
    x0: Any = None,
    *,
    jacobian: Callable[..., Any] | None = None,
    bounds: Any = None,
    diff_step: ArrayLike | None = None,
    absolute_sigma: bool = False,
    loss: str = "squared",
    algorithm: lookup.AlgorithmLike | None = None,
    args: Any = (),
    vectorized: bool = False,
    **keywords: Any,
) -> Fit:
    """Minimise the sum of the squares of `residuals(x)`, and say how well each variable is known.

    Args:
        residuals: Returns a vector. It is called with keywords if `x0` or `bounds` is a dict.
        x0: The start. Without it, or for a name whose value is None, the fit finds its own.
        jacobian: Returns the derivatives, with a row for each residual; else finite differences.
        bounds: A `(low, high)` pair for each variable, or any other form that `minimize` takes.
            SciPy's `(lows, highs)` is read too, where it cannot be taken for two pairs.
        diff_step: The relative step of finite differences: one number, or one for each variable.
        absolute_sigma: The residuals are already in standard deviations, so the covariance is not
            scaled by their observed spread.
        loss: "squared", or "soft_l1", "huber" or "cauchy" to resist outliers.
        algorithm: Any algorithm; "de+lm" searches the whole box first. By default it is "lm", with
            further starts if that ends in a fit that is plainly wrong.
        args: Further arguments for `residuals` and `jacobian`.
        vectorized: `residuals` takes `(n, D)` and returns `(n, residuals)`.
        **keywords: The other keywords of `minimize`.

    Returns:
        A result whose `fun` is the sum of squares, or the loss. `stderr` is shaped like `x`, and is
        infinite for a variable that the data do not determine. Where it and `covariance` are None,
        `message` says why.
    """
    if x0 is None and bounds is None:
        names = [
            p.name for p in _parameters(residuals)[len(args) if isinstance(args, tuple) else 1 :]
        ]
        if len(names) < 2:
            raise InputError(
                "Give a start x0, or bounds to say how many variables there are, such as "
                "[(None, None)] * 3."
            )
        bounds = dict.fromkeys(names, (None, None))
    method = Method(_chosen(algorithm), find_loss(loss), absolute_sigma)
    facts = {"jacobian": jacobian, "diff_step": diff_step, "args": args, "vectorized": vectorized}
    return _fit(residuals, x0, method, bounds=bounds, **facts, **keywords)


def curve_fit(
    model: Callable[..., Any],
    x: Any,
    y: ArrayLike,
    p0: Any = None,
    *,
    bounds: Any = None,
    loss: str = "squared",
    algorithm: lookup.AlgorithmLike | None = None,
    sigma: ArrayLike | None = None,
    absolute_sigma: bool = False,
    jacobian: Callable[..., Any] | None = None,
    **keywords: Any,
) -> Fit:
    """Fit `model(x, *parameters)` to `y`. The result's `x` holds the parameters.

    Args:
        model: Returns an array shaped like `y`. It gets the parameters as keywords if `p0` or
            `bounds` is a dict.
        x: The independent values. A list or tuple becomes an array, and the numbers in an array,
            a Series, a DataFrame or a dict of columns become floats.
        y: The observations.
        p0: The start. Without it, or for the names that a dict leaves out, the fit finds its own.
        bounds: As for `least_squares`; a dict may leave names out.
        loss: "squared", or "soft_l1", "huber" or "cauchy" to resist outliers.
        algorithm: As for `least_squares`.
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
    whiten = data.whitener(sigma, observed)
    p0, bounds = _for_every_parameter(model, p0, bounds)

    def residuals(parameters: Any = (), /, **named: Any) -> Vector:
        predicted = predict(model, x, parameters, named, observed.shape)
        with np.errstate(all="ignore"):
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
    method = Method(_chosen(algorithm), find_loss(loss), absolute_sigma, data.columns(x))
    result = _fit(residuals, p0, method, bounds=bounds, jacobian=jacobian and slopes, **keywords)
    return attrs.evolve(result, model=Curve(model, result.x, data.deviations(sigma, observed)))


def _chosen(algorithm: lookup.AlgorithmLike | None) -> Algorithm | None:
    return None if algorithm is None else lookup.algorithm(algorithm)


def _fit(
    residuals: Callable[..., Any],
    x0: Any,
    method: Method,
    *,
    bounds: Any,
    diff_step: ArrayLike | None = None,
    **keywords: Any,
) -> Fit:
    if "gradient" in keywords:
        raise InputError("A fit takes the derivatives of its residuals: give jacobian=.")
    bounds, guessed = read_bounds(bounds, x0), None
    if x0 is None or isinstance(x0, Mapping):
        x0, guessed = _completed(Space(bounds, x0), x0, method.algorithm)
    facts = ("jacobian", "args", "vectorized", "constraints", "noisy")
    given = {fact: keywords.pop(fact) for fact in facts if fact in keywords}
    problem = Problem(residuals, bounds, x0=x0, residuals=True, **given)
    if diff_step is not None:
        problem.diff_step = steps = data.finite(diff_step, "diff_step")
        if steps.shape not in ((), (problem.dimension,)) or not ((steps > 0) & (steps < 1)).all():
            raise InputError(
                "diff_step must be between 0 and 1: one number, or one for each variable."
            )
    return fit(problem, attrs.evolve(method, guessed=guessed), keywords)


def _completed(
    space: Space, x0: Mapping[str, Any] | None, algorithm: Algorithm | None
) -> tuple[Any, Mask | None]:
    """Fill in a start for the run to begin at, and mark the coordinates that are still unknown."""
    if x0 is None and space.finite.all():
        # The run draws a start, from which an algorithm that the user has named searches the box.
        return None, np.ones(space.dimension, dtype=bool) if algorithm is None else None
    given = {name: value for name, value in (x0 or {}).items() if value is not None}
    ones = space.points(space.position(np.clip(1.0, space.low, space.high))[None])[0]
    if space.names is None:
        return ones, np.ones(space.dimension, dtype=bool)
    start = {name: kind.show(ones, slots.start) for name, kind, slots in space.placed} | given
    unknown = np.zeros(len(ones), dtype=bool)
    for name, _, slots in space.present(space.read(start)):
        unknown[slots] = name not in given
    return (start, unknown[space.free]) if unknown.any() else (x0, None)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return a function's parameters that have names of their own."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _for_every_parameter(model: Callable[..., Any], p0: Any, bounds: Any) -> tuple[Any, Any]:
    """Extend a start and bounds that leave parameters out, by the model's signature."""
    parameters = _parameters(model)[1:]
    if isinstance(p0, Mapping) or (p0 is None and isinstance(bounds, Mapping)):
        # A parameter that has a default, and is not mentioned, keeps it.
        needed = dict.fromkeys(p.name for p in parameters if p.default is p.empty)
        if p0 is not None:
            return p0 if needed.keys() <= p0.keys() else needed | dict(p0), bounds
        if needed.keys() <= bounds.keys():
            return None, bounds
        return needed | dict.fromkeys(p.name for p in parameters if p.name in bounds), bounds
    if p0 is not None:
        is_partly_named = isinstance(bounds, Mapping) and len(bounds) < np.size(p0) <= len(
            parameters
        )
        names = [p.name for p in parameters]
        return dict(zip(names, p0, strict=False)) if is_partly_named else p0, bounds
    count = sum(p.kind is not p.KEYWORD_ONLY for p in parameters)
    if bounds is None and not count:
        raise InputError(
            "The model's signature does not show its parameters. Give p0, or bounds to say how "
            "many there are, such as [(None, None)] * 3."
        )
    bounds = (-np.inf, np.inf) if bounds is None else bounds
    is_for_all = isinstance(bounds, tuple | list) and all(map(np.isscalar, bounds))
    return None, [tuple(bounds)] * count if is_for_all and count else bounds
