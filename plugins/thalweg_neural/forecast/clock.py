"""The rhythm of a time column: its step, its season, and the times that come next."""

from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

import thalweg

Times: TypeAlias = NDArray[Any]
"""Dates as datetime64[s], or plain numbers."""

Unit: TypeAlias = Literal["number", "second", "opening", "month"]

_DAY = 86_400
_WEEK = 7 * _DAY
_YEAR = 365.2425 * _DAY
_REGULAR_SHARE = 0.7  # Of intervals that are one step. Holidays and outages leave more than this.
_CHANCE = 0.05  # The usual level of significance.
_MONDAY = np.datetime64("1970-01-05")  # The first of the epoch, from which weeks are counted.
_SPANS = {"week": 7 * _DAY, "day": _DAY, "hour": 3600, "minute": 60, "second": 1}


@attrs.frozen
class Clock:
    """Times that advance by a fixed `step` of a `unit`, perhaps with gaps."""

    unit: Unit
    step: float
    day: int = 1
    """The day of the month of monthly times; 31 stands for the last."""
    openings: tuple[int, ...] = ()
    """The seconds after Monday's midnight at which the steps of a week begin."""

    @property
    def open_days(self) -> int:
        """The days of the week that have steps."""
        return len({opening // _DAY for opening in self.openings}) or 7

    @property
    def season(self) -> int | None:
        """The steps in a year, a week or a day; 1 for none; None where the calendar is silent."""
        if self.unit == "number":
            return None
        if self.unit == "second" and self.step == _WEEK:
            return 52
        week, hours = len(self.openings), len({opening % _DAY for opening in self.openings})
        cycles = {
            "month": 12,
            "opening": hours if hours > 1 and hours * self.open_days == week else week,
            "second": _WEEK if self.step == _DAY else _DAY,
        }
        steps, rest = divmod(cycles[self.unit], self.step)
        return int(steps) if steps and not rest else 1

    @property
    def year(self) -> float | None:
        """The steps in a year, where the season is a shorter one."""
        if self.unit == "opening":
            return _YEAR / _WEEK * len(self.openings) / self.step
        return _YEAR / self.step if self.unit == "second" and self.season != 52 else None

    def describe(self) -> str:
        """Word the step: "every month", "every 15 minutes"."""
        count, unit = self.step, str(self.unit)
        if unit == "number":
            return f"in steps of {count:g}"
        if unit == "opening":
            times = f"at {len(self.openings):,} times " * (len(self.openings) > self.open_days)
            return f"{times}on {self.open_days} days of the week"
        if unit == "second":
            unit = next(name for name, span in _SPANS.items() if count % span == 0)
            count /= _SPANS[unit]
        elif unit == "month" and count % 12 == 0:
            count, unit = count / 12, "year"
        return f"every {unit}" if count == 1 else f"every {count:g} {unit}s"

    def steps(self, times: Times) -> thalweg.Vector:
        """Return the number of steps from each time to the next."""
        if self.unit == "opening":
            ticks = self._count_openings(times)
        else:
            ticks = times.astype("M8[M]") if self.unit == "month" else times
        return np.diff(ticks.astype(np.float64)) / self.step

    def after(self, times: Times, steps: NDArray[np.intp]) -> Times:
        """Return the times that lie so many steps later."""
        if self.unit == "number":
            return np.asarray(np.round(times + steps * self.step, 10 - int(np.log10(self.step))))
        ticks = steps * int(self.step)
        if self.unit == "second":
            return np.asarray(times + ticks.astype("m8[s]"))
        if self.unit == "opening":
            now = self._count_openings(times)
            return np.asarray(times + (self._opening(now + ticks) - self._opening(now)))
        months = times.astype("M8[M]") + ticks.astype("m8[M]")
        return np.asarray(_day_in(months, self.day) + (times - times.astype("M8[D]")))

    def _count_openings(self, times: Times) -> Times:
        """The number of the opening that each time falls in, counted from the epoch."""
        weeks, seconds = np.divmod(_seconds(times), _WEEK)
        return np.asarray(
            weeks * len(self.openings) + np.searchsorted(self.openings, seconds, "right") - 1
        )

    def _opening(self, counts: Times) -> Times:
        """The start of each numbered opening, as the time since the epoch's first Monday."""
        weeks, place = np.divmod(counts, len(self.openings))
        return np.asarray(weeks * _WEEK + np.take(self.openings, place), "m8[s]")


def find_clock(times: Times, follows: thalweg.Mask) -> Clock | None:
    """Return the clock that sorted times keep, or None if they are irregular, as visits are.

    `follows` says of each time but the first whether it continues the series of the one before.
    """
    if not follows.any():
        return None
    for clock in _unit_clocks(times):
        gaps = clock.steps(times)[follows]
        if gaps.min() <= 0:
            continue
        step = float(np.quantile(gaps, 0.5, method="lower"))
        steps = gaps / step
        # Fractional years, such as 1949.083, are rounded in print.
        slack = 0.02 if clock.unit == "number" and not step.is_integer() else 0.0
        single = np.abs(steps - 1) <= slack
        step = float(gaps[single].mean())
        whole = np.abs(gaps / step - np.rint(steps)) <= slack * steps
        if len(clock.openings) > clock.open_days and step != 1:
            continue  # the hours drift, as those of every fifth hour do
        if whole.all() and single.mean() >= _REGULAR_SHARE:
            return attrs.evolve(clock, step=step)
    return None


def format_times(times: Times) -> list[str] | list[int | float]:
    """Write dates in the ISO form, with a time of day only if one has it; numbers stay numbers."""
    if times.dtype.kind != "M":
        return [int(time) if time.is_integer() else time for time in times.tolist()]
    daily = bool((times == times.astype("M8[D]")).all())
    texts = np.datetime_as_string(times, "D" if daily else "s").tolist()
    return [text.replace("T", " ") for text in texts]


def _unit_clocks(times: Times) -> list[Clock]:
    """List the units that these times might count in, coarsest first."""
    if times.dtype.kind != "M":
        return [Clock("number", 1)]
    days, months = times.astype("M8[D]"), times.astype("M8[M]")
    latest_day = int((days - months).astype(int).max()) + 1
    clocks = [Clock("month", 1, d) for d in (31, latest_day) if (days == _day_in(months, d)).all()]
    return [*clocks, *_opening_clocks(np.unique(_seconds(times))), Clock("second", 1)]


def _opening_clocks(seconds: Times) -> list[Clock]:
    """Markets and shops close on the same days and at the same hours, and those are no gaps."""
    weeks = int(np.ptp(seconds // _DAY)) // 7
    days = _DAY * (np.unique(seconds // _DAY % 7) if weeks >= 2 else np.arange(7))
    clocks = [Clock("opening", 1, openings=tuple(days.tolist()))] if 1 < len(days) < 7 else []
    hours, counts = np.unique(seconds % _DAY, return_counts=True)
    if len(hours) < 2 or np.median(counts) < 2:
        return clocks
    # Each day has hours of its own, unless gaps could have hidden an hour in every week by chance.
    openings, counts = np.unique(seconds % _WEEK, return_counts=True)
    lacking = 1 - np.minimum(counts, weeks).mean() / max(weeks, 1)
    if weeks < 2 or lacking**weeks * len(openings) > _CHANCE:
        openings = np.add.outer(days, hours).ravel()
    if np.ptp(np.diff(openings, append=openings[0] + _WEEK)):
        clocks.append(Clock("opening", 1, openings=tuple(openings.tolist())))
    return clocks


def _seconds(times: Times) -> Times:
    return np.asarray((times - _MONDAY) // np.timedelta64(1, "s"))


def _day_in(months: Times, day: int) -> Times:
    """This day of each month, or its last day if the month is shorter."""
    last = (months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
    return np.asarray(np.minimum(months.astype("M8[D]") + np.timedelta64(day - 1, "D"), last))
