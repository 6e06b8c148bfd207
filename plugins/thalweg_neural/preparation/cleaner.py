"""Filling gaps and pulling in outliers, as learned from the training rows."""

import attrs
import numpy as np

from thalweg import Matrix, Vector

_TAIL = 0.02  # The usual range is the middle 96%, so up to one cell in fifty may be wild.
_NO_LIMIT = 1e300  # JSON has no infinity, and differences of this do not overflow.
# Quantiles are settled long before a million rows.
_MOST_ROWS = 50_000


@attrs.frozen(eq=False)
class Cleaner:
    """Per input: the value that stands in for NaN, and the range that is left as it is.

    Outside the range, an excess `e` shrinks to `w ln(1 + e/w)`, with `w` half the range. The
    order of values is kept, and one wild cell can flatten neither a column nor a prediction.
    """

    fill: Vector
    low: Vector
    high: Vector

    @classmethod
    def fit(cls, inputs: Matrix, classes: bool, tame: bool = True) -> "Cleaner":
        """Learn from training rows. `classes` says that no target is a quantity."""
        ordered = np.sort(inputs[:: -(-len(inputs) // _MOST_ROWS)], axis=0)
        last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
        tail = np.ceil(_TAIL * last).astype(np.intp)
        low, below, above, high = (
            np.nan_to_num(ordered[ranks, np.arange(len(last))])
            for ranks in (tail, last // 2, (last + 1) // 2, last - tail)
        )
        least, most = np.nan_to_num(np.fmin.reduce(inputs)), np.nan_to_num(np.fmax.reduce(inputs))
        fill = below / 2 + above / 2
        # The median of a 0/1 input would pass off an unknown label as the commonest one.
        shares = (ordered == 1).sum(axis=0)
        binary = (shares + (ordered == 0).sum(axis=0) == last + 1) & (least == 0) & (most == 1)
        fill[binary] = (shares / (last + 1))[binary]
        if not tame:
            return cls(fill, np.full_like(fill, -_NO_LIMIT), np.full_like(fill, _NO_LIMIT))
        sparse = low >= high
        low[sparse], high[sparse] = least[sparse], most[sparse]
        low, high = np.clip([low, high], -_NO_LIMIT, _NO_LIMIT)
        # A quantity often follows an input far into its tail; a class seldom does.
        reach = (0.0 if classes else 2.0) * (high - low)
        return cls(fill, low - reach, high + reach)

    def apply(self, inputs: Matrix) -> Matrix:
        """Clean `inputs` in place, and return it."""
        np.copyto(inputs, self.fill, where=np.isnan(inputs))
        rows, columns = np.nonzero((inputs < self.low) | (inputs > self.high))
        wild, low, high = inputs[rows, columns], self.low[columns], self.high[columns]
        edge, width = np.clip(wild, low, high), high / 2 - low / 2
        # As a difference of logarithms, this neither overflows nor divides by a width of zero.
        grown = np.log(width + np.abs(wild - edge)) - np.log(np.where(width > 0, width, 1))
        inputs[rows, columns] = edge + np.sign(wild - edge) * width * grown
        return inputs
