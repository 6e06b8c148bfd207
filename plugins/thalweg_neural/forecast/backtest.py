"""The whole job: learn from the earlier values, score on the later ones, then forecast."""

import math
from typing import NamedTuple

import numpy as np

import thalweg
from thalweg_neural.forecast.model import Forecaster, Trainer, choose_spec, fit
from thalweg_neural.forecast.options import ForecastOptions, WindowOptions
from thalweg_neural.forecast.plan import choose_window, latest, origins_of
from thalweg_neural.forecast.series import Series
from thalweg_neural.forecast.windows import Past
from thalweg_neural.networks.metrics import regression_metrics

MAX_FORECASTS = 10_000_000  # Some hundreds of megabytes of CSV.
_MOST_SCORED = 2_000_000  # Past it, scores over the horizon come from every k-th origin.

Scores = dict[str, dict[str, float] | None]
"""Errors by method: "forecast", then the baselines. None for "seasonal" without a season."""


class Outcome(NamedTuple):
    """How well the model did on the held-out values, and what it expects next."""

    model: Forecaster
    """Refitted to all the values."""
    tested: thalweg.Indices
    """The values that were held out and scored."""
    scores: Scores
    """One step ahead. Empty if nothing was held out."""
    horizon_scores: Scores
    """Over every step up to the horizon. Empty at a horizon of 1."""
    values: thalweg.Matrix
    """The next values: a row for each series, a column for each step."""


def run_forecast(
    series: Series, windows: WindowOptions, options: ForecastOptions, trainer: Trainer
) -> Outcome:
    """Test a forecaster on the latest values, refit it to all of them and forecast each series."""
    if (count := options.horizon * len(series.labels)) > MAX_FORECASTS:
        raise thalweg.InputError(
            f"{options.horizon:,} steps of {len(series.labels):,} series are {count:,} values, "
            f"over the limit of {MAX_FORECASTS:,}. Shorten the horizon."
        )
    known = ~np.isnan(series.values)
    test = latest(series, known, options.test)
    tested = learn(series, known & ~test, windows, trainer)
    origins = origins_of(series, test)
    scores = backtest(series, tested, origins, 1)
    spaced = origins[:: math.ceil(len(origins) * options.horizon / _MOST_SCORED) or 1]
    far = backtest(series, tested, spaced, options.horizon) if options.horizon > 1 else {}
    final = fit(series, known, tested.spec, trainer) if test.any() else tested
    values = final.forecast(series, series.ends, options.horizon).T
    return Outcome(final, origins + 1, scores, far, values)


def learn(
    series: Series, training: thalweg.Mask, windows: WindowOptions, trainer: Trainer
) -> Forecaster:
    """Choose and fit a forecaster, seeing only the `training` values."""
    window = choose_window(series, training, windows)
    return fit(series, training, choose_spec(series, training, window, trainer), trainer)


def predictions(
    series: Series, model: Forecaster, origins: thalweg.Indices, steps: int
) -> dict[str, thalweg.Matrix | None]:
    """Return what the model and each baseline expect after each origin, a row for each step."""
    past, season = Past(series, series.values), model.spec.window.season
    seasonal = [past.seasonal(origins, step + 1, season) for step in range(steps)]
    return {
        "forecast": model.forecast(series, origins, steps),
        "last_value": np.tile(past.latest[origins], (steps, 1)),
        "seasonal": np.array(seasonal) if season > 1 else None,
        "running_mean": np.tile(past.mean(origins), (steps, 1)),
    }


def backtest(series: Series, model: Forecaster, origins: thalweg.Indices, steps: int) -> Scores:
    """Score the model and the baselines on the same known values after each origin."""
    if not len(origins):
        return {}
    actual = series.following(origins, steps, ~np.isnan(series.values))
    scored = ~np.isnan(actual)
    return {
        method: None if expected is None else errors(expected[scored], actual[scored])
        for method, expected in predictions(series, model, origins, len(actual)).items()
    }


def errors(predicted: thalweg.Vector, actual: thalweg.Vector) -> dict[str, float]:
    """Return MAE, RMSE and the relative error Σ|error| / Σ|actual|, which zeros do not break."""
    metrics, size = regression_metrics(predicted, actual), float(np.abs(actual).mean())
    relative = metrics["mae"] / size if size else math.nan
    return {"mae": metrics["mae"], "rmse": metrics["rmse"], "relative_error": relative}
