"""Numbers as people write them: decimal commas, thousands marks, currencies and percentages."""

import contextlib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

import attrs
import numpy as np

import thalweg
from thalweg_neural.tables.cells import JOINT, CellError, Cells
from thalweg_neural.tables.options import how_to_set

Mark = Literal["point", "comma"]

_MARKS: tuple[Mark, ...] = ("point", "comma")
_CURRENCY = "[$€£¥₹₩₽]"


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


def proven_marks(cells: Iterable[str]) -> Counter[Mark]:
    """Count the cells that are numbers under one decimal mark only, as 1,5 is and 1,500 is not."""
    proof: Counter[Mark] = Counter()
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in _MARKS if read_number(cell, mark)]
            if len(marks) == 1:
                proof[marks[0]] += 1
    return proof


@attrs.frozen
class NumberStyle:
    """What a table as a whole says about its decimal mark."""

    stated: Mark | None = None
    """The user's word, which settles everything."""
    proven: Mark | None = None
    """The only mark that the table's first rows prove, for columns that prove none."""
    points_may_group: bool = False
    """Whether 1.234 could mean 1234, as it can where commas are not the separator."""
    native: bool = False
    """Whether the cells come from a workbook, whose own numbers always have a point."""


@attrs.frozen
class Numbers:
    """A column read as numbers, with what stood in the way."""

    values: thalweg.Vector
    count: int
    strays: Counter[str]
    """The cells that are neither numbers nor missing, in order of appearance."""
    error: CellError | None
    unit: str

    @property
    def plausible(self) -> bool:
        """Tell whether this is a column of numbers, perhaps with typos, rather than of labels."""
        strays = self.strays.total()
        if not strays or not self.count:
            return self.count > 0
        levels = np.unique(self.values[np.isfinite(self.values)]).size
        if levels <= 10 and min(self.strays.values()) >= 3:
            return False  # a scale such as 0, 1, 2, 3+
        if levels > 10 and len(self.strays) <= 2:
            return True  # measurements, and a word for those not taken
        return strays <= self.count and strays <= max(2, self.count / 10)


def read_numbers(cells: Cells, style: NumberStyle, missing: frozenset[str]) -> Numbers:
    """Read a column as numbers. Missing cells and those that cannot be read become NaN."""
    mark, error = _decimal_mark(cells, style)
    reader = _BlockReader(mark, style.native, missing)
    values = np.concatenate([reader.read(block) for block in cells.packed])
    values[np.isin(values, _sentinels(missing, mark))] = np.nan
    if reader.strays:
        stray = next(iter(reader.strays))
        error = CellError(stray, _complaint(stray, mark))
    elif clash := _unit_clash(reader.units):
        error = clash
    values.flags.writeable = False
    return Numbers(
        values, int(np.isfinite(values).sum()), reader.strays, error, max(reader.units, default="")
    )


def _decimal_mark(cells: Cells, style: NumberStyle) -> tuple[Mark, CellError | None]:
    """Choose a column's decimal mark, with an error if its values depend on a guess."""
    if style.stated:
        return style.stated, None
    doubtful = ",." if style.points_may_group else ","
    undecided = None
    for block in cells.packed:
        if not any(sign in block for sign in doubtful):
            continue
        sample = [cell.strip() for cell in block.split(JOINT)]
        sample = [cell for cell in sample if ":" not in cell and ("," in cell or not style.native)]
        if proof := proven_marks(sample):
            return proof.most_common(1)[0][0], None
        marked = [cell for cell in sample if any(sign in cell for sign in doubtful)]
        undecided = undecided or next(filter(is_number, marked), None)
        if undecided is None and len(set(marked)) > 10:
            break  # a column of prose
    if undecided is None or style.proven:
        return style.proven or "point", None
    return "point", CellError(
        undecided,
        "may have a decimal mark or a thousands mark, and no other cell tells which. "
        f"Name the decimal mark: {how_to_set('decimal', 'point')} or comma.",
    )


@attrs.define
class _BlockReader:
    mark: Mark
    native: bool
    missing: frozenset[str]
    strays: Counter[str] = attrs.Factory(Counter)
    units: dict[str, str] = attrs.Factory(dict)
    """Each unit seen, with the first cell that has it."""

    def read(self, block: str) -> thalweg.Vector:
        cells = block.split(JOINT)
        # float() is ten times faster than the grammar, but takes 1_000 and knows only points.
        plain = "_" not in block and (self.mark == "point" or self.native or "." not in block)
        if not plain:
            values = np.full(len(cells), np.nan)
        else:
            texts = cells if self.mark == "point" else block.replace(",", ".").split(JOINT)
            try:
                values = np.fromiter(map(float, texts), np.float64, len(texts))
            except ValueError:
                values = np.fromiter(map(_float_or_nan, texts), np.float64, len(texts))
        done = np.isfinite(values)
        if done.any():
            self.units.setdefault("", cells[done.argmax()].strip())
        rest = np.flatnonzero(~done)
        untidy = [cells[row].strip() for row in rest.tolist()]
        known = {cell: self._read_cell(cell, count) for cell, count in Counter(untidy).items()}
        values[rest] = [known[cell] for cell in untidy]
        return values

    def _read_cell(self, cell: str, count: int) -> float:
        if cell.casefold() in self.missing:
            return math.nan
        number = read_number(cell, self.mark)
        if number is None and self.native and "," not in cell:
            number = read_number(cell, "point")
        if number is None or not math.isfinite(number[0]):
            self.strays[cell] += count
            return math.nan
        self.units.setdefault(number[1], cell)
        return number[0]


def _float_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _sentinels(missing: frozenset[str], mark: Mark) -> list[float]:
    """Return the numbers, such as -999, that the user declared missing."""
    numbers = (read_number(cell, "point") or read_number(cell, mark) for cell in missing)
    return [number[0] for number in numbers if number]


def _unit_clash(units: dict[str, str]) -> CellError | None:
    """Object to 5% beside 5, or $5 beside €5. A price may well lack its currency sign."""
    examples = [cell for unit, cell in units.items() if unit or units.keys() & {"%", *TIME_UNITS}]
    if len(examples) < 2:
        return None
    return CellError(examples[1], f"is not in the unit of {examples[0]}. Use one unit throughout.")


def _complaint(cell: str, mark: Mark) -> str:
    way_out = f"Correct it, or count it as missing with {how_to_set('missing', 'TEXT')}."
    with contextlib.suppress(ValueError):
        if math.isinf(float(cell)):
            return f"is not a finite number. {way_out}"
    if is_number(cell):
        return f"does not fit the column's decimal {mark}. Write every number the same way."
    return f"is not a number. {way_out}"
