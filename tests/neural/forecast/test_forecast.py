"""Forecasts: what they may know, how good they are, and the command and problem around them."""

import csv

import attrs
import numpy as np
import pytest

import thalweg
from thalweg_neural.forecast.backtest import learn, predictions, run_forecast
from thalweg_neural.forecast.clock import Clock
from thalweg_neural.forecast.model import Trainer
from thalweg_neural.forecast.options import ForecastOptions, ModelOptions, WindowOptions
from thalweg_neural.forecast.plan import latest
from thalweg_neural.forecast.series import Series

STEPS = np.arange(96)
SEASON = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8])[STEPS % 12]


def series_of(*parts):
    group = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    times = np.concatenate([np.arange(len(part), dtype=float) for part in parts])
    labels = tuple((str(index),) for index in range(len(parts)))
    return Series("s", np.concatenate(parts).astype(float), group, labels, times)


def forecast(series, horizon=1, season=None, **model):
    options = ForecastOptions(horizon=horizon)
    return run_forecast(
        series, WindowOptions(season=season), options, Trainer(ModelOptions(**model))
    )


@pytest.fixture
def sales(tmp_path):
    """Two shops with a yearly pattern, 96 months, newest first."""
    noise = np.random.default_rng(0).normal(0, 0.1, 96)
    months = np.datetime64("2016-01") + STEPS.astype("m8[M]")
    rows = [
        f"{shop},{month},{size * value:.3f}\n"
        for month, value in zip(months, 20 + SEASON + noise, strict=True)
        for shop, size in (("=north", 1), ("south", 100))
    ]
    path = tmp_path / "sales.csv"
    path.write_text("shop,month,amount\n" + "".join(reversed(rows)))
    return path


@pytest.mark.parametrize("since", [72, 85])
def test_no_forecast_depends_on_a_later_value(since):
    rng = np.random.default_rng(0)
    series = series_of(50 + STEPS + SEASON + rng.random(96), 9 + SEASON * rng.random(96))
    series.values[[30, 71, 96 + 84]] = np.nan
    series = attrs.evolve(series, times=None)  # so that the season is found from the values
    future = series.age >= since
    rewritten = np.where(future, rng.normal(0, 1e6, 192), series.values)
    origins = np.flatnonzero((series.age >= since - 14) & ~future)

    def expected(series):
        training = series.age < 72
        model = learn(series, training, WindowOptions(), Trainer(ModelOptions(hidden=2)))
        assert model.networks
        return predictions(series, model, origins, 15)

    np.testing.assert_equal(expected(attrs.evolve(series, values=rewritten)), expected(series))


def test_the_reported_errors_come_from_a_model_that_never_saw_the_test():
    series = series_of(np.random.default_rng(0).normal(size=96).cumsum())
    test = latest(series, STEPS >= 0, 0.25)
    blind = attrs.evolve(series, values=np.where(test, 0, series.values))
    model = learn(blind, ~test, WindowOptions(), Trainer(ModelOptions(hidden=0)))
    misses = model.forecast(series, STEPS[71:95], 1)[0] - series.values[72:]
    assert forecast(series, hidden=0).scores["forecast"]["mae"] == pytest.approx(
        np.abs(misses).mean()
    )


def test_baselines_match_their_definitions():
    values = 1.0 + STEPS**1.5 + SEASON
    outcome = forecast(series_of(values), horizon=14, season=12, hidden=0)
    rules = {
        "last_value": lambda known, step: known[-1],
        "seasonal": lambda known, step: known[-12:][step % 12],
        "running_mean": lambda known, step: known.mean(),
    }
    for scores, horizon in ((outcome.scores, 1), (outcome.horizon_scores, 14)):
        pairs = [(t, step) for t in range(72, 96) for step in range(horizon) if t + step < 96]
        actual = np.array([values[t + step] for t, step in pairs])
        for name, rule in rules.items():
            misses = np.abs([rule(values[:t], step) for t, step in pairs] - actual)
            assert scores[name] == pytest.approx(
                {
                    "mae": misses.mean(),
                    "rmse": np.sqrt(np.mean(misses**2)),
                    "relative_error": misses.sum() / actual.sum(),
                }
            )


@pytest.mark.parametrize(
    "values",
    [
        0 * STEPS,
        0 * STEPS + 7,
        1e9 + 3 * STEPS,
        50 - STEPS + SEASON,
        1e-9 * np.sin(STEPS / 2.3),
        100 * 1.03**STEPS * (10 + SEASON),
    ],
    ids=["zero", "constant", "trend", "season", "wave", "growth"],
)
def test_a_clean_pattern_is_continued(values):
    outcome = forecast(series_of(values[:84]), horizon=12, season=12)
    np.testing.assert_allclose(outcome.values[0], values[84:], rtol=0, atol=0.01 * np.ptp(values))


def daily(values, dated=True):
    times = (np.datetime64("2015-01-01") + np.arange(len(values)).astype("m8[D]")).astype("M8[s]")
    series = Series("s", values, np.zeros(len(values), np.intp))
    return attrs.evolve(series, times=times, clock=Clock("second", 86_400)) if dated else series


@pytest.mark.parametrize("dated", [True, False])
def test_the_year_is_found_beside_the_week(dated):
    days = np.arange(6 * 365 + 200)
    clean = 50 + 60 * np.cos(2 * np.pi * days / 365.25).clip(0) ** 2 + 15 * (days % 7 > 4)
    noisy = clean + np.random.default_rng(0).normal(0, 3, len(days))
    outcome = forecast(daily(noisy[:-200], dated), horizon=200, hidden=0)
    window = outcome.model.spec.window
    assert (window.season, window.long_season) == (7, pytest.approx(365, abs=3))
    assert np.abs(outcome.values[0] - clean[-200:]).mean() < 3


def test_no_year_is_found_in_a_random_walk():
    values = np.random.default_rng(0).normal(size=5 * 365).cumsum()
    assert forecast(daily(values), hidden=0).model.waves is None


def test_networks_learn_what_a_line_cannot():
    values = [0.3]
    for _ in range(200):
        values.append(3.9 * values[-1] * (1 - values[-1]))
    chosen, linear = forecast(series_of(values)), forecast(series_of(values), hidden=0)
    assert chosen.scores["forecast"]["rmse"] < 0.2 * linear.scores["forecast"]["rmse"]


def test_series_of_any_size_or_length_share_a_model():
    wave = SEASON - 4.0
    outcome = forecast(series_of(1e9 * wave, 1e-3 * wave, [5.0], [2.0, 2.0]), horizon=3, season=12)
    expected = [1e9 * wave[:3], 1e-3 * wave[:3], [5] * 3, [2] * 3]
    np.testing.assert_allclose(outcome.values, expected, rtol=1e-3)


def test_quantities_that_were_never_negative_stay_so():
    assert forecast(series_of(95.0 - STEPS), horizon=5).values.tolist() == [[0] * 5]


def test_a_temperature_may_fall_below_zero():
    assert forecast(series_of(95.5 - STEPS), horizon=5).values[0, -1] == pytest.approx(
        -4.5, abs=0.1
    )


def test_the_command_writes_dated_values_for_each_group(cli, sales, tmp_path):
    out = tmp_path / "next.csv"
    flags = "--value", "Amount", "--group", "shop", "--horizon", 2
    result = cli("forecast", sales, *flags, "--out", out, "--json").json
    header, *rows = csv.reader(out.read_text().splitlines())
    assert header == ["shop", "step", "month", "amount"]
    assert [row[:3] for row in rows] == [
        [shop, step, f"2024-0{step}-01"] for shop in ("'=north", "south") for step in "12"
    ]
    values = [float(row[3]) for row in rows]
    assert values == [row["amount"] for row in result["forecasts"]]
    assert values == pytest.approx([23, 21, 2300, 2100], rel=0.02)
    assert (result["rows"], result["season"], result["test_from"]) == (192, 12, "2022-01-01")

    shown = cli("forecast", sales, *flags).out
    assert all(word in shown for word in ("last value", "seasonal", "running mean", "2024-02-01"))


def test_a_chosen_algorithm_trains_the_networks(cli, sales):
    def run(*flags):
        return cli("forecast", sales, "--value", "amount", "--group", "shop", "--json", *flags).json

    first = run("-a", "rprop", "--budget", 100)
    assert first["networks"] == 3
    assert first == run("-a", "rprop", "--budget", 100) != run("-a", "scg", "--budget", 100)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Name the column to forecast with --value"),
        ("--value amont", 'Did you mean "amount"'),
        ("--value shop", 'line 2, column "shop": "south" is not a number'),
        ("--value amount", "name it with --group"),
        ("--value amount --time amount", "must be different columns"),
        ("--value amount --group shop --horizon 0", "horizon must be"),
        ("--value amount --group shop --lags 90", "too short for 90 lags"),
        ("--value amount --group shop --test 1000", "is too short"),
        ("--value amount --group shop -a lmm", '"lm"'),
        ("--value amount --group shop --out {sales}", "is also an input"),
        ("--value amount --group shop --out {sales}.xlsx", "writes CSV"),
    ],
)
def test_bad_input_gets_one_message(cli, sales, flags, message):
    result = cli("forecast", sales, *(flag.format(sales=sales) for flag in flags.split()))
    assert (result.code, result.out) == (2, "")
    assert message in " ".join(result.err.split())


def test_windows_are_a_problem_split_by_time(sales):
    spec = f"{sales}:value=amount,group=shop,lags=2,season=1"
    problem = thalweg.problem(spec)
    inputs, targets, split = problem.dataset.inputs, problem.dataset.targets, problem.split(1)
    np.testing.assert_array_equal(inputs[1:94, 0], targets[:93, 0])
    months = np.tile(STEPS[2:], 2)
    assert months[split.train].max() < months[split.validation].min()
    assert months[split.validation].max() < months[split.test].min() == 72

    result = thalweg.minimize(problem, algorithm="lm", budget=100, seed=0)
    misses = np.abs(result.model.predict(inputs[split.test]) - targets[split.test])
    assert result.metrics["test_mae"] == pytest.approx(misses.mean())
    relative = misses.sum() / targets[split.test].sum()
    assert result.metrics["test_relative_error"] == pytest.approx(relative)
    with pytest.raises(thalweg.InputError, match="would train on the future"):
        thalweg.problem(f"{spec},split=random")


def test_the_shipped_visits_are_a_problem_and_a_forecast(cli):
    result = cli("compare", "visits:series=10", "-a", "lm", "--runs", 1, "--budget", 50, "--json")
    assert result.json["runs"][0]["metrics"]["test_mae"] > 0
    result = cli("forecast", "visits", "--hidden", 0, "--json").json
    assert (result["series"], result["metrics"]["seasonal"]) == (208, None)
    assert result["forecasts"][0].keys() == {"customer_id", "step", "visit_spend"}


@pytest.mark.parametrize(
    ("name", "flags", "baseline"),
    [
        ("airline-passengers.csv", "--value Passengers", "seasonal"),
        ("visits.csv", "--value visit_spend --group customer_id --hidden 0", "running_mean"),
    ],
)
def test_public_series_beat_their_best_baseline(cli, reference_data, name, flags, baseline):
    path = reference_data / "tables" / name
    metrics = cli("forecast", path, *flags.split(), "--json").json["metrics"]
    assert metrics["forecast"]["rmse"] < metrics[baseline]["rmse"]
