"""What a forecast may know at each moment: lagged values and running statistics of the past."""

from collections.abc import Callable

import attrs
import numpy as np

import thalweg
from thalweg_neural.forecast.series import Series


@attrs.frozen
class Window:
    """The values that a window holds, as steps before the one to be forecast."""

    lags: tuple[int, ...]
    season: int
    """1 where there is none."""
    span: int
    """The steps that the recent mean covers."""
    long_season: float | None = None
    """The steps in a slower season that there may be as well, such as the year in daily values."""

    @property
    def reach(self) -> int:
        """The steps of history that fill a window."""
        return max(self.lags)


class Past:
    """Running statistics at every step of every series, each from that step and earlier ones.

    Every input of a forecast or a baseline comes from here, which is what rules out look-ahead.
    """

    def __init__(self, series: Series, values: thalweg.Vector) -> None:
        self.age = series.age
        known = ~np.isnan(values)
        self.latest = values[np.maximum.accumulate(known * np.arange(len(values)))]
        """The last known value."""
        change = np.abs(np.diff(self.latest, prepend=0.0)) * (self.age > 0)
        terms = np.column_stack([known, np.nan_to_num(values), change])
        # One sum over all series would let a large one drown the digits of a small one.
        sums = [part.cumsum(axis=0) for part in np.split(terms, series.ends[:-1] + 1)]
        self.count, self.total, travel = np.concatenate(sums).T
        self.spread = travel / np.maximum(self.count - 1, 1)
        """The mean size of a change."""

    def seasonal(self, origins: thalweg.Indices, step: int, season: int) -> thalweg.Vector:
        """Return the latest value at the same point of the season, or else the latest of all."""
        back = -step % season
        return self.latest[np.where(back <= self.age[origins], origins - back, origins)]

    def mean(self, origins: thalweg.Indices) -> thalweg.Vector:
        """Return the mean of all values up to each origin."""
        return np.asarray(self.total[origins] / self.count[origins])

    def inputs(self, window: Window, origins: thalweg.Indices) -> thalweg.Matrix:
        """Return the window that ends at each origin: its lags, recent mean and running mean."""
        nothing = np.empty((0, len(origins)))
        return self._inputs(window, origins, nothing, np.zeros((1, len(origins))))

    def roll(
        self,
        window: Window,
        origins: thalweg.Indices,
        steps: int,
        predict: Callable[[thalweg.Matrix], thalweg.Vector],
    ) -> thalweg.Matrix:
        """Forecast `steps` values from each origin, feeding each into the next window."""
        ahead, sums = np.empty((steps, len(origins))), np.zeros((steps + 1, len(origins)))
        for step in range(steps):
            ahead[step] = predict(self._inputs(window, origins, ahead[:step], sums[: step + 1]))
            sums[step + 1] = sums[step] + ahead[step]
        return ahead

    def _inputs(
        self, window: Window, origins: thalweg.Indices, ahead: thalweg.Matrix, sums: thalweg.Matrix
    ) -> thalweg.Matrix:
        """The windows after `ahead`, the values forecast so far; `sums` has their totals."""
        done, age = len(ahead), self.age[origins]
        columns = [
            ahead[-lag] if lag <= done else self.latest[origins - np.minimum(lag - done - 1, age)]
            for lag in window.lags
        ]
        count, total = self.count[origins] + done, self.total[origins] + sums[-1]
        # The recent mean is the running total less the part that has grown too old.
        kept = max(window.span - done, 0)
        old, any_old = origins - np.minimum(kept, age), kept <= age
        old_steps = max(done - window.span, 0)
        recent_count = count - self.count[old] * any_old - old_steps
        recent_total = total - self.total[old] * any_old - sums[old_steps]
        recent = np.divide(
            recent_total, recent_count, out=columns[0].copy(), where=recent_count > 0
        )
        return np.column_stack([*columns, recent, total / count])
