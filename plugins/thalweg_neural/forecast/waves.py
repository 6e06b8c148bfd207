"""A slow season, such as the year in daily values, as a sum of sine waves.

Lags cannot carry it: one step ahead, yesterday says nearly all that last year does, so a model
that is fitted one step ahead would lose the season over a long horizon.
"""

import attrs
import numpy as np

import thalweg
from thalweg_neural.forecast.series import Series

FEWEST_CYCLES = 1.2
"""Within a single cycle, a wave cannot be told from a trend."""

_PADDING = 16
"""Zeros after the values put the periodogram's frequencies this many times closer together."""


@attrs.frozen(eq=False)
class Waves:
    """The harmonics of one period, with a row of weights for each series."""

    period: float
    weights: thalweg.Matrix

    @classmethod
    def fit(cls, series: Series, values: thalweg.Vector, period: float, harmonics: int) -> "Waves":
        """Fit each series beside a straight trend, leaving out NaN. A short one gets no waves."""
        weights = np.zeros((len(series.labels), 2 * harmonics))
        for index, part in enumerate(np.split(values, series.ends[:-1] + 1)):
            ages = np.flatnonzero(~np.isnan(part))
            if len(ages) >= FEWEST_CYCLES * period:
                trend = np.vander(ages / len(part), 2)
                design = np.hstack([trend, _harmonics(ages / period, harmonics)])
                weights[index] = np.linalg.lstsq(design, part[ages], rcond=None)[0][2:]
        return cls(period, weights)

    def at(self, group: thalweg.Indices, age: thalweg.Indices) -> thalweg.Vector:
        """Return the season's part of the values of these series at these ages."""
        waves = _harmonics(np.arange(age.max() + 1) / self.period, self.weights.shape[1] // 2)
        parts = zip(waves.T, self.weights.T, strict=True)
        return np.asarray(sum(wave[age] * weight[group] for wave, weight in parts))


def strongest_wave(values: thalweg.Vector) -> float:
    """Return the period at the peak of the periodogram, among those that come round twice."""
    ages = np.arange(len(values))
    rest = values - np.polyval(np.polyfit(ages, values, 1), ages)
    power = np.abs(np.fft.rfft(rest, _PADDING * len(values)))
    slowest = 2 * _PADDING
    return _PADDING * len(values) / (slowest + int(power[slowest:].argmax()))


def _harmonics(cycles: thalweg.Vector, count: int) -> thalweg.Matrix:
    angles = 2 * np.pi * np.outer(cycles, np.arange(1, count + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])
