"""What every kind of variable tells a space about itself."""

import abc
import math
from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError
from thalweg.problems.variables.encodings import Encoding

When: TypeAlias = Mapping[str, Any] | None

MOST_ELEMENTS = 1_000_000
"""The limit on an array or an ordering. A population of a hundred of them takes 800 MB."""


class Variable(abc.ABC):
    """A variable takes `width` numbers of a point, one for each of its elements.

    Attributes:
        shape: That of its value; None for a single element.
        when: The values that other variables must have for this one to exist.
    """

    __slots__ = ()
    shape: tuple[int, ...] | None
    when: When

    def __repr__(self) -> str:
        fields = attrs.fields(type(self))  # type: ignore[arg-type]
        given = [
            f"{field.name}={value!r:.60}"
            for field in fields
            if (value := getattr(self, field.name)) is not field.default
        ]
        return f"{type(self).__name__}({', '.join(given)})"

    @property
    def width(self) -> int:
        """How many numbers it takes."""
        return 1 if self.shape is None else math.prod(self.shape)

    @property
    def needs_name(self) -> bool:
        """Whether its value is more than an element of an array of floats can be."""
        return self.shape is not None or bool(self.when)

    @property
    @abc.abstractmethod
    def ends(self) -> tuple[float, float]:
        """The least and the greatest that each of its numbers can be."""

    @property
    @abc.abstractmethod
    def count(self) -> float:
        """How many values it can take."""

    @property
    @abc.abstractmethod
    def encoding(self) -> Encoding:
        """How its numbers are searched."""

    @abc.abstractmethod
    def element(self, number: float) -> Any:
        """Return the element that a number stands for."""

    @abc.abstractmethod
    def elements(self, numbers: Matrix) -> NDArray[Any]:
        """Return the same for an array of numbers, in a new array."""

    @abc.abstractmethod
    def number(self, element: Any) -> float:
        """Return the number for an element, or for its text. An error says what it is not."""

    @abc.abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return its "kind" and its arguments, other than `when`, as plain data."""

    @classmethod
    @abc.abstractmethod
    def restore(cls, kind: str, **described: Any) -> Self:
        """Return the variable that was so described."""

    def show(self, point: Vector, start: int) -> Any:
        """Return the value whose numbers begin at `start`."""
        if self.shape is None:
            return self.element(point.item(start))
        return self.elements(point[start : start + self.width]).reshape(self.shape)

    def read(self, value: Any) -> list[float]:
        """Return the numbers of a value."""
        if self.shape is None:
            return [self.number(value)]
        elements = np.array(value, dtype=object)
        if elements.shape not in (self.shape, (self.width,), ()):
            raise InputError(f"has the shape {elements.shape}, not {self.shape}")
        return [*map(self.number, elements.flat)] * (self.width // elements.size)

    def matches(self, value: Any) -> list[float]:
        """Return the numbers for which it has a value that a condition names."""
        raise InputError("is no single Choice, Integer or Real with a step")


def check_when(variable: Variable, _: object, when: When) -> None:
    """Refuse a `when` that is no dict of names."""
    if when is not None and not (isinstance(when, Mapping) and all(type(k) is str for k in when)):
        raise InputError(
            f'when must be a dict such as {{"booster": "tree"}}, from the name of a variable to a '
            f"value or a list of them, not {when!r:.60}."
        )


def check_width(width: int, what: str) -> None:
    """Refuse a variable with too many elements, before any memory is taken for them."""
    if width > MOST_ELEMENTS:
        raise InputError(f"{what} has {width:,} elements; the limit is {MOST_ELEMENTS:,}.")
