"""Finding an input that gives a target away, such as the same weight in other units."""

from collections.abc import Iterator, Sequence

import numpy as np

from thalweg import Vector
from thalweg_neural.preparation.variables import Variable, listing

_QUANTITY_LEFT, _CLASSES_LEFT = 1e-3, 0.02
"""The share of a target's variation that a suspect leaves unexplained: about that of rounding,
or of a few mistyped labels."""

_FEWEST_ROWS = 15
"""On fewer, one of many columns can match a target by chance."""

_MOST_ROWS = 5000  # A near-exact relation shows in any sample.
_NEAR_THE_BEST = 10  # Two copies of a target can differ this much by their rounding alone.


def suspected_leaks(inputs: Sequence[Variable], targets: Sequence[Variable]) -> Iterator[str]:
    """Word a warning for each target that one of several inputs settles by itself."""
    if len(inputs) < 2:
        return
    # Shuffled, so that the order of the file cannot pass for a relation.
    rows = np.random.default_rng(0).permutation(len(targets[0].values))[:_MOST_ROWS]
    for target in targets:
        measure = _classes_left if target.labels else _quantity_left
        limit = _CLASSES_LEFT if target.labels else _QUANTITY_LEFT
        actual = target.values[rows]
        left = {v.name: measure(v.values[rows], actual, bool(v.labels)) for v in inputs}
        # Beside a copy of the target, a column that is merely very good is no suspect.
        limit = min(limit, _NEAR_THE_BEST * min(left.values()) + limit / 100)
        if names := [name for name, share in left.items() if share <= limit]:
            yield (
                f"Suspected leak: {target.name} follows almost exactly from {listing(names)}. "
                "If that is not known when you predict, the test scores are too good. Drop it."
            )


@np.errstate(all="ignore")
def _quantity_left(column: Vector, target: Vector, is_category: bool) -> float:
    """The share of variance left by the labels' means, a straight line, or a monotone curve."""
    known = ~np.isnan(column)
    column, target = column[known], target[known]
    if len(column) < max(_FEWEST_ROWS, len(known) / 2):
        return 1.0
    codes = np.unique(column, return_inverse=True)[1]
    if is_category:
        means = np.bincount(codes, target) / np.bincount(codes)
        spare = len(column) - len(means)
        left = np.sum((target - means[codes]) ** 2) / spare / target.var()
        return float(np.fmin(left, 1.0)) if spare >= _FEWEST_ROWS else 1.0
    ranks = np.unique(target, return_inverse=True)[1]
    correlation = np.corrcoef([column, target, codes, ranks])
    return float(np.nanmin([1.0, 1 - correlation[0, 1] ** 2, 1 - correlation[2, 3] ** 2]))


def _classes_left(column: Vector, classes: Vector, is_category: bool) -> float:
    """How often neighbours in the column's order differ in class, as a share of chance.

    Missing cells sort together, so a column that is filled in for one class alone is found too.
    """
    order = np.argsort(column, kind="stable")
    column, classes = np.nan_to_num(column[order], nan=np.inf), classes[order]
    shares = np.unique(classes, return_counts=True)[1] / len(classes)
    differs = classes[1:] != classes[:-1]
    if is_category:
        differs = differs[column[1:] == column[:-1]]
    by_chance = len(differs) * float(1 - shares @ shares)
    unavoidable = 0 if is_category else len(shares) - 1
    return (int(differs.sum()) - unavoidable) / by_chance if by_chance >= _FEWEST_ROWS else 1.0
