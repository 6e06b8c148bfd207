"""Rows of text as they come out of a file, before anything is known of their meaning."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import attrs

from thalweg_neural.tables.cells import quote
from thalweg_neural.tables.dates import is_date
from thalweg_neural.tables.numbers import is_number

Item = TypeVar("Item")

SAMPLE_ROWS = 200
"""The rows from which the separator is worked out, and the fewest from which the header is."""

TYPICAL_ROWS = 30
"""The last rows of the sample, which are taken to show what the data look like."""

NO_SEPARATOR = "\x1f"
"""Stands in as the separator of a file with a single column."""

COMMENT = re.compile(r"(?P<sign>[#%])(?: |$)|#|```|%+(?: |$)")
"""How a comment starts. "#3" may be data as well, so only a `sign` that stands apart is sure."""

_PREAMBLE_ROWS = 2000  # instruments list their settings in hundreds of lines
_WIDE_ROW = 500  # in cells or characters; no line of a preamble is so long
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
    def comment(self) -> re.Match[str] | None:
        """Its start, if that is like a comment's. A header, or a row of data, can start so too."""
        return COMMENT.match(self.cells[0])

    @property
    def is_rule(self) -> bool:
        """Whether it is a line drawn with dashes or underscores."""
        return all(map(_RULE.fullmatch, self.filled or [""]))


@attrs.frozen
class Source:
    """The rows of a text file or a sheet, without the blank ones, and what became of them."""

    name: str
    rows: Iterator[Row]
    separator: str | None
    """None for a sheet."""
    notes: list[str]
    skipped: list[tuple[Row, str]] = attrs.Factory(list)

    @property
    def row_word(self) -> str:
        """What the user's editor calls a row."""
        return "line" if self.separator else "row"

    def skip(self, rows: Iterable[Row], what: str) -> None:
        """Record rows that are no data, with what they were taken for."""
        self.skipped.extend((row, what) for row in rows)

    def note_skipped(self) -> None:
        """Add a note for each run of rows that were skipped for one reason."""
        for what, run in itertools.groupby(sorted(self.skipped), key=lambda pair: pair[1]):
            first, *rest = (row for row, _ in run)
            where = f"{self.row_word} {first.line}"
            if rest:
                some = "" if rest[-1].line - first.line == len(rest) else f"{len(rest) + 1:,} of "
                where = f"{some}{self.row_word}s {first.line} to {rest[-1].line}"
            self.notes.append(f"Skipped {where} as {what}: {quote(' '.join(first.filled))}.")


def sample(rows: Iterator[Item], size: Callable[[Item], int]) -> list[Item]:
    """Take enough rows or lines to get past a preamble. Wide ones are data, and costly to keep."""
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
