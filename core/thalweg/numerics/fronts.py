"""The geometry of fronts. Each row is a point, and each column an objective to be minimised."""

import math

import numpy as np

from thalweg.arrays import Indices, Matrix, Vector

MARGIN = 0.1
"""How far beyond a front's worst values its usual reference point lies, as a share of its range."""

# Exact hypervolume takes about n^(objectives / 2) steps. Past this many it is estimated.
_MOST_STEPS = 1e10


def nondominated(objectives: Matrix) -> Indices:
    """Return the rows that no other dominates; of equal rows, the first."""
    import moocore

    if len(objectives) < 2:
        return np.arange(len(objectives))
    return np.flatnonzero(moocore.is_nondominated(objectives))


def ranks(objectives: Matrix) -> Indices:
    """Return the layer of each row, which is 0 for the front."""
    import moocore

    return np.asarray(moocore.pareto_rank(objectives)) if len(objectives) else np.arange(0)


def spans(objectives: Matrix) -> Vector:
    """Return each objective's range, or its size where it has none."""
    span, size = np.ptp(objectives, axis=0), np.abs(objectives[0])
    return np.where(span > 0, span, np.where(size > 0, size, 1))


def scaled(objectives: Matrix) -> Matrix:
    """Return the rows with each objective's best at 0 and its worst at 1."""
    return np.asarray((objectives - objectives.min(axis=0)) / spans(objectives))


def hypervolume(objectives: Matrix, reference: Vector) -> float:
    """Return the volume that the rows dominate, up to the reference point."""
    import moocore

    inside = objectives[(objectives < reference).all(axis=1)]
    if not len(inside):
        return 0.0
    sides = reference - inside.min(axis=0)
    unit, count = (inside - reference) / sides, len(reference)
    is_exact = count <= 4 or len(unit) <= 12 or len(unit) ** (count / 2) <= _MOST_STEPS
    measure = moocore.hypervolume if is_exact else moocore.hv_approx
    return float(measure(unit, ref=np.zeros(count))) * math.prod(sides.tolist())


def knee(objectives: Matrix) -> int:
    """Return the row that bulges farthest towards the ideal point, once ranges are equal.

    A straight or hollow front has no bulge, and gives its most balanced row.
    """
    unit = scaled(objectives)
    sums = unit.sum(axis=1)
    has_bulge = sums.min() < sums[unit.argmin(axis=0)].min() - 0.01
    top = int(sums.argmin())
    # With over two objectives, the best of each need not be the corners, which pass for bulges.
    is_inside = unit[top].max() < (1 if unit.shape[1] == 2 else 0.5)
    return top if has_bulge and is_inside else int(unit.max(axis=1).argmin())


def thin(objectives: Matrix, count: int) -> Indices:
    """Return up to `count` rows that are evenly spread, with the best of each objective."""
    kept = np.arange(len(objectives))
    if len(kept) <= count:
        return kept
    from scipy.spatial import KDTree

    unit = scaled(objectives)
    ends = np.unique(unit.argmin(axis=0))[:count]
    while (excess := len(kept) - count) > 0:
        found = KDTree(unit[kept]).query(unit[kept], k=[2])
        gaps, nearest = np.ravel(found[0]), np.ravel(found[1])
        is_end = np.isin(kept, ends)
        gaps[is_end] = np.inf
        # Of two neighbours only one goes in a pass, or a hole would open.
        place = gaps.argsort(kind="stable").argsort()
        may_go = np.flatnonzero(((place > place[nearest]) | is_end[nearest]) & ~is_end)
        may_go = may_go if len(may_go) else np.flatnonzero(~is_end)
        going = may_go[gaps[may_go].argsort(kind="stable")][: min(excess, len(kept) // 8 + 1)]
        kept = np.delete(kept, going)
    return kept
