"""What an objective returns when one call gives more than a value."""

from collections.abc import Mapping
from typing import Any

import attrs
from numpy.typing import ArrayLike


@attrs.frozen(eq=False)
class Outcome:
    """The value, constraints and extras of one call, so that a costly run is made only once.

    Args:
        value: The objective, or the residuals of a fit.
        constraints: Numbers that are at most 0 where the point is feasible: a sequence, or a dict
            of names.
        equalities: Numbers that are 0 where it is, likewise.
        extras: A dict of plain data to store and show. It is never optimised.
    """

    value: Any
    constraints: ArrayLike | Mapping[str, ArrayLike] = attrs.field(default=(), kw_only=True)
    equalities: ArrayLike | Mapping[str, ArrayLike] = attrs.field(default=(), kw_only=True)
    extras: Mapping[str, Any] | None = attrs.field(default=None, kw_only=True)
