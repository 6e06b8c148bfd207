"""Activation functions. Each works in place, in the precision of its argument."""

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.lib.introspect import opt_func_info
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]

_TANH_KERNEL = opt_func_info("^tanh$").get("tanh", {}).get("dd", {}).get("current", "")
_TANH_IS_SLOW = _TANH_KERNEL == "X86_V3" or "AVX2" in _TANH_KERNEL
"""NumPy's tanh looks up tables, which is quick with AVX-512. With AVX2 it takes twice an exp."""

_EXP_PAYS_FROM = {4: 8000, 8: 1000}
"""For each size of a float, the number of them that repays four more calls of NumPy."""


@attrs.frozen
class Activation:
    """A function, and its slope written in terms of its own output."""

    name: str
    apply: Callable[[Floats], object] = attrs.field(repr=False)
    slope: Callable[[Floats], Floats] = attrs.field(repr=False)


def _tanh(z: Floats) -> None:
    if _TANH_IS_SLOW and z.size >= _EXP_PAYS_FROM[z.itemsize]:
        tanh_by_exp(z)
    else:
        np.tanh(z, out=z)


@np.errstate(over="ignore", under="ignore")
def tanh_by_exp(z: Floats) -> None:
    """2 / (1 + exp(−2z)) − 1, to a few roundings of 1. An overflow gives the right limit."""
    z *= -2.0
    np.exp(z, out=z)
    z += 1.0
    np.divide(2.0, z, out=z)
    z -= 1.0


def _tanh_slope(a: Floats) -> Floats:
    slope = a * a
    return np.subtract(1.0, slope, out=slope)


def _logistic(z: Floats) -> None:
    # By way of tanh, whose tails end in 0 and not in subnormals, which slow every later product.
    z *= 0.5
    _tanh(z)
    z *= 0.5
    z += 0.5


def _logistic_slope(a: Floats) -> Floats:
    slope = 1.0 - a
    slope *= a
    return slope


def _softsign(z: Floats) -> None:
    divisor = np.abs(z)
    divisor += 1.0
    z /= divisor


def _softsign_slope(a: Floats) -> Floats:
    slope = np.abs(a)
    slope -= 1.0
    return np.square(slope, out=slope)


def _relu(z: Floats) -> None:
    np.maximum(z, 0.0, out=z)


def _relu_slope(a: Floats) -> Floats:
    return (a > 0.0).astype(a.dtype)


def _gaussian(z: Floats) -> None:
    # z is minus a squared distance. Rounding can lift it above 0, and far below -60 its
    # exponential is subnormal in single precision, which slows every later product.
    z.clip(-60.0, 0.0, out=z)
    np.exp(z, out=z)


LOGISTIC = Activation("logistic", _logistic, _logistic_slope)
GAUSSIAN = Activation("gaussian", _gaussian, np.copy)

ACTIVATIONS = {
    "tanh": Activation("tanh", _tanh, _tanh_slope),
    "logistic": LOGISTIC,
    "softsign": Activation("softsign", _softsign, _softsign_slope),
    "relu": Activation("relu", _relu, _relu_slope),
}
"""Those that a perceptron can be given."""
