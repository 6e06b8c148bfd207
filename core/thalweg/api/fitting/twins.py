"""Of several parameter vectors that give one curve, the one that the user would expect."""

import itertools

import numpy as np

from thalweg.api.fitting.projection import Candidate, Projection
from thalweg.arrays import Vector

_SAME = 1e-4  # the share by which the scores of twins may differ
_MOST_SWAPS = 60


def with_signs(projection: Projection, best: Candidate, like: Vector) -> Candidate:
    """Turn the signs that make no difference, such as that of a width which is squared."""
    nonlinear = np.flatnonzero(~projection.linear)
    # A frequency turns only together with its phase. Where just one can be right, it is the first.
    for which in (*nonlinear[:, None], *map(list, itertools.combinations(nonlinear, 2))):
        if best.x[which[0]] * like[which[0]] < 0:
            x = best.x.copy()
            x[which] *= -1
            best = _twin(projection, best, x) or best
    return best


def nearest_order(projection: Projection, best: Candidate, start: Vector) -> Candidate:
    """Exchange terms of one form, such as two peaks, so that each is where the start had it."""

    def distance(x: Vector) -> float:
        sizes = np.maximum(np.abs(x) + np.abs(start), np.finfo(float).tiny)
        return float(np.sum(((x - start) / sizes) ** 2))

    pairs = list(itertools.combinations(np.flatnonzero(~projection.linear), 2))
    doubles = [swap for swap in itertools.combinations(pairs, 2) if len(np.unique(swap)) == 4]
    swaps = [*([pair] for pair in pairs), *doubles]
    for swap in sorted(swaps, key=lambda s: distance(_swapped(best.x, s)))[:_MOST_SWAPS]:
        twin = _twin(projection, best, _swapped(best.x, swap))
        best = twin if twin and distance(twin.x) < distance(best.x) else best
    return best


def _swapped(x: Vector, pairs: object) -> Vector:
    swapped, places = x.copy(), np.array(pairs)
    swapped[places] = x[places[:, ::-1]]
    return swapped


def _twin(projection: Projection, best: Candidate, x: Vector) -> Candidate | None:
    other = projection.solve(x)
    return other if other.score <= best.score * (1 + _SAME) else None
