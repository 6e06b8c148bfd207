"""Ranking by several objectives, as in NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002)."""

import numpy as np

from thalweg import Indices, Matrix, Vector


def layers(objectives: Matrix, violations: Vector) -> Indices:
    """Return the non-domination rank of each point, from 0. Infeasible ones follow by violation."""
    import moocore

    ranks, is_feasible = np.zeros(len(violations), dtype=np.intp), violations == 0
    if is_feasible.any():
        feasible = objectives[is_feasible]
        is_single = feasible.shape[1] == 1
        ranks[is_feasible] = _places(feasible[:, 0]) if is_single else moocore.pareto_rank(feasible)
    if not is_feasible.all():
        ranks[~is_feasible] = ranks.max() + 1 + _places(violations[~is_feasible])
    return ranks


def crowding(objectives: Matrix, ranks: Indices) -> Vector:
    """Return the sum over objectives of the gap between each point's neighbours in its layer.

    Gaps are shares of the layer's range, and the ends of a layer get infinity.
    """
    distances = np.zeros(len(ranks))
    # Sorted by rank and then by an objective, every layer is one run, in the same place each time.
    sizes = np.bincount(ranks)
    sizes = sizes[sizes > 0]
    last = sizes.cumsum() - 1
    first = last - sizes + 1
    with np.errstate(all="ignore"):
        for column in objectives.T:
            order = np.lexsort((column, ranks))
            values, gaps = column[order], np.empty(len(order))
            gaps[1:-1] = (values[2:] - values[:-2]) / (values[last] - values[first]).repeat(sizes)[
                1:-1
            ]
            gaps[first] = gaps[last] = np.inf
            distances[order] += np.fmax(gaps, 0)
    return distances


def best_first(objectives: Matrix, violations: Vector) -> Indices:
    """Order points by the crowded comparison: the lower rank, then the larger distance."""
    ranks = layers(objectives, violations)
    return np.lexsort((-crowding(objectives, ranks), ranks))


def _places(values: Vector) -> Indices:
    return np.unique(values, return_inverse=True)[1]
