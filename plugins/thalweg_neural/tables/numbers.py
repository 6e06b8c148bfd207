"""Numbers as people write them: decimal commas, thousands marks, currencies and percentages."""

import functools
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

import attrs
import numpy as np

import thalweg
from thalweg_neural.tables.cells import JOINT, NO_VALUE, CellError, Cells
from thalweg_neural.tables.options import ReadOptions, how_to_set

Mark = Literal["point", "comma"]

AMBIGUOUS = "may have a decimal mark or a thousands mark, and no other cell tells which."

_MARKS: tuple[Mark, ...] = ("point", "comma")
_CURRENCY = "[$€£¥₹₩₽]"
_CELLS_TRIED = 200  # of a column, before the rest is searched for proof of the decimal mark
_TABLE_CELLS_TRIED = 20_000  # of the first rows, however wide they are
_FEW_VALUES = 10  # a rating scale has no more; measurements do


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    group = f"[{thousands} '’]"
    # Groups of two are the Indian style, 12,34,567.
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+"
    return re.compile(
        rf"(?P<sign>[-+]?)(?P<before>{_CURRENCY}?) ?(?P<inner>-?)(?=[{decimal}]?\d)"
        rf"(?P<whole>{whole})?(?:[{decimal}](?P<fraction>\d*))?"
        r"(?:(?:[eE]|[dD](?=[-+]))(?P<power>[-+]?\d+))?"  # Fortran writes 1.5D+03
        rf" ?(?P<after>{_CURRENCY}|%|)"
    )


_GRAMMARS: dict[Mark, re.Pattern[str]] = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}
_TIME = re.compile(
    r"(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?", re.IGNORECASE
)
TIME_UNITS = ("h:mm", "h:mm:ss")
"""They are two units, because 59:30 beside 1:02:03 is minutes and seconds."""


def read_number(cell: str, mark: Mark) -> tuple[float, str] | None:
    """Return a cell's value and its unit (see `Column.unit`), or None if it is no number."""
    if not cell.isascii():
        # NFKC would turn the power in 10² into a digit.
        if any(char.isdigit() and not char.isdecimal() for char in cell):
            return None
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if cell.startswith("(") and cell.endswith(")"):  # an accountant's minus
        cell = "-" + cell[1:-1]
    if ":" in cell and (time := _TIME.fullmatch(cell)):
        minus, hour, minute, second, half = time.groups("")
        hours = float(hour) % 12 + 12 * (half in "pP") if half else float(hour)
        hours += int(minute) / 60 + float(second.replace(",", ".") or 0) / 3600
        return -hours if minus else hours, TIME_UNITS[bool(second)]
    parts = _GRAMMARS[mark].fullmatch(cell)
    if parts is None or (parts["sign"] and parts["inner"]):
        return None
    digits = "".join(filter(str.isdecimal, parts["whole"] or "0"))
    sign = parts["sign"] or parts["inner"]
    value = float(f"{sign}{digits}.{parts['fraction'] or 0}e{parts['power'] or 0}")
    unit = parts["after"] or parts["before"]
    return (value / 100 if unit == "%" else value), unit


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number under either decimal mark."""
    return any(read_number(cell, mark) for mark in _MARKS)


@attrs.frozen
class NumberStyle:
    """What a table as a whole says about its decimal mark."""

    proven: Mark | None = None
    """The only mark that the table's first rows prove, for columns that prove none."""
    points_may_group: bool = False
    """Whether 1.234 could mean 1234, as it can where commas are not the separator."""
    native: bool = False
    """Whether the cells come from a workbook or a program, whose own numbers have a point."""

    @classmethod
    def of(cls, cells: Iterable[str], separator: str | None) -> "NumberStyle":
        """Learn from the first cells of a file. A sheet has no separator."""
        if separator is None:
            return cls(native=True)
        proof = _proven_marks(itertools.islice(cells, _TABLE_CELLS_TRIED))
        proven = next(iter(proof)) if len(proof) == 1 else None
        if separator == ",":
            return cls("point" if proven == "point" else None)
        return cls(proven, separator == ";" or "comma" in proof)


class Numbers:
    """A column read as numbers. Missing cells and those that cannot be read are NaN."""

    def __init__(self, cells: Cells, style: NumberStyle, options: ReadOptions) -> None:
        self._native, self._missing = style.native, options.spellings(NO_VALUE)
        self._mark, self.doubt = _decimal_mark(cells, style, options)
        """A cell whose value depends on a guess at the decimal mark."""
        self.strays: Counter[str] = Counter()
        """The cells that are neither numbers nor missing, in order of appearance."""
        self.units: dict[str, str] = {}
        """Each unit seen, with the first cell that has it."""
        self.values = np.concatenate(list(map(self._read_block, cells.packed)))
        declared = (read_number(c, "point") or read_number(c, self._mark) for c in options.missing)
        self.values[np.isin(self.values, [number[0] for number in declared if number])] = np.nan
        self.values.flags.writeable = False

    @functools.cached_property
    def plausible(self) -> bool:
        """Whether this is a column of numbers, perhaps with typos, rather than of labels."""
        strays, known = self.strays.total(), np.isfinite(self.values)
        if not strays or not known.any():
            return bool(known.any())
        few = np.unique(self.values[known]).size <= _FEW_VALUES
        if few and min(self.strays.values()) >= 3:
            return False  # a scale such as 0, 1, 2, 3+
        # Measurements with a word or two for those not taken, or up to a tenth of typos.
        count = int(known.sum())
        return (not few and len(self.strays) <= 2) or strays <= min(count, max(2, count / 10))

    @property
    def error(self) -> CellError | None:
        """What keeps the values from being used, if anything does."""
        if stray := next(iter(self.strays), None):
            what = "a finite number" if math.isinf(_float_or_nan(stray)) else "a number"
            if what == "a number" and is_number(stray):
                clash = f"does not fit the column's decimal {self._mark}"
                return CellError(stray, f"{clash}. Write every number the same way.")
            way_out = f"Correct it, or count it as missing with {how_to_set('missing', 'TEXT')}."
            return CellError(stray, f"is not {what}. {way_out}")
        # 5% beside 5 is a clash, as is $5 beside €5, but a price may well lack its currency sign.
        bare_counts = self.units.keys() & {"%", *TIME_UNITS}
        one, *others = [cell for unit, cell in self.units.items() if unit or bare_counts] or [""]
        if others:
            return CellError(others[0], f"is not in the unit of {one}. Use one unit throughout.")
        way_out = f"Name the decimal mark: {how_to_set('decimal', 'point')} or comma."
        return CellError(self.doubt, f"{AMBIGUOUS} {way_out}") if self.doubt else None

    def _read_block(self, block: str) -> thalweg.Vector:
        cells = block.split(JOINT)
        values = np.full(len(cells), np.nan)
        # float() is ten times faster than the grammar, but takes 1_000 and knows only points.
        if "_" not in block and (self._mark == "point" or self._native or "." not in block):
            texts = cells if self._mark == "point" else block.replace(",", ".").split(JOINT)
            try:
                values = np.fromiter(map(float, texts), np.float64, len(texts))
            except ValueError:
                values = np.fromiter(map(_float_or_nan, texts), np.float64, len(texts))
        if (done := np.isfinite(values)).any():
            self.units.setdefault("", cells[done.argmax()].strip())
        rest = [cells[row].strip() for row in np.flatnonzero(~done).tolist()]
        known = {cell: self._read_cell(cell, count) for cell, count in Counter(rest).items()}
        values[~done] = [known[cell] for cell in rest]
        return values

    def _read_cell(self, cell: str, count: int) -> float:
        if cell.casefold() in self._missing:
            return math.nan
        number = read_number(cell, self._mark)
        if number is None and self._native and "," not in cell:
            number = read_number(cell, "point")
        if number is None or not math.isfinite(number[0]):
            self.strays[cell] += count
            return math.nan
        self.units.setdefault(number[1], cell)
        return number[0]


def _decimal_mark(
    cells: Cells, style: NumberStyle, options: ReadOptions
) -> tuple[Mark, str | None]:
    """Choose a column's decimal mark, with a cell whose value depends on a guess, if any."""
    if options.decimal != "auto":
        return options.decimal, None
    doubtful, undecided = ",." if style.points_may_group else ",", None
    for block in (block for block in cells.packed if any(sign in block for sign in doubtful)):
        # The comma in 0:01:23,5 says nothing, as either mark reads it.
        texts = [cell.strip() for cell in block.split(JOINT) if ":" not in cell]
        marked = [cell for cell in texts if any(sign in cell for sign in doubtful)]
        tried = marked if style.native else texts
        if proof := _proven_marks(tried[:_CELLS_TRIED]) or _proven_marks(tried):
            return proof.most_common(1)[0][0], None
        undecided = undecided or next(filter(is_number, marked), None)
        if undecided is None and len(set(marked)) > _FEW_VALUES:
            break  # a column of prose
    return style.proven or "point", None if style.proven else undecided


def _proven_marks(cells: Iterable[str]) -> Counter[Mark]:
    """Count the cells that are numbers under one decimal mark only, as 1,5 is and 1,500 is not."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    fitting = ([mark for mark in _MARKS if read_number(cell, mark)] for cell in marked)
    return Counter(marks[0] for marks in fitting if len(marks) == 1)


def _float_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
