"""A table's rows put in order as series, with repeated times, gaps and missing values settled."""

import functools

import attrs
import numpy as np

import thalweg
from thalweg_neural.forecast.clock import Clock, Times, find_clock, format_times
from thalweg_neural.forecast.options import SeriesOptions
from thalweg_neural.forecast.timing import Timing, find_timing
from thalweg_neural.tables import Column, Table
from thalweg_neural.tables.cells import quote
from thalweg_neural.tables.numbers import TIME_UNITS
from thalweg_neural.tables.options import how_to_set

_LARGEST_VALUE = 1e100  # Sums of squares of larger ones could overflow.


@attrs.frozen(eq=False)
class Series:
    """One or more series laid end to end, each in order of time.

    Each starts and ends with a known value. Under a clock, NaN marks a step that has none.
    """

    name: str
    values: thalweg.Vector
    group: thalweg.Indices
    """For each value, its series as an index into `labels`."""
    labels: tuple[tuple[str, ...], ...] = ((),)
    """For each series, its cells in the group columns."""
    times: Times | None = None
    clock: Clock | None = None
    value_name: str = "value"
    time_name: str | None = None
    group_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @functools.cached_property
    def ends(self) -> thalweg.Indices:
        """The index of each series' last value."""
        return np.cumsum(np.bincount(self.group)) - 1

    @functools.cached_property
    def age(self) -> thalweg.Indices:
        """For each value, how many come before it in its series."""
        starts = np.append(0, self.ends[:-1] + 1)
        return np.asarray(np.arange(len(self.values)) - starts[self.group])

    def following(
        self, origins: thalweg.Indices, steps: int, among: thalweg.Mask
    ) -> thalweg.Matrix:
        """Return the values after each origin, a row for each step; NaN if not `among` those."""
        ends = self.ends[self.group[origins]]
        later = origins + np.arange(1, min(steps, np.max(ends - origins)) + 1)[:, None]
        inside = np.minimum(later, ends)
        return np.where((later <= ends) & among[inside], self.values[inside], np.nan)


def series_from(table: Table, options: SeriesOptions) -> Series:
    """Take the series out of a table. What is done to its rows is told in the notes."""
    if options.value is None:
        raise thalweg.InputError(
            f"Name the column to forecast with {how_to_set('value', 'COLUMN')}. "
            f"{table.name} has: {', '.join(table.names)}."
        )
    notes = list(table.notes)
    value = table.column(options.value)
    keys = [table.column(name) for name in options.group]
    values = _values(table, value)
    known = ~np.isnan(values)
    group, labels = _groups(keys, len(table))
    timing = find_timing(table, [value, *keys], group, options, notes)
    times = timing.times if timing else None
    gaps = [(column, column.missing) for column in (*keys, *(timing.columns if timing else ()))]
    gaps += [(timing.columns[0], np.isnan(timing.times))] if timing else []
    for column, gap in gaps:
        if (lacking := gap & known).any():
            raise thalweg.InputError(
                f"{column.where(int(lacking.argmax()))} is empty, so the row's value has no place "
                "in a series. Fill it in or remove the row."
            )
    if not known.all():
        first = value.where(int(known.argmin()))
        notes.append(f"Missing values: {np.sum(~known):,}, the first at {first}.")
    rows = np.flatnonzero(~np.any([gap for _, gap in gaps], axis=0) | known)
    rows = rows[np.lexsort((rows if times is None else times[rows], group[rows]))]

    series = Series(
        table.name,
        values[rows],
        group[rows],
        labels,
        None if times is None else times[rows],
        value_name=value.name,
        time_name=timing.name if timing else None,
        group_names=tuple(key.name for key in keys),
    )
    if timing is not None:
        series = _merge_repeats(series, timing, rows, options, notes)
    return attrs.evolve(_on_clock(series, notes), notes=tuple(notes))


def _values(table: Table, column: Column) -> thalweg.Vector:
    values = column.numbers()
    if np.isnan(values).all():
        raise thalweg.InputError(f"{table.name}, column {quote(column.name)} has no values.")
    if (huge := np.abs(values) > _LARGEST_VALUE).any():
        raise thalweg.InputError(
            f"{column.where(int(huge.argmax()))} is beyond ±{_LARGEST_VALUE:g}. Rescale the column."
        )
    return values


def _groups(keys: list[Column], rows: int) -> tuple[thalweg.Indices, tuple[tuple[str, ...], ...]]:
    """Number each combination of the key columns' labels, and list the combinations."""
    group = np.zeros(rows, np.intp)
    labels: list[tuple[str, ...]] = [()]
    for key in keys:
        names, codes = key.categories()
        names = names or ("",)  # an empty column, which is refused with its line
        pairs, group = np.unique(group * len(names) + np.maximum(codes, 0), return_inverse=True)
        earlier, own = (part.tolist() for part in np.divmod(pairs, len(names)))
        labels = [(*labels[i], names[j]) for i, j in zip(earlier, own, strict=True)]
    return group, tuple(labels)


def _merge_repeats(
    series: Series, timing: Timing, rows: thalweg.Indices, options: SeriesOptions, notes: list[str]
) -> Series:
    """Merge or refuse the rows of a series that share a time. `rows` locates them in the file."""
    assert series.times is not None
    repeated = (np.diff(series.group) == 0) & (series.times[1:] == series.times[:-1])
    if not repeated.any() or options.repeats == "keep":
        return series
    if options.repeats == "refuse":
        first, time = int(repeated.argmax()), timing.columns[-1]
        both = f" With it, --time {quote(time.name)} keeps the time of day."
        earlier, row = rows[first : first + 2].tolist()
        same = "is also on" if time.cell(row) == time.cell(earlier) else "is, to the second, as on"
        raise thalweg.InputError(
            f"{time.where(row)}: {quote(time.cell(row))} {same} {time.line(earlier)}, in the "
            "same series. If a column tells the rows apart, name it with --group; else give "
            f"{how_to_set('repeats', 'sum')}, mean, last or keep."
            + (both if len(timing.columns) > 1 and time.unit in TIME_UNITS else "")
        )
    starts = np.flatnonzero(np.append(True, ~repeated))
    known = ~np.isnan(series.values)
    counts = np.add.reduceat(known, starts, dtype=np.intp)
    if options.repeats == "last":
        values = series.values[np.maximum.reduceat(known * np.arange(len(known)), starts)]
    else:
        values = np.add.reduceat(np.nan_to_num(series.values), starts)
        values /= np.maximum(counts, 1) if options.repeats == "mean" else 1
    notes.append(f"Rows that repeat a time: {repeated.sum():,}, merged by {options.repeats}.")
    values = np.where(counts > 0, values, np.nan)
    group, times = series.group[starts], series.times[starts]
    return attrs.evolve(series, values=values, group=group, times=times)


def _on_clock(series: Series, notes: list[str]) -> Series:
    """Give each step of a regular series a place, and keep only the known values of any other."""
    known = ~np.isnan(series.values)
    present, group = np.unique(series.group[known], return_inverse=True)
    if empty := len(series.labels) - len(present):
        notes.append(f"Series without any value, which get no forecast: {empty:,}.")
    labels = tuple(series.labels[index] for index in present.tolist())
    times = None if series.times is None else series.times[known]
    values = series.values[known]
    events = attrs.evolve(series, values=values, group=group, labels=labels, times=times)

    if series.times is None or times is None:
        clock, steps = None, np.diff(np.flatnonzero(known))
    elif clock := find_clock(series.times, np.diff(series.group) == 0):
        steps = np.rint(clock.steps(times)).astype(np.intp)
    else:
        return events
    spans = np.append(np.where(np.diff(group) == 0, steps, 1), 1)
    if gaps := int(spans.sum()) - len(spans):
        where = "" if times is None else f" after {format_times(times[[spans.argmax()]])[0]}"
        longest = f"Steps without a value: {gaps:,}, at most {spans.max() - 1:,} in a row{where}."
        if gaps > len(spans):
            notes.append(f"{longest} That is too many to bridge, so the values count as events.")
            return events
        notes.append(f"{longest} Windows carry the value before them; they are never scored.")
    source = np.repeat(np.arange(len(spans)), spans)
    late = np.arange(len(source)) - np.repeat(np.cumsum(spans) - spans, spans)
    values = np.where(late == 0, values[source], np.nan)
    times = clock.after(times[source], late) if clock and times is not None else None
    return attrs.evolve(events, values=values, group=group[source], times=times, clock=clock)
