"""One column of a table, read as numbers, dates or categories on request."""

import contextlib
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import attrs
import numpy as np
from numpy.typing import NDArray

import thalweg
from thalweg_neural.tables.cells import MISSING, NO_VALUE, CellError, Cells, fold, quote
from thalweg_neural.tables.dates import (
    Dates,
    from_serial,
    is_date,
    numeric_form,
    placeholders,
    read_dates,
)
from thalweg_neural.tables.numbers import TIME_UNITS, Numbers, NumberStyle, read_numbers
from thalweg_neural.tables.options import ReadOptions

Kind = Literal["number", "text", "date", "empty"]

_DATE_SAMPLE = 200
_DATE_NAME = re.compile(r"(?<![a-zA-Z])(?i:date|datum)(?![a-z])|Date(?![a-z])")
# As floats, 007 would lose its zeros, a long id its last digits and a time its form.
_CODE = re.compile(r"0\d+|\d{16,}|.*:.*")
_DOTTED_TIME = re.compile(r"[0-2]?\d\.([0-5]\d)\.([0-5]\d)")
_SHORT_ANSWERS = {"no", "ok", "on", "up"}


@attrs.frozen(eq=False)
class Origin:
    """Where a table's rows come from, and the conventions that its columns share."""

    name: str
    row_word: str
    """"line" in a text file, "row" in a sheet."""
    lines: NDArray[np.int64]
    style: NumberStyle
    options: ReadOptions


@attrs.frozen(eq=False, repr=False)
class Column:
    """A named column. It is typed only when asked, so a typo in an unused one harms nothing."""

    name: str
    _cells: Cells
    _origin: Origin
    parts: tuple[str, ...] = ()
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
            dated = _DATE_NAME.search(self.name) and numeric_form(self._numbers.values)
            return "date" if dated else "number"
        dates = sum(is_date(cell) for cell in sample if not cell.isdecimal())
        return "date" if dates > len(sample) / 2 else "text"

    @functools.cached_property
    def missing(self) -> NDArray[np.bool_]:
        """Which cells are empty, or spelt like "NA" or "?"."""
        if self.kind == "number" and not self._numbers.strays:
            return np.isnan(self._numbers.values)
        spellings = self._gaps if self.kind == "text" else self._spellings(NO_VALUE)
        return np.fromiter((cell.casefold() in spellings for cell in self._cells), np.bool_)

    def numbers(self) -> thalweg.Vector:
        """Return the values, read-only, with NaN for missing cells. Any other cell is an error."""
        if self._numbers.error:
            raise self._located(self._numbers.error)
        return self._numbers.values

    @property
    def unit(self) -> str:
        """What its numbers are written with: a currency sign, "%", "h:mm", "h:mm:ss" or ""."""
        return self._numbers.unit

    def dates(self) -> Dates:
        """Return the dates, to the second, with NaT for missing cells and for "no end".

        Any other cell is an error.
        """
        return np.where(placeholders(self._dates), np.datetime64("NaT", "s"), self._dates)

    def remark(self) -> str | None:
        """Say how cells are read where the user could expect otherwise."""
        title = f"Column {quote(self.name)}"
        # One cell rules out most columns, which then need not be typed.
        first = next((cell for cell in self._cells if cell.casefold() not in NO_VALUE), "")
        if first.isupper() and self.kind == "text" and "NA" in self._distinct:
            if "na" not in self._gaps:
                return f"{title}: NA is a label, like the others; --missing NA makes it a gap."
            return f"{title}: NA is read as missing. If it is a label, spell it another way."
        if (":" in first or _DOTTED_TIME.fullmatch(first)) and self.kind == "number":
            return (
                f"{title} holds times, read as hours: 1:30 is 1.5."
                if self.unit in TIME_UNITS
                else None
            )
        if (
            _DATE_NAME.search(self.name) or (not first.isdecimal() and is_date(first))
        ) and self.kind == "date":
            with contextlib.suppress(thalweg.InputError):  # raised if the column is used
                if (rows := np.flatnonzero(placeholders(self._dates))).size:
                    cell = quote(self.cell(rows[0]))
                    return f'{title}: {cell} means "no date", and is read as missing.'
        return None

    def categories(self, known: Sequence[str] = ()) -> tuple[tuple[str, ...], NDArray[np.int32]]:
        """Return the sorted labels and each row's index among them, or -1 where it is missing.

        Spellings that `fold` equates share the commonest of them; 2.0 and 2 are both "2". A
        cell spelt like a `known` label is that label, even if the cells around it would make it
        a number ("5%") or a gap ("None").
        """
        spelling_of = {fold(label): label for label in known}
        familiar = (
            {cell for cell in self._distinct if fold(cell) in spelling_of} if known else set()
        )
        familiar -= {
            cell for cell in familiar if cell.casefold() in self._spellings(MISSING - {"na"})
        }
        present = ~self.missing
        counts = Counter(itertools.compress(self._cells, present))
        if known:  # the model settled whether NA is a label
            counts = Counter({c: n for c, n in counts.items() if c.casefold() != "na"})
        counts += Counter(familiar)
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
        codes = np.fromiter((code_of.get(cell, -1) for cell in self._cells), np.int32, len(present))
        return tuple(labels), codes

    @functools.cached_property
    def _sample(self) -> list[str]:
        no_value = self._spellings(NO_VALUE)
        filled = (cell for cell in self._cells if cell.casefold() not in no_value)
        return list(itertools.islice(filled, _DATE_SAMPLE))

    @property
    def _distinct(self) -> set[str]:
        return set(self._cells)

    @functools.cached_property
    def _gaps(self) -> frozenset[str]:
        """The spellings of a missing label. Beside codes such as SA and AF, NA is one more code."""
        labels = self._distinct
        pairs = {label for label in labels if len(label) == 2 and label.isalpha()}
        spelt = {(na.isupper(), na.islower()) for na in pairs if na.casefold() == "na"}
        codes = {code for code in pairs if code.casefold() not in {"na", *_SHORT_ANSWERS}}
        answer = len(labels) <= 4 and any(code.casefold() in _SHORT_ANSWERS for code in pairs)
        label = not answer and any((code.isupper(), code.islower()) in spelt for code in codes)
        return self._spellings(MISSING - {"na"} if label else MISSING)

    @functools.cached_property
    def _numbers(self) -> Numbers:
        cells = self._cells
        # 07.10.00 is a time if another cell has a minute that is neither a month nor a day.
        if all(map(_DOTTED_TIME.fullmatch, self._sample)):
            times = filter(None, map(_DOTTED_TIME.fullmatch, cells))
            if any(not 1 <= int(time[1]) <= (12 if time[2] == "00" else 31) for time in times):
                cells = Cells([block.replace(".", ":") for block in cells.packed])
        return read_numbers(cells, self._origin.style, self._spellings(NO_VALUE))

    @functools.cached_property
    def _dates(self) -> Dates:
        if self._numbers.plausible and numeric_form(self._numbers.values) == "serial":
            return from_serial(self.numbers())
        try:
            return read_dates(self._cells, self._origin.options.dates, self._spellings(NO_VALUE))
        except CellError as error:
            raise self._located(error) from None

    def _spellings(self, usual: frozenset[str]) -> frozenset[str]:
        return self._origin.options.spellings(usual)

    def _located(self, error: CellError) -> thalweg.InputError:
        row = next(
            row
            for row, cell in enumerate(self._cells)
            if error.cell in (cell, cell.replace(".", ":"))
        )
        return thalweg.InputError(f"{self.where(row)}: {error}")
