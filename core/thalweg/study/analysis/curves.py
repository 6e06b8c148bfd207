"""The progress of runs, resampled on a common axis so that it can be summarised."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.problems.measure import Measure
from thalweg.study.analysis import statistics
from thalweg.study.analysis.samples import Sample

_POINTS = 80  # Enough for a smooth line across a figure.
_TARGETS = 20  # A run-length curve then rises in steps of 5%.
_DEEPEST_TARGET = 1e-12  # As a share of the start; equal factors cannot lead down to 0.
_LEAST_COST = 1e-6  # A logarithmic axis cannot start at 0 seconds.
# A worker's first run also waits for imports, which should not stretch the axis of time.
_LAST_QUANTILE = {"evaluations": 1, "time": 0.75}
_HISTORY_COLUMN = {"evaluations": 0, "time": 1}


class Curves(NamedTuple):
    """The best loss of each run (a row) at each cost, times the sign that makes lower better."""

    costs: Vector
    losses: Matrix


def convergence(sample: Sample, loss: Measure, cost: str) -> Curves | None:
    """Resample the runs from their first evaluation to their end; None if all failed.

    A run that has ended keeps its last loss, and a failed run is infinite throughout.
    """
    if not (histories := sample.histories()):
        return None
    column = _HISTORY_COLUMN[cost]
    first = max(np.median([history[0, column] for history in histories]), _LEAST_COST)
    last = np.quantile(sample.column(cost)[~sample.failed], _LAST_QUANTILE[cost])
    costs = np.geomspace(first, max(first, last), _POINTS)
    losses = np.full((len(sample), _POINTS), np.inf)
    for row, history in zip(losses, histories, strict=False):
        steps = np.append(np.inf, loss.sign * sample.facts.loss(history[:, 2], loss.precision))
        if history[0, _HISTORY_COLUMN["evaluations"]] <= 1:
            # Or runs that begin a moment later would lift the curve above the typical start.
            steps[0] = steps[1]
        row[:] = steps[history[:, column].searchsorted(costs, "right")]
    return Curves(costs, losses)


def targets(curves: Collection[Curves]) -> Vector:
    """Space losses from the typical start down to the best algorithm's median, by equal factors."""
    ends = [curve.losses[:, -1] for curve in curves]
    finals = [statistics.median(end[np.isfinite(end)]) for end in ends]
    starts = np.concatenate([curve.losses[:, 0] for curve in curves])
    best, start = min(finals), statistics.median(np.append(starts[np.isfinite(starts)], finals))
    if best < 0 or start <= 0:
        return np.linspace(start, best, _TARGETS + 1)[1:]
    return np.geomspace(start, max(best, _DEEPEST_TARGET * start), _TARGETS + 1)[1:]


def share_reached(curve: Curves, levels: Vector) -> Vector:
    """Return, at each cost, the share of (run, level) pairs in which the run is at the level."""
    missed = np.sort(levels).searchsorted(curve.losses, "left")
    return np.asarray(1 - missed.mean(axis=0) / len(levels))
