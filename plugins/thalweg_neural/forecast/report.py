"""A forecast's outcome as tables, as JSON and as the rows of a CSV file."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from thalweg.terminal import number, say, show_table
from thalweg_neural.forecast.backtest import Outcome, Scores
from thalweg_neural.forecast.clock import format_times
from thalweg_neural.forecast.series import Series
from thalweg_neural.tables.cells import quote

_ROWS_SHOWN = 60  # About a screen.
_CLEARLY_BETTER = 0.99  # A baseline that wins by under 1% has merely tied.


def header(series: Series) -> list[str]:
    """Name the columns of `rows`: the groups, the step, the time where it is known, the value."""
    times = [series.time_name] if series.clock and series.time_name else []
    names = [*series.group_names, *times, series.value_name]
    step = "step"
    while step in names:
        step = f"forecast_{step}"
    names.insert(len(series.group_names), step)
    return names


def rows(series: Series, outcome: Outcome) -> Iterator[tuple[Any, ...]]:
    """Yield a row for each step of each series."""
    count, horizon = outcome.values.shape
    steps = np.tile(np.arange(1, horizon + 1), count)
    columns = [steps.tolist(), outcome.values.ravel().tolist()]
    if series.clock and series.times is not None:
        last = np.repeat(series.times[series.ends], horizon)
        columns.insert(1, format_times(series.clock.after(last, steps)))
    for index, cells in enumerate(zip(*columns, strict=True)):
        yield *series.labels[index // horizon], *cells


def document(series: Series, outcome: Outcome) -> dict[str, Any]:
    """Return everything for `--json`."""
    spec, names = outcome.model.spec, header(series)
    return {
        "rows": int(np.sum(~np.isnan(series.values))),
        "series": len(series.labels),
        "test_rows": len(outcome.tested),
        "test_from": _test_start(series, outcome),
        "season": spec.window.season if spec.window.season > 1 else None,
        "long_season": spec.window.long_season if spec.harmonics else None,
        "lags": spec.window.lags,
        "logarithms": spec.knee is not None,
        "networks": len(outcome.model.networks),
        "metrics": outcome.scores,
        "horizon_metrics": outcome.horizon_scores or outcome.scores,
        "forecasts": [dict(zip(names, row, strict=True)) for row in rows(series, outcome)],
    }


def remarks(series: Series, outcome: Outcome) -> Iterator[str]:
    """Yield what the user should know about series that were treated differently."""
    reach = outcome.model.spec.window.reach
    short = np.flatnonzero(series.age[series.ends] + 1 < reach)
    if len(short):
        yield (
            f"Series under {reach} steps long, which start from a simple rule: {len(short):,}, "
            f"such as {quote(', '.join(series.labels[short[0]]))}."
        )
    if series.times is not None and series.clock is None:
        yield "The times are irregular, so a step is the next event and forecasts have no dates."


def show(series: Series, outcome: Outcome, *, with_values: bool) -> None:
    """Print the summary, the errors and the first of the next values."""
    spec, networks = outcome.model.spec, len(outcome.model.networks)
    known, season = int(np.sum(~np.isnan(series.values))), spec.window.season
    facts = [f"{known:,} values of {series.value_name} in {len(series.labels):,} series"]
    facts += [series.clock.describe()] if series.clock else []
    facts += [f"a season of {season}" if season > 1 else "no season"]
    facts += [f"a long season of {spec.window.long_season:,.0f}"] if spec.harmonics else []
    say(f"{series.name}: {', '.join(facts)}.")
    say(
        f"Model: linear{f' plus {networks} networks' if networks else ''}, on "
        f"{'' if spec.knee is None else 'the logarithms of '}"
        f"lags {', '.join(map(str, spec.window.lags))} and running means."
    )
    if outcome.scores:
        start = _test_start(series, outcome)
        since = "" if start is None else f", from {start}"
        _show_scores(outcome.scores, f"One step ahead, on the last {len(outcome.tested):,}{since}")
    if outcome.horizon_scores:
        _show_scores(outcome.horizon_scores, f"Up to {outcome.values.shape[1]:,} steps ahead")
    if with_values:
        _show_values(series, outcome)


def _test_start(series: Series, outcome: Outcome) -> str | float | None:
    if series.times is None or not len(outcome.tested):
        return None
    return format_times(series.times[outcome.tested].min(keepdims=True))[0]


def _show_scores(scores: Scores, title: str) -> None:
    lines = []
    for method, errors in scores.items():
        figures: list[object] = [errors["mae"], errors["rmse"]] if errors else ["n/a", "n/a"]
        relative = errors["relative_error"] if errors else np.nan
        percent = "n/a" if np.isnan(relative) else f"{relative:.1%}"
        lines.append([method.replace("_", " "), *figures, percent])
    rmse = {method: errors["rmse"] for method, errors in scores.items() if errors}
    best = min(rmse, key=rmse.__getitem__)
    caption = None
    if rmse[best] < _CLEARLY_BETTER * rmse["forecast"]:
        caption = f"The {best.replace('_', ' ')} baseline did better than the forecast here."
    say()
    show_table(["Method", "MAE", "RMSE", "Relative"], lines, title=title, caption=caption)


def _show_values(series: Series, outcome: Outcome) -> None:
    total = outcome.values.size
    shown = total if total <= _ROWS_SHOWN else _ROWS_SHOWN // 3
    first = zip(range(shown), rows(series, outcome), strict=False)
    lines = [[*map(str, row[:-1]), number(row[-1], 6)] for _, row in first]
    caption = f"The first {shown} of {total:,}; --out FILE writes them all." * (shown < total)
    say()
    show_table(header(series), lines, title="Next values", caption=caption)
