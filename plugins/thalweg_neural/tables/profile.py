"""What the rows of data look like, so that other rows can be told from them."""

from collections.abc import Callable

import attrs

from thalweg_neural.tables.numbers import is_number
from thalweg_neural.tables.source import TYPICAL_ROWS, Row, is_value, usual_length

_COLUMNS_TRIED = 5


@attrs.frozen
class Profile:
    """What the rows of data look like, against which the first rows are judged."""

    rows: list[Row]
    """Those of the sample that look like data."""
    length: int
    filled: int
    valued: dict[int, Callable[[str], bool]]
    """The columns that hold numbers or dates, each with the test that its cells pass."""
    missing: frozenset[str]

    @classmethod
    def of(cls, rows: list[Row], missing: frozenset[str]) -> "Profile":
        length = usual_length([row.cells for row in rows])
        late = [row for row in rows[len(rows) // 2 :] if len(row.cells) == length][-TYPICAL_ROWS:]
        filled = max(len(row.filled) for row in late)
        late = [row for row in late if len(row.filled) > 1 or filled < 3]  # not padded titles
        valued: dict[int, Callable[[str], bool]] = {}
        for index, cells in enumerate(zip(*(row.cells for row in late), strict=True)):
            present = [cell for cell in cells if cell.casefold() not in missing]
            # Above numbers, a date such as Jan-24 is a name.
            for test in (is_number, is_value):
                if present and sum(map(test, present)) >= len(present) / 2:
                    valued[index] = test
                    break
        first = list(valued)[:_COLUMNS_TRIED]
        rows = [row for row in rows if len(row.cells) == length]
        rows = [row for row in rows if any(valued[i](row.cells[i]) for i in first)] or rows
        return cls(rows, length, filled, valued, missing)

    def split(self, row: Row) -> tuple[list[str], list[str]]:
        """Return the values and the words that a row has in the columns of values."""
        values: list[str] = []
        words: list[str] = []
        for index, cell in enumerate(row.cells):
            if index in self.valued and cell.casefold() not in self.missing:
                (values if self.valued[index](cell) else words).append(cell)
        return values, words

    def labels_recur(self, row: Row) -> bool:
        """Tell whether most of a row's labels come again below it, as names of columns do not."""
        others = [other.cells for other in self.rows if other.line > row.line]
        others = [cells for cells in others if len(cells) == len(row.cells) and cells != row.cells]
        recurs = [
            any(cells[index] == cell for cells in others)
            for index, cell in enumerate(row.cells)
            if cell and index not in self.valued
        ]
        return sum(recurs) > len(recurs) / 2

    def is_remark(self, row: Row) -> bool:
        """Tell whether a row is too empty to be the header or data: a title, or export details."""
        cells = row.filled
        if not cells or is_value(cells[0]):
            return False
        if cells[0].startswith("```"):
            return True
        if row.is_comment and len(row.cells) != self.length:
            return True
        if self.filled == 2 and len(row.cells) == 2 and not row.cells[0]:
            return False  # the header above an unnamed index and one column
        return len(cells) <= self.filled / 2 and not self.labels_recur(row)

    def cannot_be_data(self, row: Row) -> bool:
        """Tell a title from a row of data in which nearly everything is missing."""
        if row.is_comment:
            return True
        return len(row.filled) == 1 and (len(row.cells) < self.length or bool(self.split(row)[1]))
