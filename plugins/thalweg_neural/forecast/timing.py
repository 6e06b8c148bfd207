"""When each row happened: the column that says so, and those that refine it."""

import calendar
import re
from typing import NamedTuple

import numpy as np

import thalweg
from thalweg_neural.forecast.clock import Times
from thalweg_neural.forecast.options import SeriesOptions
from thalweg_neural.tables import Column, Table
from thalweg_neural.tables.cells import quote
from thalweg_neural.tables.dates import numeric_form
from thalweg_neural.tables.numbers import TIME_UNITS
from thalweg_neural.tables.options import how_to_set

_CALENDAR_NAME = re.compile("day|week|month|period|time", re.IGNORECASE)
# Unasked, a column needs the bare word: "monthly pay" of 45,000 is no date.
_CALENDAR_WORD = re.compile("^(day|week|month|period)$", re.IGNORECASE)
_COUNTER_NAME = re.compile(
    r"(year|quarter|month|week|day|hour|period|step|time|timestamp|t)([ _]*(no\.?|number|\(.*\)))?",
    re.IGNORECASE,
)
_YEAR_NAME = re.compile(r"(.*[ _])?(year|yr|fy|jahr|année|año|anno)", re.IGNORECASE)
_CLOCK_NAME = re.compile(r"(.*[ _])?(time|hour|hr|(uhr)?zeit|heure|h?ora)\b.*", re.IGNORECASE)
_YEARS = 1500, 2200  # Whole numbers outside this are seldom years.
# The columns that may refine a time in each unit: name, unit, length, first value and last.
_PARTS = {
    "Y": [("month", "M", 1, 1, 12), ("quarter", "M", 3, 1, 4)],
    "M": [("day", "D", 1, 1, 31)],
    "D": [("hour", "h", 1, 0, 24)],
    "h": [("minute", "m", 1, 0, 59)],
}
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr)}


class Timing(NamedTuple):
    """Each row's time, and the columns that it comes from, coarsest first."""

    times: Times
    columns: tuple[Column, ...]

    @property
    def name(self) -> str:
        """The heading of these times in the output."""
        first = self.columns[0]
        return first.name if first.kind == "date" else " ".join(c.name for c in self.columns)


def find_timing(
    table: Table,
    taken: list[Column],
    group: thalweg.Indices,
    options: SeriesOptions,
    notes: list[str],
) -> Timing | None:
    """Return the rows' times, or None if only the file's order tells them."""
    free = [column for column in table.columns if column not in taken]
    named = table.column(options.time) if options.time else None
    if named in taken or len(set(taken)) < len(taken):
        raise thalweg.InputError("The value, time and group must be different columns.")
    dated = [] if named and not _holds_clock(named) else _date_columns(free)
    timing = None
    if named and len(dated) == 1 and not _within_days(dated[0].dates()):
        timing = Timing(_at_hours(dated[0].dates(), named.numbers()), (dated[0], named))
    elif named and _holds_clock(named):
        timing = Timing(np.rint(named.numbers() * 3600) / 3600, (named,))
    elif len(dated) > 1:
        raise thalweg.InputError(
            f"{table.name} has dates in {' and '.join(quote(column.name) for column in dated)}. "
            f"Choose with {how_to_set('time', 'COLUMN')}."
        )
    elif column := named or next(iter(dated), None):
        timing = Timing(_times(column, notes), (column,))
        # To merge the rows of a day, as --repeats does, is to ask for days.
        if options.repeats in ("refuse", "keep"):
            timing = _refined(timing, free, group)
    else:
        counters = (_counted(column, free, group, notes) for column in sorted(free, key=_not_year))
        timing = next(filter(None, counters), None)
    if not named or (timing and len(timing.columns) > 1):
        names = " and ".join(quote(column.name) for column in timing.columns) if timing else ""
        order = f"by {names}" if timing else "as in the file, oldest first"
        notes.append(f"Rows are ordered {order}; --time names another order.")
    return timing


def _date_columns(columns: list[Column]) -> list[Column]:
    return [c for c in columns if c.kind == "date"] or list(filter(_holds_serial_dates, columns))


def _times(column: Column, notes: list[str]) -> Times:
    """Read dates, also those written as numbers: 20240131, 202401, or a spreadsheet's 45322."""
    if column.kind != "number":
        return column.dates()
    numbers = column.numbers()
    if _holds_serial_dates(column, _CALENDAR_NAME):
        notes.append(f"{quote(column.name)} is read as spreadsheet dates: 45322 is 2024-01-31.")
        return column.dates()
    return column.dates() if numeric_form(numbers) == "compact" else numbers


def _counted(
    column: Column, free: list[Column], group: thalweg.Indices, notes: list[str]
) -> Timing | None:
    """Return the times in a column of plain numbers, if its name or its values show it has them."""
    if (numbers := _numbers(column)) is None:
        return None
    steps = _steps(numbers, group, np.argsort(group, kind="stable"))
    one_way = len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())
    if _holds_years(numbers) and _YEAR_NAME.fullmatch(column.name):
        timing = _refined(Timing(numbers, (column,)), free, group)
        # Years that repeat in rising order leave the file's order standing.
        return None if _repeats(timing.times, group) and (steps >= 0).all() else timing
    if one_way and _COUNTER_NAME.fullmatch(column.name):
        return Timing(_times(column, notes), (column,))
    if one_way and _holds_years(numbers) and np.median(np.abs(steps)) in (1, 5, 10):
        return Timing(numbers, (column,))
    return None


def _refined(timing: Timing, free: list[Column], group: thalweg.Indices) -> Timing:
    """While times repeat, add the column that holds the next finer part of them."""
    times, columns = timing.times, timing.columns
    if times.dtype.kind == "M":
        dated = times[~np.isnat(times)]
        unit = next((u for u in "MD" if (dated == dated.astype(f"M8[{u}]")).all()), "")
    else:
        unit = "Y" if _holds_years(times) else ""
    while unit in _PARTS and _repeats(times, group):
        spare = [column for column in free if column not in columns]
        if unit in "MD" and times.dtype.kind == "M" and not _named(spare, "day") * (unit == "M"):
            unit = "D"
            if clock := _clock_beside(columns[-1], free):
                return Timing(_at_hours(times, clock.numbers()), (*columns, clock))
        for name, finer, length, first, last in _PARTS[unit]:
            column = next(iter(_named(spare, name)), None)
            if column and np.isin(parts := _ordinals(column), range(first, last + 1)).all():
                start = (times - 1970).astype("M8[Y]") if unit == "Y" else times
                offsets = (length * (parts - first)).astype(f"m8[{finer}]")
                times = (start.astype(f"M8[{finer}]") + offsets).astype("M8[s]")
                columns, unit = (*columns, column), finer
                break
        else:
            break
    return Timing(times, columns)


def _named(columns: list[Column], name: str) -> list[Column]:
    return [column for column in columns if column.name.casefold() == name]


def _ordinals(column: Column) -> thalweg.Vector:
    """Read 3, Q3 and March alike, with NaN for anything else."""
    cells = (cell.casefold().removeprefix("q") for cell in column.cells())
    return np.array([float(c) if c.isdecimal() else _MONTHS.get(c[:3], np.nan) for c in cells])


def _clock_beside(date: Column, free: list[Column]) -> Column | None:
    """Return the column of times of day: the one that is named so, or that follows the dates."""
    named = [column for column in free if _CLOCK_NAME.fullmatch(column.name)]
    return next(filter(_holds_clock, [*named, *free[free.index(date) + 1 :][:1]]), None)


def _at_hours(days: Times, hours: thalweg.Vector) -> Times:
    return np.asarray(days + np.rint(hours * 3600).astype("m8[s]"))


def _within_days(times: Times) -> bool:
    return bool((times > times.astype("M8[D]")).any())


def _numbers(column: Column) -> thalweg.Vector | None:
    """Return the numbers of a column that has one in every row. It may well go unused."""
    try:
        return column.numbers() if column.kind == "number" and not column.missing.any() else None
    except thalweg.InputError:
        return None


def _holds_clock(column: Column) -> bool:
    """Whether a column holds times of day, and not longer durations."""
    if column.kind != "number" or column.unit not in TIME_UNITS:
        return False
    return bool(0 <= np.nanmin(column.numbers()) <= np.nanmax(column.numbers()) <= 24)


def _holds_years(numbers: thalweg.Vector) -> bool:
    return bool(np.isin(numbers, range(*_YEARS)).all())


def _not_year(column: Column) -> bool:
    return not _YEAR_NAME.fullmatch(column.name)


def _holds_serial_dates(column: Column, name: re.Pattern[str] = _CALENDAR_WORD) -> bool:
    named = name.search(column.name) is not None
    return named and column.kind == "number" and numeric_form(column.numbers()) == "serial"


def _steps(times: Times, group: thalweg.Indices, order: thalweg.Indices) -> Times:
    """The differences between neighbours in this order, within each series."""
    return np.asarray(np.diff(times[order])[np.diff(group[order]) == 0])


def _repeats(times: Times, group: thalweg.Indices) -> bool:
    """Whether some series has the same time twice."""
    return not _steps(times, group, np.lexsort((times, group))).astype(bool).all()
