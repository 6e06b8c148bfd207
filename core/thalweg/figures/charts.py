"""Charts as plain numbers, which can be sent to another process to be drawn."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

from thalweg.arrays import Matrix, Vector


class Line(NamedTuple):
    """A curve, with an optional band of two rows around it."""

    x: Vector
    y: Vector
    band: Matrix | None = None


@attrs.frozen(eq=False)
class Chart:
    """One figure. `kind` names it among its fellows, and a page prints `caption` beneath it."""

    kind: str
    title: str
    caption: str
    x_label: str


@attrs.frozen(eq=False)
class Lines(Chart):
    """Named curves. An axis with no limits is logarithmic if its values span decades.

    With `x_names`, x is a category: they label 0, 1, 2 and so on, and every point is marked.
    """

    series: Mapping[str, Line]
    y_label: str
    x_names: Sequence[str] = attrs.field(default=(), kw_only=True)
    y_limits: tuple[float, float] | None = None


@attrs.frozen(eq=False)
class Points(Chart):
    """Named clouds of points. A cloud whose y is NaN is a row of ticks on the worse edge.

    Attributes:
        steps: A curve over the points, which holds each y until the next x.
        x_names: The labels of x = 0, 1, 2 and so on, if x is a category.
        high_is_best: The y axis is then never logarithmic, which would crowd the best together.
    """

    series: Mapping[str, Line]
    y_label: str
    steps: Line | None = None
    x_names: Sequence[str] = ()
    x_is_log: bool = False
    high_is_best: bool = False


@attrs.frozen(eq=False)
class Shares(Chart):
    """A bar for each named share, from 0 to 1."""

    series: Mapping[str, float]


@attrs.frozen(eq=False)
class Boxes(Chart):
    """A box plot of each named sample, without the values that are not finite."""

    series: Mapping[str, Vector]


@attrs.frozen(eq=False)
class Ranks(Chart):
    """Named ranks, best first. A bar joins each of `groups`, given by its first and last place."""

    series: Mapping[str, float]
    groups: Sequence[tuple[int, int]]


@attrs.frozen(eq=False)
class Fitted(Chart):
    """Observed points with a curve through them, above their residuals."""

    y_label: str
    points: Line
    residuals: Vector
    curve: Line
    band_label: str


@attrs.frozen(eq=False)
class Parallel(Chart):
    """A line for each row across an axis for each name, on which the best is at the bottom."""

    names: Sequence[str]
    high_is_best: Sequence[bool]
    rows: Matrix
    knee: Vector
