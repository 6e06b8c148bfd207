"""Scoring the fronts of all runs on a problem from one reference point."""

from collections.abc import Sequence

import numpy as np

from thalweg.numerics import fronts
from thalweg.study.analysis.samples import Sample

NOTE = (
    "Hypervolume is measured with the best front of all runs scaled to the unit box, "
    "from a reference point at {:.3g}."
)


def score(samples: Sequence[Sample]) -> float:
    """Make each run's hypervolume its loss, and return the reference point's one coordinate.

    The point is just beyond the best front of all runs. If some run would then enclose nothing, it
    is moved out until each encloses something, so that poor runs are ranked too.
    """
    every = [front for sample in samples for front in sample.fronts.values()]
    best = (joined := np.vstack(every))[fronts.nondominated(joined)]
    low = best.min(axis=0)
    span = np.where(np.ptp(best, axis=0) > 0, fronts.spans(best), fronts.spans(joined))
    farthest = max(((front - low) / span).max(axis=1).min() for front in every)
    reference = np.full(len(low), (1 + fronts.MARGIN) * max(farthest, 1))
    for sample in samples:
        own = sample.fronts.items()
        sample.set_losses({run: fronts.hypervolume((f - low) / span, reference) for run, f in own})
    return float(reference[0])
