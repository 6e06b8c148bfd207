"""The figure of a front: a scatter for two objectives, and parallel coordinates for more."""

from collections.abc import Sequence

import numpy as np

from thalweg.arrays import Matrix
from thalweg.figures.charts import Chart, Line, Parallel, Points

SERIES = ("front", "knee", "dominated")
"""The kinds of point, in the order that gives each its look."""

_MOST_LINES = 300


def front_chart(
    names: Sequence[str], maximize: Sequence[bool], front: Matrix, knee: int, others: Matrix
) -> Chart:
    """Return the chart of a front. Of the `others`, it shows those that lie near."""
    if len(names) > 2:
        lines = front[:: -(-len(front) // _MOST_LINES)]
        lines = np.vstack([lines, front[front.argmin(axis=0)], front[front.argmax(axis=0)]])
        caption = "Each line is a member of the front. On every axis, better is lower down."
        return Parallel("front", "The front", caption, "", names, maximize, lines, front[knee])
    reach = np.ptp(front, axis=0) / 2 if len(front) > 1 else np.inf
    is_near = (front.min(axis=0) - reach <= others) & (others <= front.max(axis=0) + reach)
    clouds = {"dominated": others[is_near.all(axis=1)], "front": front, "knee": front[[knee]]}
    series = {name: Line(rows[:, 0], rows[:, 1]) for name, rows in clouds.items() if len(rows)}
    x, y = (name + " (maximised)" * flag for name, flag in zip(names, maximize, strict=True))
    caption = "The front, its knee, and the feasible trials near it that it dominates."
    return Points("front", "The front", caption, x, series, y, high_is_best=maximize[1])
