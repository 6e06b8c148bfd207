"""Dates in their common spellings. The order of day and month is proven, never guessed."""

import contextlib
import datetime as dt
import functools
import re
import unicodedata
from array import array
from typing import Literal

import numpy as np
from numpy.typing import NDArray

import thalweg
from thalweg_neural.tables.cells import NO_VALUE, CellError, Cells, quote
from thalweg_neural.tables.options import ReadOptions, how_to_set

Dates = NDArray[np.datetime64]

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_NAMES.split(), 1) for size in (3, 4, 9)}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:t|,? )(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_SPELLINGS = (
    r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
    rf"(?P<first>\d\d?)(?P<gap>[-/.]) ?(?P<second>\d\d?)(?P=gap) ?{_YEAR}",
    r"(?P<year>\d{4})(?:[-/]| ?m)(?P<month>\d\d?)",
    r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
    rf"{_NAME},?[-/ ]{_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[-/ ](?P<year>\d{4})",
    r"(?P<year>\d{4})-?w(?P<week>\d\d)",
    r"(?:fy ?)?(?P<year>[12]\d{3}|9999(?=1231))(?:(?P<month>\d\d)(?P<day>\d\d)?)?",
)
_FORMS = list(map(re.compile, _SPELLINGS))
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?", re.ASCII)
_SHORTEST, _LONGEST = 6, 80  # a date's characters; the rest of a long text need not be searched
_LAST_SHORT_YEAR = 39
"""Two-digit years run from 1940 to 2039, unless that would cut a run of years in two."""
_NO_END_NUMBERS = (9999_12_31, 2_958_465)
"""9999-12-31 as a compact date and as a spreadsheet's."""
# What databases and spreadsheets write for "no date". The second lot could also be real days.
_NEVER_REAL = ["0001-01-01", "2999-12-31", "4712-12-31", "9999-01-01", "9999-12-31"]
_SELDOM_REAL = ["1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "2099-12-31"]
_FAR = np.timedelta64(25 * 365, "D")  # from all other dates, so that it is no real one


Parts = dict[str, str]
"""A day taken apart, perhaps before the order of its day and month is known."""


def is_date(cell: str) -> bool:
    """Tell whether a cell is spelt like a date."""
    day, clock = _day_and_clock(cell)
    return _day_parts(day) is not None and _clock_seconds(clock) is not None


def read_dates(cells: Cells, options: ReadOptions) -> Dates:
    """Read a column as dates, with NaT for missing cells. Raises `CellError`."""
    missing = options.spellings(NO_VALUE)
    with contextlib.suppress(ValueError):
        return np.concatenate([_read_iso(block, missing) for block in cells.blocks()])

    # Days and times of day repeat where whole cells do not, so each is worked out only once.
    spellings: dict[str, Parts] = {}
    position: dict[str, int] = {}
    clock_seconds = functools.cache(_clock_seconds)
    rows = array("q")
    for cell in cells:
        if cell.casefold() in missing:
            rows.extend((-1, 0, 0))
            continue
        day, clock = _day_and_clock(cell)
        if day not in position and (parts := _day_parts(day)):
            position[day], spellings[cell] = len(position), parts
        if day not in position or (time := clock_seconds(clock)) is None:
            raise CellError(cell, "is not a date. Write it like 2024-01-31 or 2024-01-31 14:30.")
        rows.extend((position[day], *time))

    index, seconds, offsets = np.reshape(rows, (-1, 3)).T
    # Offsets matter only where they change, and not to daily values stamped at a local hour.
    if np.ptp(offsets[index >= 0]) and np.ptp(seconds[index >= 0]):
        seconds = seconds - offsets
    days = np.append(_settle_order(spellings, options.dates), np.datetime64("NaT", "D"))
    return np.asarray(days[index] + seconds.astype("m8[s]"))


def numeric_form(numbers: thalweg.Vector) -> Literal["compact", "serial"] | None:
    """Tell whether numbers could be dates: 20240131 and 202401, or a spreadsheet's 45322."""
    known = numbers[~np.isnan(numbers) & ~np.isin(numbers, _NO_END_NUMBERS)]
    if not len(known):
        return "serial" if _NO_END_NUMBERS[1] in numbers else "compact"
    low, high = known.min(), known.max()
    if 10_000 <= low <= high < 60_000:  # 1927 to 2064
        return "serial"
    months = known // 100 % 100 if low > 1e7 else known % 100
    compact = 1800_01_01 <= low <= high < 2200_00_00 or 1800_01 <= low <= high < 2200_00
    # Years with weeks, such as 202437, and plain counts do not pass for months.
    whole = compact and (known % 1 == 0).all()
    return "compact" if whole and 1 <= months.min() <= months.max() <= 12 else None


def stand_ins(dates: Dates) -> thalweg.Mask:
    """Mark the dates, such as 9999-12-31, that stand for "no end" or "unknown"."""
    days = dates.astype("M8[D]")
    found, doubtful = (np.isin(days, np.array(s, "M8[D]")) for s in (_NEVER_REAL, _SELDOM_REAL))
    if len(real := days[~found & ~doubtful & ~np.isnat(days)]):
        found |= doubtful & ((days < real.min() - _FAR) | (days > real.max() + _FAR))
    return found


def from_serial(days: thalweg.Vector) -> Dates:
    """Convert a spreadsheet's count of days."""
    return np.asarray(np.datetime64("1899-12-30", "s") + np.rint(days * 86_400).astype("m8[s]"))


def _read_iso(block: list[str], missing: frozenset[str]) -> Dates:
    """Leave a block in the plain ISO form to NumPy; raise ValueError for any other."""
    texts = ["" if cell.casefold() in missing else cell for cell in block]
    if not all(map(_ISO.fullmatch, filter(None, texts))):
        raise ValueError
    return np.array(texts, "datetime64[s]")


def _day_and_clock(cell: str) -> tuple[str, str]:
    text = " ".join(unicodedata.normalize("NFKC", cell[:_LONGEST]).lower().split())
    clock = _CLOCK.search(text, _SHORTEST) if ":" in text or "." in text else None
    return (text[: clock.start()], clock[0]) if clock else (text, "")


def _day_parts(day: str) -> Parts | None:
    day = _WEEKDAY.sub("", day)
    for form in _FORMS:
        if match := form.fullmatch(day):
            parts = {key: part for key, part in match.groupdict().items() if part}
            return parts if "name" not in parts or parts["name"] in _MONTHS else None
    return None


def _clock_seconds(text: str) -> tuple[int, int] | None:
    """Return the seconds since midnight and those ahead of UTC, or None for no such time."""
    if (clock := _CLOCK.fullmatch(text)) is None:
        return 0, 0
    parts = clock.group("hour", "minute", "second", "hours", "minutes")
    hour, minute, second, hours, minutes = (int(part or 0) for part in parts)
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "pm")
    seconds, offset = 3600 * hour + 60 * minute + second, 3600 * hours + 60 * minutes
    if minute > 59 or second > 59 or seconds > 86_400:
        return None
    return seconds, -offset if clock["sign"] == "-" else offset


def _calendar_day(parts: Parts, order: str, last_short_year: int) -> dt.date:
    """Assemble a date, raising ValueError if there is no such day."""
    if "first" in parts:
        fields = {"d": "day", "m": "month", "y": "year"}
        written = parts["first"], parts["second"], parts["year"]
        parts = {fields[letter]: part for letter, part in zip(order, written, strict=True)}
    year = int(parts["year"])
    if len(parts["year"]) <= 2:
        year += 2000 if year <= last_short_year else 1900
    if "week" in parts:
        return dt.date.fromisocalendar(year, int(parts["week"]), 1)
    if "quarter" in parts:
        return dt.date(year, 3 * int(parts["quarter"]) - 2, 1)
    month = _MONTHS[parts["name"]] if "name" in parts else int(parts.get("month", 1))
    return dt.date(year, month, int(parts.get("day", 1)))


def _days_in_order(spellings: dict[str, Parts], order: str) -> tuple[Dates, list[str]]:
    """Return the dates under one order, and the cells that are impossible under it."""
    days, impossible = [], []
    years = {p.get("first" if order == "ymd" else "year", p["year"]) for p in spellings.values()}
    last = _LAST_SHORT_YEAR
    while {f"{last:02}", f"{last + 1:02}"} <= years:
        last -= 1
    for cell, parts in spellings.items():
        try:
            days.append(_calendar_day(parts, order, last))
        except ValueError:
            impossible.append(cell)
    return np.array(days, "datetime64[D]"), impossible


def _settle_order(spellings: dict[str, Parts], stated: str) -> Dates:
    """Return the dates under the only order that makes sense of them all."""
    gaps = {parts["gap"] for parts in spellings.values() if "first" in parts}
    usual = ["dmy"] if gaps <= {"."} else ["dmy", "mdy"]  # with dots, the month is never first
    readings = {o: _days_in_order(spellings, o) for o in (usual if stated == "auto" else [stated])}
    valid = {order: days for order, (days, impossible) in readings.items() if not impossible}
    if gaps and stated == "auto":
        # Most dates like 31/01/24 could start with the year; that is a serious rival only when
        # it draws them closer together.
        days, impossible = _days_in_order(spellings, "ymd")
        if not impossible and all(np.ptp(days) < np.ptp(other) for other in valid.values()):
            valid["ymd"] = days
    if not valid:
        order = min(readings, key=lambda order: len(readings[order][1]))
        how = f" in the order of the others ({order})" if gaps else ""
        raise CellError(readings[order][1][0], f"is not a day of the calendar{how}. Correct it.")

    for days in valid.values():
        # The rival reading of a monthly series is the first twelve days of each January.
        if np.unique(days).size > 12 and (days == days.astype("M8[M]")).all():
            return days
    (order, days), *rivals = valid.items()
    for rival, others in rivals:
        if (differs := days != others).any():
            row = int(differs.argmax())
            one, other = (quote(str(dates[row])) for dates in (days, others))
            raise CellError(
                list(spellings)[row],
                f"may be {one} or {other}, and no other cell tells which. "
                f"Give {how_to_set('dates', order)} or {rival}.",
            )
    return days
