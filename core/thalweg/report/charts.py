"""What each of a run's figures shows."""

from typing import Any

import numpy as np

from thalweg.arrays import Mask, Vector
from thalweg.figures.charts import Chart, Line, Points, Shares
from thalweg.journal.trials import Trial
from thalweg.report.run import Run

SERIES = ("trial", "best", "known", "infeasible", "failed", "far worse")
"""The kinds of point, in the order that gives each its look."""

_MOST_VARIABLES = 12
_JITTER = 0.15  # Trials with the same choice would hide each other.
_EARLY, _FAR = 50, 10  # A value is off the scale if this many times as bad as the early ones.


def overview(run: Run) -> list[Chart]:
    """Return the progress, and the importance of the variables if it is known."""
    trials, digest = _finished(run), run.digest
    caption = "The value of each trial. The line is the best so far."
    if len(run.shown) < digest.count:
        caption += (
            f" Here and below, the points are {len(trials):,} trials: the best, and a sample."
        )
    steps = None
    if digest.improvements:
        last = (digest.last_id, digest.improvements[-1][1])
        ids, values = np.array([*digest.improvements, last]).T
        steps = Line(ids, np.where(_is_far(run, values), np.nan, values))
    ids = np.array([trial.id for trial in trials], dtype=float)
    charts: list[Chart] = [_points(run, ids, "Progress", caption, "trial", steps=steps)]
    if shares := dict(list(run.shares.items())[:_MOST_VARIABLES]):
        caption = "Interactions count for each variable in them, so the sum can exceed 100%."
        label = "share of the variance"
        charts.append(Shares("importance", "Which variables matter", caption, label, shares))
    return charts


def slices(run: Run) -> list[Chart]:
    """Return the value against each of the variables that matter most."""
    charts: list[Chart] = []
    for name in run.varied[:_MOST_VARIABLES]:
        x, choices = run.column(name, _finished(run))
        if choices:
            x += np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(x))
        axis = {"x_names": choices, "x_is_log": run.variables[name]["log"]}
        charts.append(_points(run, x, "", f"The value against {name}.", name, **axis))
    return charts


def _finished(run: Run) -> list[Trial]:
    return [trial for trial in run.shown if trial.status not in ("pending", "stopped")]


def _points(run: Run, x: Vector, title: str, caption: str, label: str, **details: Any) -> Points:
    trials = _finished(run)
    y = np.array([trial.value for trial in trials], dtype=float)
    kinds = np.array([t.status if t.status in SERIES else "trial" for t in trials], dtype=object)
    kinds[is_far := _is_far(run, y)] = "far worse"
    y[is_far] = np.nan
    kinds[[trial is run.best for trial in trials]] = "best"
    best_on_top = sorted(SERIES, key=lambda kind: kind == "best")
    clouds = {k: Line(x[kinds == k], y[kinds == k]) for k in best_on_top if k in kinds}
    return Points(
        "trials", title, caption, label, clouds, "value", high_is_best=run.maximize, **details
    )


def _is_far(run: Run, values: Vector) -> Mask:
    """Mark values, such as a penalty of 1e9, that would flatten all else on a linear axis."""
    sign = -1 if run.maximize else 1
    losses = sign * np.array([trial.value for trial in run.shown if trial.value is not None])
    least = float(losses.min())
    reach = float(np.quantile(losses[:_EARLY], 0.75, method="lower")) - least
    if not reach or (not run.maximize and least >= 0):  # That axis can be logarithmic.
        return np.zeros(len(values), dtype=bool)
    assert run.best is not None
    return sign * values > max(least + _FAR * reach, sign * (run.best.value or 0))
