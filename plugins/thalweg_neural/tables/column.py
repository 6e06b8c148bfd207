"""One column of a table, read as numbers, dates or categories on request."""

import functools
import itertools
import operator
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

import thalweg
from thalweg_neural.tables import dates as calendar
from thalweg_neural.tables.cells import MISSING, NO_VALUE, CellError, Cells, fold, quote
from thalweg_neural.tables.numbers import AMBIGUOUS, TIME_UNITS, Numbers, NumberStyle
from thalweg_neural.tables.options import ReadOptions

Kind = Literal["number", "text", "date", "empty"]

_CELLS_TRIED = 200  # to tell dates from words
_DATE_NAME = re.compile(r"(?<![a-zA-Z])(?i:date|datum)(?![a-z])|Date(?![a-z])")
# As floats, 007 would lose its zeros, a long id its last digits and a time its form.
_CODE = re.compile(r"0\d+|\d{16,}|.*:.*")
_DOTTED_TIME = re.compile(r"[0-2]?\d\.([0-5]\d)\.([0-5]\d)")
_SHORT_ANSWERS = {"no", "ok", "on", "up"}  # two letters, but no codes


class Origin(NamedTuple):
    """Where a table's rows come from, and the conventions that its columns share."""

    name: str
    row_word: str
    """"line" in a text file, "row" in a sheet."""
    lines: Sequence[int]
    style: NumberStyle
    options: ReadOptions


@attrs.frozen(eq=False, repr=False)
class Column:
    """A named column. It is typed only when asked, so a typo in an unused one harms nothing.

    Labels that differ only in case, spacing, Unicode form or a closing full stop are one label.
    Codes of one or two letters keep their case, so `Aa` and `aa` stay apart. Beside other two-
    letter codes, such as `SA` and `AF`, `NA` is a label; beside `yes` and `no` it is missing.

    Month names are English. Two-digit years run from 1940 to 2039, but a run such as 35 to 45 stays
    in the 1900s. Times are kept to the second, and go to UTC if their offsets differ, unless all
    have the same time of day.
    """

    name: str
    _cells: Cells
    _origin: Origin
    parts: Sequence[str] = ()
    """What stands above it in a header of several rows. Each finds it, as its name does."""

    def __repr__(self) -> str:
        return f"<Column {self.name!r} of {self._origin.name}>"

    def cells(self) -> Iterator[str]:
        """Yield the cells as they were written, without their outer spaces."""
        return iter(self._cells)

    def cell(self, row: int) -> str:
        """Return one cell as it was written. To visit many, use `cells`."""
        return next(itertools.islice(self._cells, row, None))

    def line(self, row: int) -> str:
        """Name a row as the user's editor does: "line 12"."""
        return f"{self._origin.row_word} {self._origin.lines[row]}"

    def where(self, row: int) -> str:
        """Name a cell for a message: 'houses.csv, line 12, column "price"'."""
        return f"{self._origin.name}, {self.line(row)}, column {quote(self.name)}"

    @functools.cached_property
    def kind(self) -> Kind:
        """What most cells are. A typo does not change it; `numbers` or `dates` reports that."""
        if not (sample := self._sample):
            return "empty"
        if self._numbers.plausible:
            dated = _DATE_NAME.search(self.name) and calendar.numeric_form(self._numbers.values)
            return "date" if dated else "number"
        count = sum(calendar.is_date(cell) for cell in sample if not cell.isdecimal())
        return "date" if count > len(sample) / 2 else "text"

    @functools.cached_property
    def missing(self) -> thalweg.Mask:
        """Which cells are empty, or spelt like "NA" or "?"."""
        if self.kind == "number" and not self._numbers.strays:
            return np.asarray(np.isnan(self._numbers.values))
        usual = (
            NO_VALUE if self.kind != "text" else MISSING - {"na"} if self._na_is_code else MISSING
        )
        spellings = self._origin.options.spellings(usual)
        return np.fromiter((cell.casefold() in spellings for cell in self._cells), np.bool_)

    @property
    def unit(self) -> str:
        """What its numbers are written with: a currency sign, "%", "h:mm", "h:mm:ss" or ""."""
        return max(self._numbers.units, default="")

    def numbers(self) -> thalweg.Vector:
        """Return the values, read-only, with NaN for missing cells. Any other cell is an error."""
        if error := self._numbers.error:
            raise self._located(error)
        return self._numbers.values

    def readable_numbers(self, notes: list[str]) -> thalweg.Vector:
        """Return the values, with NaN for cells that are no numbers or, as noted, are ambiguous."""
        if (doubt := self._numbers.doubt) is None:
            return self._numbers.values
        notes.append(str(self._located(CellError(doubt, AMBIGUOUS))))
        return np.where(["." in c or "," in c for c in self._cells], np.nan, self._numbers.values)

    def dates(self) -> calendar.Dates:
        """Return the dates, to the second, with NaT for missing cells. Any other is an error."""
        if isinstance(found := self._dates, CellError):
            raise self._located(found)
        return np.where(calendar.stand_ins(found), np.datetime64("NaT", "s"), found)

    def remark(self) -> str | None:
        """Say how cells are read where the user could expect otherwise."""
        title = f"Column {quote(self.name)}"
        # One cell rules out most columns, which then need not be typed.
        first = next((cell for cell in self._cells if cell.casefold() not in NO_VALUE), "")
        if first.isupper() and self.kind == "text" and "NA" in self._cells:
            if not self.missing[operator.indexOf(self._cells, "NA")]:
                return f"{title}: NA is a label, like the others; --missing NA makes it a gap."
            return f"{title}: NA is read as missing. If it is a label, spell it another way."
        timed = ":" in first or _DOTTED_TIME.fullmatch(first)
        if timed and self.kind == "number" and self.unit in TIME_UNITS:
            return f"{title} holds times, read as hours: 1:30 is 1.5."
        dated = _DATE_NAME.search(self.name) or (not first.isdecimal() and calendar.is_date(first))
        if dated and self.kind == "date" and not isinstance(self._dates, CellError):
            for cell in itertools.compress(self._cells, calendar.stand_ins(self._dates)):
                return f'{title}: {quote(cell)} means "no date", and is read as missing.'
        return None

    def categories(self, known: Sequence[str] = ()) -> tuple[tuple[str, ...], NDArray[np.int32]]:
        """Return the sorted labels and each row's index among them, or -1 where it is missing.

        Spellings that `fold` equates share the commonest of them; 2.0 and 2 are both "2". A
        cell spelt like a `known` label is that label, even if the cells around it would make it
        a number ("5%") or a gap ("None").
        """
        spelling_of = {fold(label): label for label in known}
        counts = Counter(itertools.compress(self._cells, ~self.missing))
        familiar: set[str] = set()
        if known:  # which also settles whether NA is a label
            gaps = self._origin.options.spellings(MISSING - {"na"})
            distinct = (cell for cell in set(self._cells) if cell.casefold() not in gaps)
            familiar = {cell for cell in distinct if fold(cell) in spelling_of}
            counts = Counter({c: n for c, n in counts.items() if c.casefold() != "na"})
            counts.update(familiar)
        values: dict[str, float] = {}
        if self.kind == "number":
            pairs = zip(self._cells, self._numbers.values.tolist(), strict=True)
            values = dict(itertools.compress(pairs, np.isfinite(self._numbers.values)))

        label_of: dict[str, str] = {}
        for cell, _ in counts.most_common():
            if cell in values and cell not in familiar and not _CODE.fullmatch(cell):
                label_of[cell] = repr(values[cell] + 0.0).removesuffix(".0")
            else:
                label_of[cell] = spelling_of.setdefault(fold(cell), " ".join(cell.split()))
        rank = {label: (values.get(cell, np.inf), fold(label)) for cell, label in label_of.items()}
        labels = sorted(rank, key=rank.__getitem__)
        index = {label: code for code, label in enumerate(labels)}
        code_of = {cell: index[label] for cell, label in label_of.items()}
        codes = np.fromiter((code_of.get(cell, -1) for cell in self._cells), np.int32)
        return tuple(labels), codes

    @functools.cached_property
    def _sample(self) -> list[str]:
        no_value = self._origin.options.spellings(NO_VALUE)
        filled = (cell for cell in self._cells if cell.casefold() not in no_value)
        return list(itertools.islice(filled, _CELLS_TRIED))

    @property
    def _na_is_code(self) -> bool:
        """Whether NA stands beside codes of its own length and case, such as SA and AF."""
        labels = set(self._cells)
        pairs = {
            (c.casefold(), c.isupper(), c.islower()) for c in labels if len(c) == 2 and c.isalpha()
        }
        codes = [case for word, *case in pairs if word not in {"na", *_SHORT_ANSWERS}]
        yes_or_no = len(labels) <= 4 and any(word in _SHORT_ANSWERS for word, *_ in pairs)
        return not yes_or_no and any(("na", *case) in pairs for case in codes)

    @functools.cached_property
    def _numbers(self) -> Numbers:
        cells = self._cells
        # 07.10.00 is a time if another cell has a minute that is neither a month nor a day.
        if all(map(_DOTTED_TIME.fullmatch, self._sample)):
            times = filter(None, map(_DOTTED_TIME.fullmatch, cells))
            if any(not 1 <= int(time[1]) <= (12 if time[2] == "00" else 31) for time in times):
                cells = Cells([block.replace(".", ":") for block in cells.packed])
        return Numbers(cells, self._origin.style, self._origin.options)

    @functools.cached_property
    def _dates(self) -> calendar.Dates | CellError:
        if self._numbers.plausible and calendar.numeric_form(self._numbers.values) == "serial":
            return self._numbers.error or calendar.from_serial(self._numbers.values)
        try:
            return calendar.read_dates(self._cells, self._origin.options)
        except CellError as error:
            return error

    def _located(self, error: CellError) -> thalweg.InputError:
        spellings = ((cell, cell.replace(".", ":")) for cell in self._cells)
        row = next(row for row, spelt in enumerate(spellings) if error.cell in spelt)
        return thalweg.InputError(f"{self.where(row)}: {error}")
