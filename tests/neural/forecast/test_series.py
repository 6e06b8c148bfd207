"""Rows become series in order of time, and windows hold the past alone."""

import numpy as np
import pytest

import thalweg
from thalweg_neural.forecast.clock import format_times
from thalweg_neural.forecast.options import SeriesOptions, WindowOptions
from thalweg_neural.forecast.plan import choose_window, latest
from thalweg_neural.forecast.series import Series, series_from
from thalweg_neural.forecast.windows import Past, Window
from thalweg_neural.tables import read_table

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(header, rows, **options):
        path = tmp_path / "s.csv"
        path.write_text("\n".join([header, *rows]))
        return series_from(read_table(path), SeriesOptions(value="y", **options))

    return read


def open_days(week):
    days = np.arange("2024-01-01", "2024-01-19", dtype="M8[D]")
    return " ".join(days[np.is_busday(days, week)].astype(str))


def one(values):
    return Series("s", np.asarray(values, float), np.zeros(len(values), np.intp))


def test_rows_are_sorted_by_group_and_time(read):
    rows = ["b,x,2024-01-02,4", "a,y,2024-01-10,6", "a,x,2024-01-02,2", "b,x,2024-01-01,3"]
    series = read("shop,item,day,y", [*rows, "a,x,2024-01-01,1"], group=("shop", "item"))
    assert series.values.tolist() == [1, 2, 6, 3, 4]
    assert series.labels == (("a", "x"), ("a", "y"), ("b", "x"))
    assert series.age.tolist() == [0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("times", "season", "following"),
    [
        ("2023-10 2023-11 2023-12", 12, ["2024-01-01", "2024-02-01"]),
        ("2023-11-30 2023-12-31 2024-01-31", 12, ["2024-02-29", "2024-03-31"]),
        ("2023-12-30 2024-01-30 2024-02-29", 12, ["2024-03-30", "2024-04-30"]),
        ("202311 202312 202401", 12, ["2024-02-01", "2024-03-01"]),
        ("2023Q2 2023Q3 2023Q4", 4, ["2024-01-01", "2024-04-01"]),
        ("2021-07-01 2022-07-01 2023-07-01", 1, ["2024-07-01", "2025-07-01"]),
        ("2024-01-01 2024-01-08 2024-01-15", 52, ["2024-01-22", "2024-01-29"]),
        ("20240226 20240227 20240228", 7, ["2024-02-29", "2024-03-01"]),
        ("45320 45321 45322", 7, ["2024-02-01", "2024-02-02"]),
        (open_days("Mon Tue Wed Thu Fri"), 5, ["2024-01-19", "2024-01-22"]),
        (open_days("Mon Tue Wed Thu Sat Sun"), 6, ["2024-01-20", "2024-01-21"]),
        ("2024-01-01T23:00 2024-01-01T23:30", 48, ["2024-01-02 00:00:00", "2024-01-02 00:30:00"]),
        ("1990 1995 2000", None, [2005, 2010]),
        ("0.1 0.2 0.3", None, [0.4, 0.5]),
    ],
)
def test_regular_times_give_a_season_and_the_next_times(read, times, season, following):
    series = read("day,y", [f"{time},1" for time in times.split()], time="day")
    assert series.clock.season == season
    assert format_times(series.clock.after(series.times[[-1, -1]], np.array([1, 2]))) == following


def test_gaps_and_missing_values_keep_their_places(read):
    rows = [f"{t},{'NA' if t in (0, 3, 9) else t}" for t in range(10) if t != 6]
    series = read("t,y", rows, time="t")
    np.testing.assert_array_equal(series.values, [1, 2, NAN, 4, 5, NAN, 7, 8])
    assert series.times.tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    assert "Missing values: 3, the first at s.csv, line 2" in series.notes[0]
    assert "Steps without a value: 2" in series.notes[1]
    np.testing.assert_array_equal(read("y", ["1", "NA", "3", "4"]).values, [1, NAN, 3, 4])


def test_irregular_times_are_events(read):
    series = read("t,y", ["1,1", "2,2", "5,NA", "11,3", "13,4"], time="t")
    assert (series.clock, series.values.tolist()) == (None, [1, 2, 3, 4])


def test_a_mistyped_year_is_named_and_not_bridged(read):
    series = read("t,y", [*(f"2024-01-{d:02},1" for d in range(1, 9)), "2204-01-09,1"], time="t")
    assert len(series.values) == 9
    assert "after 2024-01-08" in series.notes[0]


def test_repeated_times_need_a_decision(read):
    rows = ["1,5", "2,1", "3,7", "2,3", "2,NA"]
    with pytest.raises(
        thalweg.InputError, match=r'line 5, column "t": "2" is also on line 3.*--group'
    ):
        read("t,y", rows, time="t")
    merged = {"sum": [5, 4, 7], "mean": [5, 2, 7], "last": [5, 3, 7], "keep": [5, 1, 3, 7]}
    for repeats, values in merged.items():
        assert read("t,y", rows, time="t", repeats=repeats).values.tolist() == values


def test_a_value_without_a_time_or_group_is_named(read):
    with pytest.raises(thalweg.InputError, match='line 3, column "g" is empty'):
        read("g,y", ["a,1", ",2", "a,3"], group=("g",))


def test_one_moment_divides_all_series(read):
    rows = [f"a,{t},1" for t in range(8)] + [f"b,{t},1" for t in range(4)]
    series = read("g,t,y", rows, time="t", group=("g",))
    test = latest(series, np.ones(12, bool), 0.25)
    assert (series.times[test].tolist(), series.group[test].tolist()) == ([5, 6, 7], [0, 0, 0])


def test_a_window_holds_its_lags_and_two_means():
    series = Series("s", np.array([100, 200, 1, 2, NAN, 4, 8]), np.array([0, 0, 1, 1, 1, 1, 1]))
    inputs = Past(series, series.values).inputs(Window((1, 2, 4), 1, 3), np.array([2, 5, 6]))
    assert inputs.tolist() == [[1, 1, 1, 1, 1], [4, 2, 1, 3, 7 / 3], [8, 4, 2, 6, 15 / 4]]


def test_rolling_on_true_values_gives_the_true_windows():
    series, window = one(np.random.default_rng(0).normal(size=20)), Window((1, 2, 6), 1, 4)
    past, origins, seen = Past(series, series.values), np.array([0, 2, 9]), []

    def truth(inputs):
        seen.append(inputs)
        return series.values[origins + len(seen)]

    past.roll(window, origins, 10, truth)
    np.testing.assert_allclose(seen, [past.inputs(window, origins + step) for step in range(10)])


def test_a_season_is_found_in_values_that_have_one():
    rng = np.random.default_rng(0)
    noise, steps = rng.normal(size=200), np.arange(200)

    def season(values):
        return choose_window(one(values), steps < 150, WindowOptions()).season

    assert season(np.tile(rng.normal(size=9), 23)[:200] * 5 + steps + noise) == 9
    assert season(noise) == season(noise.cumsum()) == season(steps**2) == 1


@pytest.mark.parametrize(("name", "values"), [("day", [1, 2, 3]), ("daily pay", [3, 2, 1])])
def test_serial_dates_order_the_rows_unasked_only_under_a_calendar_word(read, name, values):
    assert read(f"{name},y", ["45324,3", "45323,2", "45322,1"]).values.tolist() == values


def following(series, steps=2):
    last = series.times[[-1] * steps]
    return format_times(series.clock.after(last, np.arange(1, steps + 1)))


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("Year", "2019 2018 2017", [2020, 2021]),
        ("Saison", "2015 2010 2005", [2020, 2025]),
        ("Week", "9 8 7", [10, 11]),
        ("rank,Fiscal year", "1,2019 2,2018 3,2017", [2020, 2021]),
        ("Year,Month", "2020,1 2019,12 2019,11", ["2020-02-01", "2020-03-01"]),
        ("Month,Year", "Jan,2020 Dec,2019 Nov,2019", ["2020-02-01", "2020-03-01"]),
        ("Year,Quarter", "2020,Q1 2019,Q4 2019,Q3", ["2020-04-01", "2020-07-01"]),
        ("year,month,day", "2020,3,1 2020,2,29 2020,2,28", ["2020-03-02", "2020-03-03"]),
    ],
)
def test_years_and_counts_order_the_rows_unasked(read, header, rows, expected):
    series = read(f"{header},y", [f"{row},{3 - n}" for n, row in enumerate(rows.split())])
    assert (series.values.tolist(), following(series)) == ([1, 2, 3], expected)


@pytest.mark.parametrize(
    ("name", "cells"), [("month", "11 12 1"), ("Year", "2019 2019 2020"), ("stock", "30 20 10")]
)
def test_other_numbers_leave_the_files_order(read, name, cells):
    series = read(f"{name},y", [f"{cell},{n}" for n, cell in enumerate(cells.split())])
    assert (series.values.tolist(), series.times) == ([0, 1, 2], None)


def test_falling_years_that_repeat_are_refused(read):
    with pytest.raises(thalweg.InputError, match='"2019" is also on line 3'):
        read("Year,y", ["2020,1", "2019,2", "2019,3"])


@pytest.mark.parametrize("time", [None, "Date"])
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Time", "09.00.00,07.00.00,08.00.00"),
        ("Time", "9:00 AM,7:00 AM,8:00 AM"),
        ("Klokken", "09:00,07:00,08:00"),
        ("Hour", "9,7,8"),
    ],
)
def test_a_date_and_a_time_of_day_make_one_time(read, name, cells, time):
    rows = [f"14/06/2021,{cell},{y}" for cell, y in zip(cells.split(","), "312", strict=True)]
    series = read(f"Date,{name},y", rows, time=time)
    assert series.values.tolist() == [1, 2, 3]
    assert following(series) == ["2021-06-14 10:00:00", "2021-06-14 11:00:00"]


def test_merging_repeats_gives_days_unless_the_time_of_day_is_named(read):
    rows = ["2024-01-01,07:00,1", "2024-01-01,07:00,2", "2024-01-01,08:00,4"]
    assert read("Date,Time,y", rows, repeats="sum").values.tolist() == [7]
    assert read("Date,Time,y", rows, repeats="sum", time="Time").values.tolist() == [3, 4]
    with pytest.raises(thalweg.InputError, match='--time "Time" keeps the time of day'):
        read("Date,Time,y", rows)


def hourly(days, is_open):
    hours = np.datetime64("2024-01-01T00", "h") + np.arange(24 * days).astype("m8[h]")
    return [f"{time}:00,1" for n, time in enumerate(hours) if is_open(n // 24 % 7, n % 24)]


@pytest.mark.parametrize(
    ("days", "is_open", "season", "reopens"),
    [
        (30, lambda day, hour: 6 <= hour <= 22, 17, "2024-01-31 06:00:00"),
        (4, lambda day, hour: 10 <= hour <= 18, 9, "2024-01-05 10:00:00"),
        (21, lambda day, hour: day < 5 and hour in (9, 10, 11, 14, 15), 5, "2024-01-22 09:00:00"),
        (21, lambda day, hour: day < 5, 24, "2024-01-22"),
        (28, lambda day, hour: 9 <= hour < (17 if day < 5 else 12), 46, "2024-01-29 09:00:00"),
    ],
)
def test_hours_that_never_occur_are_no_gaps(read, days, is_open, season, reopens):
    rows = hourly(days, is_open)
    series = read("t,y", rows)
    assert (len(series.values), series.clock.season) == (len(rows), season)
    assert following(series, 1) == [reopens]


def test_hours_that_are_lost_by_chance_are_gaps(read):
    rng = np.random.default_rng(0)
    rows = hourly(15, lambda day, hour: hour in (0, 23) or rng.random() > 0.1)
    series = read("t,y", rows)
    assert (len(series.values), series.clock.season) == (15 * 24, 24)
