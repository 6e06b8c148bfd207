"""The kinds of variable that a space is made of."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import attrs

from thalweg.errors import InputError


@attrs.frozen
class Real:
    """A real variable. With `log`, it is searched evenly over its orders of magnitude."""

    low: float
    high: float
    log: bool = False

    def __attrs_post_init__(self) -> None:
        _check_range(self)
        if self.log and not 0 < self.low <= self.high < math.inf:
            raise InputError(f"{self} needs bounds that are positive and finite.")


@attrs.frozen
class Integer:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int

    def __attrs_post_init__(self) -> None:
        _check_range(self)
        # Beyond this a float no longer holds the halves that lie between whole numbers.
        if not all(abs(end) <= 2**51 and end == int(end) for end in (self.low, self.high)):
            raise InputError(f"{self} needs bounds that are whole numbers within ±2⁵¹.")


def _listed(values: Iterable[Any]) -> tuple[Any, ...]:
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        # A set's order changes from process to process, and with it what a seed gives.
        raise InputError(f"Choice takes a list of values, not {values!r}.")
    if not (listed := tuple(values)):
        raise InputError("Choice needs at least one value.")
    return listed


@attrs.frozen
class Choice:
    """One of several values of any type, in no order."""

    values: tuple[Any, ...] = attrs.field(converter=_listed)


def _check_range(variable: Real | Integer) -> None:
    low, high = variable.low, variable.high
    if not all(isinstance(end, numbers.Real) and not math.isnan(end) for end in (low, high)):
        raise InputError(f"{variable} needs bounds that are numbers.")
    if low > high:
        raise InputError(f"{variable} has reversed bounds: low is above high.")
