"""Several objectives for an algorithm that knows one: a search for each of many scalarisations.

Each search starts from the member of the front that suits it best, and all that it evaluates is
offered to the front. The first look for the best of each objective, and the rest fill in between.
"""

import itertools
import math
from collections.abc import Callable, Generator, Iterator

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.front import FrontGate, Scalarisation
from thalweg.numerics import fronts
from thalweg.search.region import Region

_AUGMENTATION = 1e-3  # The weight of the sum, which keeps a search off weakly dominated points.
_SMOOTHING = 0.01  # Of the front's range: rounds the maximum's corner, for methods that use slopes.
_PROBE_SHARE = 0.1  # Of the budget, at most, for learning the objectives' ranges.
_TRIED_AIMS = 64

Steps = Generator[None, None, None]


def sweep(gate: FrontGate, region: Region, steps_from: Callable[[Vector], Steps]) -> Steps:
    """Drive one search for each scalarisation, as far as the budget goes."""
    ledger, count, size = gate.ledger, len(gate.names), len(region.start) + 1
    probe = region.sample(min(max(int(_PROBE_SHARE * ledger.remaining), 2), 2 * size))
    seen = gate.evaluate(probe)
    usual = fronts.spans(seen.objectives[~seen.failed]) if not seen.failed.all() else np.ones(count)
    # More budget buys both more searches and longer ones.
    searches = max(round(math.sqrt(ledger.remaining / size) / 2), count + 1)
    share = max(ledger.remaining // searches, 1)
    try:
        for aim in itertools.islice(
            _aims(count, region.rng), None if gate.terms.has_budget else searches
        ):
            low, span = np.zeros(count), usual
            if (front := gate.front()) is not None:
                objectives = front.evaluations.objectives
                low, span = objectives.min(axis=0), np.ptp(objectives, axis=0)
            gate.scalarise(_achievement(low, np.where(span > 0, span, usual), aim))
            best, evaluation = gate.incumbent.best, gate.incumbent.evaluation
            if evaluation is not None:
                gate.cache.offer_start(best.x, evaluation)
            with ledger.limit(share):
                yield from steps_from(best.x)
            if ledger.remaining < 1:
                return
    finally:
        gate.scalarise(None)


def _achievement(low: Vector, span: Vector, aim: Vector) -> Scalarisation:
    """Return Wierzbicki's function: the worst shortfall from `aim`. It finds hollow fronts too."""

    def scalarise(objectives: Matrix) -> Vector:
        unit = (objectives - low) / span
        worst = _SMOOTHING * np.logaddexp.reduce((unit - aim) / _SMOOTHING, axis=1)
        return np.asarray(worst + _AUGMENTATION * unit.sum(axis=1))

    return scalarise


def _aims(count: int, rng: np.random.Generator) -> Iterator[Vector]:
    """Yield aims for one objective alone, and then ones that are far from the earlier ones."""
    yield from np.where(np.eye(count), 0, np.inf)
    # Adding one number to all of an aim changes nothing, so aims are compared with a mean of 0.
    earlier = 1 / count - np.eye(count)
    while True:
        tried = rng.random((_TRIED_AIMS, count))
        tried -= tried.mean(axis=1, keepdims=True)
        gaps = np.linalg.norm(tried[:, None] - earlier[-1000:], axis=2).min(axis=1)
        earlier = np.vstack([earlier[-1000:], aim := tried[gaps.argmax()]])
        yield aim
