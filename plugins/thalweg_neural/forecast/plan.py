"""The split by time, and the choice of season and lags from the earlier part alone."""

import numpy as np

import thalweg
from thalweg_neural.forecast.options import WindowOptions
from thalweg_neural.forecast.series import Series
from thalweg_neural.forecast.waves import strongest_wave
from thalweg_neural.forecast.windows import Past, Window

FEWEST_WINDOWS = 5  # The least on which a leave-one-out error says anything.

_LAGS = 5  # Older values reach the model through the means and the seasonal lags.
_SPAN = 20  # Of the recent mean, where no season sets it.
_SHORTEST_LONG_SEASON = 24  # Lags carry a shorter one well enough.
_LONGEST_FOUND_SEASON = 400  # A year of days, and a margin.
_SEASONAL_CORRELATION = 0.4  # Above the peaks that the changes of a noisy series show by chance.


def latest(series: Series, among: thalweg.Mask, amount: float) -> thalweg.Mask:
    """Mark the latest known values `among` those given: a share of them under 1, else a count.

    With a time column one moment divides all series, so that none is learnt from a time at which
    another is tested. Without one, each series gives up the same share.
    """
    among = among & ~np.isnan(series.values)
    times = series.times
    if times is None:
        times = (series.age + 1) / (series.age[series.ends] + 1)[series.group]
    ordered = np.sort(times[among])
    count = max(1, round(amount * len(ordered))) if 0 < amount < 1 else int(amount)
    if not count or not len(ordered):
        return np.zeros_like(among)
    return np.asarray(among & (times >= ordered[max(len(ordered) - count, 0)]))


def origins_of(series: Series, targets: thalweg.Mask, history: int = 1) -> thalweg.Indices:
    """Return the step before each known target that has `history` steps before it."""
    return np.flatnonzero(targets & ~np.isnan(series.values) & (series.age >= history)) - 1


def choose_window(series: Series, training: thalweg.Mask, options: WindowOptions) -> Window:
    """Choose lags that leave most of the `training` values usable as targets."""
    ages = series.age[origins_of(series, training) + 1]
    if len(ages) < FEWEST_WINDOWS:
        raise thalweg.InputError(
            f"{series.name} is too short: learning needs {FEWEST_WINDOWS} values that follow "
            f"another in their series, before those held out for the test, and it has {len(ages)}."
        )
    # Half the targets have this much history.
    room = int(np.median(ages))
    count = options.lags or max(1, min(_LAGS, room // 3))
    if (ages >= count).sum() < FEWEST_WINDOWS:
        raise thalweg.InputError(
            f"{series.name} is too short for {count} lags: the longest series has "
            f"{ages.max() + 1:,} steps before the test. Lower lags."
        )
    season = (
        options.season
        or (series.clock and series.clock.season)
        or _strongest_period(series, training)
    )
    lags = set(range(1, count + 1))
    if season > 1:
        # A season repeats, and a day's pattern in hourly data repeats by the week as well.
        clock, week = series.clock, 1
        if clock and clock.year and (clock.unit == "second" or season < len(clock.openings) > 7):
            week = clock.open_days
        for seasons in (1, 2, 3, week):
            lag = seasons * season
            fits = (ages > lag).sum() >= 2 * FEWEST_WINDOWS if seasons == 1 else lag < room * 0.7
            if fits:
                lags |= {lag, lag + 1}
    long_season = None if options.season else _long_season(series, training, season)
    return Window(tuple(sorted(lags)), season, season if season > 1 else _SPAN, long_season)


def _long_season(series: Series, training: thalweg.Mask, season: int) -> float | None:
    """Propose the year or, without a calendar, the strongest slow wave of the longest series."""
    if series.clock is not None and series.clock.unit != "number":
        period = series.clock.year or 0.0
    else:
        longest = series.group == np.bincount(series.group, training).argmax()
        values = Past(series, series.values).latest[longest & training]
        period = strongest_wave(values) if len(values) > 2 * _SHORTEST_LONG_SEASON else 0.0
    return period if period > max(_SHORTEST_LONG_SEASON, 2 * season) else None


def _strongest_period(series: Series, training: thalweg.Mask) -> int:
    """Return the first high peak in the autocorrelation of the changes, or 1 if there is none."""
    usable = training & (series.age > 0)
    change = np.where(usable, np.nan_to_num(np.diff(series.values, prepend=0.0)), 0.0)
    longest = min(_LONGEST_FOUND_SEASON, int(series.age[training].max()) // 3)
    counts = np.maximum(np.bincount(series.group, usable), 1)
    change -= usable * (np.bincount(series.group, change) / counts)[series.group]
    size = np.sqrt(np.bincount(series.group, change**2) / counts)[series.group]
    change = np.divide(change, size, out=np.zeros_like(change), where=size > 0)
    if longest < 2 or not change.any():
        return 1
    correlation = np.array(
        [change[lag:] * (series.age[lag:] > lag) @ change[:-lag] for lag in range(1, longest + 2)]
    ) / (change @ change)
    inner = correlation[1:-1]
    # A smooth trend correlates at every lag; a season comes back after falling below zero.
    peaks = (inner >= correlation[:-2]) & (inner >= correlation[2:])
    peaks &= np.minimum.accumulate(correlation[:-2]) < 0
    peaks &= inner > max(_SEASONAL_CORRELATION, 3 / np.sqrt(usable.sum()))
    if not peaks.any():
        return 1
    return int(np.argmax(peaks & (inner >= 0.9 * inner[peaks].max()))) + 2
