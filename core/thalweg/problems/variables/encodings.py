"""How the numbers of a point become the coordinates that algorithms search, and back.

An encoding works on the last axis. Variables whose encodings are equal are converted in one call,
so a thousand log variables cost no more calls than one.
"""

import decimal
import functools
import math
from typing import ClassVar

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector

ROUNDING = 1e-9
"""A number that is within this share of a step from a value is that value."""

_EXACT_POWERS = 22  # 10²² is the largest power of ten that a float holds exactly.


@attrs.frozen
class Encoding:
    """The plain encoding, in which a number is its own coordinate."""

    is_integral: ClassVar[bool] = False
    """Whether whole coordinates reach every value, and there is nothing between them."""
    is_categorical: ClassVar[bool] = False
    is_ordering: ClassVar[bool] = False
    misfit: ClassVar[str] = ""
    """What to say of a number that an integral encoding cannot give."""

    def encode(self, numbers: Matrix) -> Matrix:
        """Return the coordinates of numbers."""
        return numbers

    def decode(self, coordinates: Matrix) -> Matrix:
        """Return the numbers at coordinates. The space clips them to their bounds."""
        return coordinates

    def stretch(self, numbers: Vector) -> Vector | float:
        """Return the derivative of each number by its coordinate."""
        return 1.0

    def span(self, low: Vector, high: Vector) -> tuple[Vector, Vector]:
        """Return the range of the coordinates, in which rounding gives the ends a full share."""
        margin = self.is_integral / 2
        return self.encode(low) - margin, self.encode(high) + margin


@attrs.frozen
class Logarithm(Encoding):
    """Each order of magnitude gets the same length."""

    def encode(self, numbers: Matrix) -> Matrix:
        return np.log(numbers)

    def decode(self, coordinates: Matrix) -> Matrix:
        return np.exp(coordinates)

    def stretch(self, numbers: Vector) -> Vector:
        return numbers


@attrs.frozen
class Whole(Encoding):
    """The coordinate, rounded."""

    is_integral = True
    misfit = "is not a whole number"

    def decode(self, coordinates: Matrix) -> Matrix:
        return np.floor(coordinates + 0.5)


@attrs.frozen
class Index(Whole):
    """The place of a value in a list that has no order."""

    is_categorical = True


@attrs.frozen
class Steps(Encoding):
    """The coordinate counts steps from `low`."""

    is_integral = True
    misfit = "is not a whole number of steps from the lower of its bounds"

    low: float
    step: float
    high: float

    def encode(self, numbers: Matrix) -> Matrix:
        return np.rint((numbers - self.low) / self.step)

    def decode(self, coordinates: Matrix) -> Matrix:
        numbers = self._clean(self.low + np.floor(coordinates + 0.5) * self.step)
        return np.where(np.abs(numbers - self.high) <= ROUNDING * self.step, self.high, numbers)

    def stretch(self, numbers: Vector) -> Vector | float:
        return self.step

    def _clean(self, numbers: Matrix) -> Matrix:
        """Round to the decimals that `low` and `step` were written with: 0.1 + 0.2 is 0.3."""
        if self._decimals > _EXACT_POWERS:
            exact = [round(number, self._decimals) for number in numbers.ravel().tolist()]
            return np.array([number + 0.0 for number in exact]).reshape(numbers.shape)
        # A float with no digits to spare, as with steps of π/4, would only be disturbed.
        has_spare_digits = np.abs(numbers) < 1e15 / 10.0**self._decimals
        return np.where(has_spare_digits, numbers.round(self._decimals), numbers) + 0.0

    @functools.cached_property
    def _decimals(self) -> int:
        written = (decimal.Decimal(repr(number)).normalize() for number in (self.low, self.step))
        return max(0, *(-int(number.as_tuple().exponent) for number in written))


@attrs.frozen
class LogSteps(Steps):
    """Steps that are searched on a log scale.

    The coordinate is the logarithm, in units so fine that whole ones tell the two highest values
    apart. Lower values are each reached from a run of whole coordinates.
    """

    def encode(self, numbers: Matrix) -> Matrix:
        return np.rint(self._logarithm(numbers))

    def decode(self, coordinates: Matrix) -> Matrix:
        numbers = self.low * np.exp(np.floor(coordinates + 0.5) / self._units)
        return super().decode((numbers - self.low) / self.step)

    def stretch(self, numbers: Vector) -> Vector:
        return numbers / self._units

    def span(self, low: Vector, high: Vector) -> tuple[Vector, Vector]:
        below, above = np.maximum(low - self.step / 2, low / 2), high + self.step / 2
        first = np.ceil(self._logarithm(below))
        last = np.maximum(np.floor(self._logarithm(above)), self.encode(high))
        return first - 0.5, last + 0.5

    def _logarithm(self, numbers: Matrix) -> Matrix:
        return self._units * np.log(numbers / self.low)

    @property
    def _units(self) -> int:
        return math.ceil(self.high / self.step) + 1


@attrs.frozen
class Ranks(Encoding):
    """Random keys (Bean, 1994): each item has a coordinate, and they are sorted by it.

    The numbers are the items' indices in that order. Encoded, each item's coordinate is its place.
    """

    is_integral = True
    is_ordering = True
    misfit = "is out of place in an ordering that repeats an item"

    # Two orderings are never sorted together.
    _identity: object = attrs.field(factory=object, init=False)

    def encode(self, numbers: Matrix) -> Matrix:
        return numbers.argsort(axis=-1, kind="stable").astype(float)

    def decode(self, coordinates: Matrix) -> Matrix:
        return self.encode(coordinates)

    def stretch(self, numbers: Vector) -> float:
        return 0.0

    def span(self, low: Vector, high: Vector) -> tuple[Vector, Vector]:
        return low - 0.5, high + 0.5
