"""Variables over a list of values of any type: one of them, or all of them in some order."""

import contextlib
import functools
import math
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError
from thalweg.files import plain
from thalweg.problems.variables.base import Variable, When, check_when, check_width
from thalweg.problems.variables.encodings import Encoding, Index, Ranks

_LARGEST_FACTORIAL = 170  # that a float holds
_LISTED = 30  # values in a message


def _listed(values: Iterable[Any], kind: str = "Choice") -> tuple[Any, ...]:
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        # A set's order changes from process to process, and with it what a seed gives.
        raise InputError(f"{kind} takes a list of values, not {values!r}.")
    if not (listed := tuple(values)):
        raise InputError(f"{kind} needs at least one value.")
    return listed


def _items(given: int | Iterable[Any]) -> Sequence[Any]:
    items: Sequence[Any]
    if isinstance(given, numbers.Integral):
        check_width(int(given), "The Permutation")
        items = range(int(given)) or _listed((), "Permutation")
    else:
        items = _listed(given, "Permutation")  # type: ignore[arg-type]
        check_width(len(items), "The Permutation")
    return items


class _Listed(Variable):
    """Its numbers are indices into `options`."""

    __slots__ = ()

    @property
    def options(self) -> Sequence[Any]:
        raise NotImplementedError

    @property
    def needs_name(self) -> bool:
        return True

    @property
    def ends(self) -> tuple[float, float]:
        return 0, len(self.options) - 1

    def element(self, number: float) -> Any:
        return self.options[int(number)]

    def elements(self, numbers: Matrix) -> NDArray[Any]:
        options: NDArray[Any] = np.fromiter(self.options, dtype=object)[numbers.astype(int)]
        return options

    def number(self, element: Any) -> float:
        return self._indices(element)[0]

    def _indices(self, element: Any) -> list[float]:
        """Return where an element is listed: as itself, else as an equal, else as it is written."""
        for is_same in (_is_identical, _is_equal, _is_written):
            if found := [float(i) for i, own in enumerate(self.options) if is_same(own, element)]:
                return found
        more = " and more" * (len(self.options) > _LISTED)
        raise InputError(f"is not in {list(self.options[:_LISTED])}{more}")


@attrs.frozen(repr=False)
class Choice(_Listed):
    """One of several values of any type, in no order. `when` is as for `Real`."""

    values: tuple[Any, ...] = attrs.field(converter=_listed)
    when: When = attrs.field(default=None, validator=check_when, hash=False)
    shape = None

    @property
    def options(self) -> Sequence[Any]:
        return self.values

    @property
    def count(self) -> float:
        return float(len(self.values))

    @property
    def encoding(self) -> Encoding:
        return Index()

    def matches(self, value: Any) -> list[float]:
        with contextlib.suppress(InputError):
            return self._indices(value)
        return []

    def describe(self) -> dict[str, Any]:
        return {"kind": "choice", "values": plain(self.values)}

    @classmethod
    def restore(cls, kind: str, **described: Any) -> Self:
        return cls(**described)


@attrs.frozen(repr=False)
class Permutation(_Listed):
    """A list of all the items in some order; given a count n, of 0 to n − 1."""

    items: Sequence[Any] = attrs.field(converter=_items, alias="items_or_count")
    when: When = attrs.field(default=None, validator=check_when, hash=False)

    @property
    def shape(self) -> tuple[int]:  # type: ignore[override]
        return (len(self.items),)

    @property
    def options(self) -> Sequence[Any]:
        return self.items

    @property
    def count(self) -> float:
        return float(math.factorial(self.width)) if self.width <= _LARGEST_FACTORIAL else math.inf

    @property
    def encoding(self) -> Encoding:
        return Ranks()

    def elements(self, numbers: Matrix) -> NDArray[Any]:
        if all(type(item) is int for item in self.items):  # So that they can index an array.
            return np.asarray(self.items).take(numbers.astype(int))
        return super().elements(numbers)

    def show(self, point: Vector, start: int) -> list[Any]:
        indices, items = point[start : start + self.width].astype(int).tolist(), self.items
        return indices if isinstance(items, range) else [items[index] for index in indices]

    def read(self, value: Any) -> list[float]:
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise InputError("is not a list of its items")
        order: dict[float, None] = {}
        for item in value:
            try:
                indices = self._by_text.get(repr(plain(item)), [])
                indices = indices if len(indices) == 1 else self._indices(item)
            except InputError as error:
                raise InputError(f"holds {item!r:.60}, which {error}") from None
            # An item that is listed twice takes its places in turn.
            if (index := next((each for each in indices if each not in order), None)) is None:
                raise InputError(f"holds {item!r:.60} too often")
            order[index] = None
        if len(order) != self.width:
            raise InputError(f"has {len(order)} of its {self.width} items")
        return list(order)

    def describe(self) -> dict[str, Any]:
        is_count = isinstance(self.items, range)
        return {"kind": "permutation", "items": self.width if is_count else plain(self.items)}

    @classmethod
    def restore(cls, kind: str, **described: Any) -> Self:
        return cls(described["items"], described.get("when"))

    @functools.cached_property
    def _by_text(self) -> dict[str, list[float]]:
        """Finds most items without a search, which would make reading an ordering quadratic."""
        found: dict[str, list[float]] = {}
        for index, item in enumerate(map(plain, self.items)):
            is_int = type(item) is int  # A table gives these as floats, or as text.
            for spelling in (item, str(item), float(item)) if is_int else (item,):
                found.setdefault(repr(spelling), []).append(float(index))
        return found


def _is_identical(own: Any, given: Any) -> bool:
    return own is given or (type(own) is type(given) and _is_equal(own, given))


def _is_equal(own: Any, given: Any) -> bool:
    try:
        equal = own == given
    except ValueError:  # Arrays of different shapes.
        return False
    return bool(equal) if isinstance(equal, bool | np.bool_) else np.array_equal(own, given)


def _is_written(own: Any, given: Any) -> bool:
    """Whether `given` is what a journal, a table or a command line holds for `own`."""
    if not isinstance(given, str):
        return isinstance(given, list | dict) and plain(own) == given
    if isinstance(own, bool | np.bool_):
        return given.lower() == str(own).lower()
    if isinstance(own, int | float | np.number):
        with contextlib.suppress(ValueError):
            return bool(float(given) == own)
    return given in (str(own), str(plain(own)))
