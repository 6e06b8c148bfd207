"""Variables that are numbers, or arrays of them."""

import contextlib
import math
import numbers
import operator
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from thalweg.arrays import Matrix
from thalweg.errors import InputError
from thalweg.files import plain
from thalweg.problems.variables.base import Variable, When, check_when, check_width
from thalweg.problems.variables.encodings import (
    ROUNDING,
    Encoding,
    Logarithm,
    LogSteps,
    Steps,
    Whole,
)

COMPLEX = "{} cannot be complex. Give the real and the imaginary part a variable each."

_LARGEST_WHOLE = 2**51  # Beyond this a float no longer holds the halves between whole numbers.
_MOST_STEPS = 1e13  # from zero. With more, the rounding of a logarithm could skip a step.
_PLAIN, _LOGARITHM, _WHOLE = Encoding(), Logarithm(), Whole()


def _shape(given: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    with contextlib.suppress(TypeError, ValueError):
        shape = tuple(map(operator.index, given if np.ndim(given) else [given]))
        if min(shape) > 0:
            return shape
    raise InputError(
        f"shape must be a positive whole number or a tuple of them, not {given!r:.60}."
    )


@attrs.frozen(repr=False)
class _Number(Variable):
    low: float
    high: float
    log: bool = False
    step: float | None = None
    shape: tuple[int, ...] | None = attrs.field(default=None, converter=_shape)
    when: When = attrs.field(default=None, validator=check_when, hash=False)

    def __attrs_post_init__(self) -> None:
        low, high, step = self.low, self.high, self.step
        if not all(isinstance(end, numbers.Real) and not math.isnan(end) for end in (low, high)):
            raise InputError(f"{self} needs bounds that are numbers.")
        if low > high:
            raise InputError(f"{self} has reversed bounds: low is above high.")
        if self.log and not 0 < low <= high < math.inf:
            raise InputError(f"{self} needs bounds that are positive and finite.")
        if step is not None and not (isinstance(step, numbers.Real) and 0 < step < math.inf):
            raise InputError(f"{self} needs a step that is a positive number.")
        if self._has_steps and not max(abs(low), abs(high)) <= _MOST_STEPS * (step or 1):
            raise InputError(f"{self} needs bounds within {_MOST_STEPS:g} steps of zero.")
        if self.shape is not None:
            check_width(self.width, str(self))

    @property
    def ends(self) -> tuple[float, float]:
        low, high = float(self.low), float(self.high)
        if not self._has_steps:
            return low, high
        last = Steps(low, float(self.step or 1), high).decode(np.array([self._levels - 1]))
        return low, min(last.item(), high)

    @property
    def count(self) -> float:
        try:
            return float(self._levels**self.width)
        except OverflowError:
            return math.inf

    @property
    def encoding(self) -> Encoding:
        if not self._has_steps:
            return _LOGARITHM if self.log else _PLAIN if self.step is None else _WHOLE
        (low, high), step = self.ends, float(self.step or 1)
        return (LogSteps if self.log else Steps)(low, step, high)

    def number(self, element: Any) -> float:
        if isinstance(element, complex | np.complexfloating):
            raise InputError(COMPLEX.format("is no real number: it").removesuffix("."))
        try:
            return float(np.asarray(element).item())
        except (TypeError, ValueError):
            raise InputError("is not a number") from None

    def matches(self, value: Any) -> list[float]:
        if self.step is None or self.shape is not None:
            return super().matches(value)
        with contextlib.suppress(InputError):
            (low, high), step = self.ends, float(self.step)
            if abs((steps := (self.number(value) - low) / step) - np.rint(steps)) <= ROUNDING:
                number = Steps(low, step, high).decode(np.array([steps])).item()
                return [number] if 0 <= np.rint(steps) < self._levels else []
        return []

    def describe(self) -> dict[str, Any]:
        # Only what is given, since a journal or a study is known by its space's description.
        given = {"low": float(self.low), "high": float(self.high)}
        if self._has_steps:
            given |= {"log": bool(self.log), "step": float(self.step or 1)}
        described: dict[str, Any] = plain(given | ({"shape": self.shape} if self.shape else {}))
        return described

    @property
    def _has_steps(self) -> bool:
        """Whether its values are counted in steps from `low`."""
        return self.step is not None

    @property
    def _levels(self) -> float:
        """How many values each element can take."""
        if self.step is None:
            return 1.0 if self.low == self.high else math.inf
        low, high = float(self.low), float(self.high)
        slack = ROUNDING + math.ulp(max(abs(low), abs(high))) / self.step * self._has_steps
        return math.floor((high - low) / self.step + slack) + 1.0


@attrs.frozen(repr=False)
class Real(_Number):
    """A real variable.

    Args:
        low: The least value.
        high: The greatest.
        log: Search it evenly over its orders of magnitude.
        step: Take only `low`, `low + step` and so on, up to `high`.
        shape: Make it an array of this shape, whose elements all have these bounds.
        when: Other variables' names, each with the value or values for which this one exists.
    """

    def element(self, number: float) -> float:
        return number

    def elements(self, numbers: Matrix) -> Matrix:
        return numbers.copy()

    def describe(self) -> dict[str, Any]:
        return {"kind": "log" if self.log else "real", **super().describe()}

    @classmethod
    def restore(cls, kind: str, **described: Any) -> Self:
        described = {key: value for key, value in described.items() if value is not None}
        described = {"low": -math.inf, "high": math.inf, "log": kind == "log", **described}
        return cls(**described)


@attrs.frozen(repr=False)
class Integer(_Number):
    """A whole number from `low` to `high`, both included. The arguments are those of `Real`."""

    low: int
    high: int
    log: bool = False
    step: int = 1
    shape: tuple[int, ...] | None = attrs.field(default=None, converter=_shape)
    when: When = attrs.field(default=None, validator=check_when, hash=False)

    def __attrs_post_init__(self) -> None:
        if not (isinstance(self.step, numbers.Real) and self.step % 1 == 0):
            raise InputError(f"{self} needs a step that is a whole number.")
        super().__attrs_post_init__()
        if not all(abs(end) <= _LARGEST_WHOLE and end == int(end) for end in (self.low, self.high)):
            raise InputError(f"{self} needs bounds that are whole numbers within ±2⁵¹.")

    def element(self, number: float) -> int:
        return int(number)

    def elements(self, numbers: Matrix) -> NDArray[np.int_]:
        return numbers.astype(int)

    def describe(self) -> dict[str, Any]:
        return {"kind": "integer", **super().describe()}

    @classmethod
    def restore(cls, kind: str, **described: Any) -> Self:
        described |= {key: int(described.get(key, 1)) for key in ("low", "high", "step")}
        return cls(**described)

    @property
    def _has_steps(self) -> bool:
        return bool(self.log or self.step != 1)


@attrs.frozen(repr=False)
class Pair(Real):
    """A real variable that was written `(low, high)`. The space checks it, knowing its name."""

    def __attrs_post_init__(self) -> None:
        pass
