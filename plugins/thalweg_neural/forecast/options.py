"""The options of a forecast, declared once for `thalweg forecast` and for problem specs."""

import math
from typing import Literal

import attrs

import thalweg
from thalweg_neural.options import Hidden, parse_hidden

MAX_LAGS = 200  # The regression's time grows with their square.
MAX_HORIZON = 10_000  # Over a year of hours.
TEST_SHARE = 0.25  # A whole season of a series that has four.


@attrs.frozen(kw_only=True)
class SeriesOptions:
    """Which columns of a table hold the series."""

    value: str | None = thalweg.option(None, "The column to forecast")
    time: str | None = thalweg.option(
        None, "The column of dates or numbers (unset: the dates or years, else the file's order)"
    )
    group: tuple[str, ...] = thalweg.option((), "A column that tells several series apart")
    repeats: Literal["refuse", "sum", "mean", "last", "keep"] = thalweg.option(
        "refuse", "What to do with rows of a series that share a time"
    )


@attrs.frozen(kw_only=True)
class WindowOptions:
    """How much of the past a window holds."""

    lags: int | None = thalweg.option(
        None, "Latest values in a window (unset: 5, or fewer in short series)", ge=1, le=MAX_LAGS
    )
    season: int | None = thalweg.option(
        None, "Steps in a season, or 1 for none (unset: from the dates, else the values)", ge=1
    )


@attrs.frozen(kw_only=True)
class ForecastOptions:
    """How far to look ahead, and how much to hold out."""

    horizon: int = thalweg.option(1, "Values to forecast for each series", ge=1, le=MAX_HORIZON)
    test: float = thalweg.option(
        TEST_SHARE, "The latest values, held out: a share under 1, or a count", ge=0, lt=math.inf
    )


@attrs.frozen(kw_only=True)
class ModelOptions:
    """The networks that correct the linear model, and how they are trained."""

    hidden: Hidden | None = thalweg.option(
        None, "Hidden layers: 8, 16x8, or 0 for the linear model alone", parse=parse_hidden
    )
    budget: int | None = thalweg.option(None, "Evaluations for each network", ge=1)
    seed: int = thalweg.option(0, "Seed of the networks' starting weights", ge=0)
