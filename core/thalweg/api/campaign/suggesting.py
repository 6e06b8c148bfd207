"""The next experiments of a campaign.

No algorithm is replayed: a fresh search is told all that is known and what is under way. So results
can come in any order, be corrected, or be of other points than those suggested.
"""

import math

import numpy as np

from thalweg.api.asktell import Optimizer
from thalweg.arrays import Matrix, Vector
from thalweg.journal.campaign import Campaign, Experiment
from thalweg.journal.trials import campaign_trials
from thalweg.problems.space import Space

_HORIZON = 30  # With no budget, the search plans for this many more experiments.
_DIGITS = 5  # Of a variable's range: finer than apparatus is set, and safe in any spreadsheet.
_CANDIDATES = 2000  # For the gaps, beyond ten for each point that there is or is wanted.


def next_experiments(campaign: Campaign, count: int) -> list[Experiment]:
    """Return up to `count` new experiments; fewer if the budget or the space runs out."""
    left = max(count, _HORIZON) if campaign.budget is None else campaign.budget - campaign.suggested
    if (count := min(count, left)) < 1:
        return []
    space, rng = campaign.space, np.random.default_rng([campaign.seed, campaign.next_id])
    with Optimizer(
        {each.name: each.variable for each in space.placed},
        known=[trial.row() for trial in campaign_trials(campaign)],
        asynchronous=True,
        budget=left,
        seed=int(rng.integers(2**32)),
        maximize=campaign.maximize,
        objectives=campaign.objectives or None,
    ) as optimizer:
        asked = [_rounded(space, space.read(x)) for x in optimizer.ask(count)]
    taken = dict.fromkeys(tuple(each.point) for each in campaign.experiments.values())
    points = [point for point in dict.fromkeys(asked) if point not in taken]
    if len(points) < count:  # The search waits for results, or its steps were lost in rounding.
        gaps = _gaps(space, np.array([*taken, *points]), count - len(points), rng)
        points += [_rounded(space, point) for point in gaps]
    return [Experiment(id, list(point)) for id, point in enumerate(points, campaign.next_id)]


def _rounded(space: Space, point: Vector) -> tuple[float, ...]:
    numbers: list[float] = point.tolist()
    for i in np.flatnonzero(space.free)[~space.integral].tolist():
        low, high = float(space.low[i]), float(space.high[i])
        # A range may span decades, and its low end needs digits too.
        size = min(high - low, numbers[i]) if low > 0 else high - low
        rounded = round(numbers[i], _DIGITS - 1 - math.floor(math.log10(size)))
        numbers[i] = min(max(rounded, low), high) + 0.0  # No one should be asked for -0.0.
    return tuple(space.rest(np.array([numbers]))[0].tolist())


def _gaps(space: Space, taken: Matrix, count: int, rng: np.random.Generator) -> list[Vector]:
    """Return up to `count` new points, each the farthest from all before it among random ones."""
    lower, upper = space.box.lower, space.box.upper
    shape = (_CANDIDATES + 10 * (len(taken) + count), space.dimension)
    candidates = space.points(rng.uniform(lower, upper, shape))
    places = space.position(candidates) / (upper - lower)

    def distances(point: Vector) -> Vector:
        steps = places - space.position(point) / (upper - lower)
        return np.asarray(np.linalg.norm(steps, axis=1))

    nearest, found = np.full(len(candidates), np.inf), list[Vector]()
    for point in taken:
        nearest = np.minimum(nearest, distances(point))
    while len(found) < count and nearest.max() > 0:
        found.append(candidates[nearest.argmax()])
        nearest = np.minimum(nearest, distances(found[-1]))
    return found
