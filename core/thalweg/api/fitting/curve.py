"""A model as `curve_fit` calls it, and the fitted curve that the result keeps."""

import pickle
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from thalweg.api.fitting import data
from thalweg.arrays import Vector
from thalweg.errors import InputError, ReturnError


def predict(
    model: Callable[..., Any],
    x: Any,
    parameters: Any,
    named: Mapping[str, Any],
    shape: tuple[int, ...] | None = None,
) -> Vector:
    """Return the model's values, which must be real numbers, and of this shape if one is given."""
    # NumPy's floats give NaN or inf where Python's raise. That is a failed step, and no fault.
    named = {name: np.float64(v) if isinstance(v, float) else v for name, v in named.items()}
    try:
        with np.errstate(all="ignore"):
            predicted = np.asarray(model(x, *parameters, **named))
    except TypeError as error:
        # A model may convert dates itself, so they are refused only once it has failed on them.
        if data.holds_dates(x):
            raise ReturnError(data.DATES.format("x")) from error
        raise
    if (shape is None or predicted.shape in (shape, ())) and predicted.dtype.kind in "fiu":
        return predicted
    if data.holds_dates(predicted):
        raise ReturnError(data.DATES.format("x"))
    raise ReturnError(
        f"The model must return real numbers shaped like y{f', {shape}' if shape else ''}, but "
        f"returned {predicted.dtype} of shape {predicted.shape}."
    )


@attrs.frozen(eq=False)
class Curve:
    """A model with its fitted parameters: `fit.model(x)`. `sigma` is that of the observations."""

    function: Callable[..., Any] | None
    parameters: Any
    sigma: Vector

    def __call__(self, x: Any) -> Vector:
        return self.at(data.independent(x), self.parameters)

    def at(self, x: Any, parameters: Any) -> Vector:
        """Return the values for other parameters, at an `x` that is already converted."""
        if self.function is None:
            raise InputError("This fit was pickled without its model, which cannot be pickled.")
        if isinstance(parameters, dict):
            return predict(self.function, x, (), parameters).astype(float)
        return predict(self.function, x, parameters, {}).astype(float)

    def __reduce__(self) -> tuple[Any, ...]:
        # A result must go on travelling between processes, whatever its model is.
        import cloudpickle

        try:
            function = cloudpickle.dumps(self.function)
        except (TypeError, pickle.PicklingError):
            function = pickle.dumps(None)
        return _unpickled, (function, self.parameters, self.sigma)


def _unpickled(function: bytes, parameters: Any, sigma: Vector) -> Curve:
    return Curve(pickle.loads(function), parameters, sigma)
