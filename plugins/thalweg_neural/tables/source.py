"""Rows of text as they come out of a file, before anything is known of their meaning."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import attrs

from thalweg_neural.tables.dates import is_date
from thalweg_neural.tables.numbers import is_number

Item = TypeVar("Item")

SAMPLE_ROWS = 200
"""The rows from which the separator and the header are worked out."""

TYPICAL_ROWS = 30
"""The last rows of that sample, which are taken to show what the data look like."""

_PREAMBLE_ROWS = 2000
_WIDE_ROW = 500

NO_SEPARATOR = "\x1f"
"""Stands in as the separator of a file with a single column."""

# A name such as "%fat" or "% of total" is no comment, so that sign must stand apart or alone.
_COMMENT = re.compile(r"#|```|%+(?: |$)")
_RULE = re.compile(r":?[-_=+]{3,}:?")


class Row(NamedTuple):
    """A row's cells, with the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in map(str.strip, self.cells) if cell]

    @property
    def is_comment(self) -> bool:
        """Whether it starts like a comment. A header, or a row of data, can do so too."""
        return bool(_COMMENT.match(self.cells[0]))

    @property
    def is_rule(self) -> bool:
        """Whether it is a line drawn with dashes or underscores."""
        return all(map(_RULE.fullmatch, self.filled or [""]))


@attrs.frozen
class Source:
    """The rows of a text file or a sheet, without the blank ones."""

    name: str
    rows: Iterator[Row]
    separator: str | None
    """None for a sheet."""
    notes: tuple[str, ...] = ()

    @property
    def row_word(self) -> str:
        """What the user's editor calls a row."""
        return "line" if self.separator else "row"


def sample(rows: Iterator[Item], size: Callable[[Item], int]) -> list[Item]:
    """Take enough rows to get past a preamble. Wide rows are data already, and costly to keep."""
    head = list(itertools.islice(rows, SAMPLE_ROWS))
    if head and size(head[-1]) < _WIDE_ROW:
        head += itertools.islice(rows, _PREAMBLE_ROWS)
    return head


def usual_length(rows: list[list[str]]) -> int:
    """Return the cells in a row of data: the commonest count in the last rows that hold values."""
    late = rows[len(rows) // 2 :][:-SAMPLE_ROWS:-1]
    valued = (row for row in late if any(is_value(cell.strip()) for cell in row[-_WIDE_ROW:]))
    lengths = Counter(map(len, list(itertools.islice(valued, TYPICAL_ROWS)) or late))
    return max(lengths, key=lambda length: (lengths[length], length), default=0)


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number or a date, and so no column name."""
    return is_number(cell) or is_date(cell)
