"""Rows gathered into named columns. A row of the wrong length is an error."""

import itertools
from array import array
from collections import Counter
from collections.abc import Iterator

import thalweg
from thalweg_neural.tables.cells import Cells, quote
from thalweg_neural.tables.footer import FOOTER_ROWS, without_footer
from thalweg_neural.tables.heading import Heading, column_names
from thalweg_neural.tables.options import how_to_set
from thalweg_neural.tables.source import Row, Source, is_value, usual_length

# Few enough to stay in the cache, and enough to spread the cost of each call.
_BLOCK_CELLS = 20_000


class Grid:
    """Collects rows into columns, and refuses those that do not fit."""

    def __init__(self, source: Source, heading: Heading, first: list[Row]) -> None:
        header, length = column_names(heading), usual_length([row.cells for row in first])
        extents = sorted(_extent(row.cells) for row in first)
        if header and len(header) == length - 1 and source.separator != "," and _named(first):
            header = ["", *header]  # R writes no header above its row names
        if source.separator is None:
            width = length
        elif header:
            width = max(_extent(header), min(len(header), extents[len(extents) // 2]))
        else:
            width = min(length, extents[-1])
        self.source, self.header = source, header
        self.length = max(length, width)
        """The cells of a usual row, with those after a trailing separator."""
        self.heading = heading + [row.cells for row, what in source.skipped if what == "units"]
        """The rows that come again where files were joined end to end."""
        self.columns, self.lines = [Cells() for _ in range(width)], array("q")

    def fill(self, rows: Iterator[Row]) -> None:
        """Take in all the data, holding the last rows back until it is known that more follow."""
        size = max(_BLOCK_CELLS // self.length, 2 * FOOTER_ROWS)
        pending = list(itertools.islice(rows, size))
        while following := list(itertools.islice(rows, size)):
            self._add(pending[:-FOOTER_ROWS])
            pending = pending[-FOOTER_ROWS:] + following
        self._add(without_footer(self.source, pending, len(self.columns)))

    def named_columns(self) -> Iterator[tuple[int, str, Cells]]:
        """Yield the columns that hold something, with their places and distinct names."""
        header, notes = self.header, self.source.notes
        if not header:
            notes.append("No header row: the columns are named column1, column2, ...")
        taken: Counter[str] = Counter()
        for index, cells in enumerate(self.columns):
            name = " ".join(header[index].split()) if index < len(header) else ""
            if header and not name:
                filled = sum(map(bool, cells))
                if not filled or (index >= _extent(header) and filled < len(self.lines) / 2):
                    why = f"Left out column {index + 1}: it has no name and few cells."
                    notes += [why] if filled else []
                    continue
            name = name or f"column{index + 1}"
            taken[name] += 1
            if taken[name] > 1:
                name = f"{name} ({taken[name]})"
                notes.append(f"Column {index + 1} repeats a name, and is called {quote(name)}.")
            yield index, name, cells

    def _add(self, rows: list[Row]) -> None:
        lines, block = zip(*rows, strict=True)
        even = set(map(len, block)) == {self.length} == {len(self.columns)}
        if not even or any(cells in block for cells in self.heading):
            rows = list(filter(self._is_data, rows))
            lines, block = tuple(row.line for row in rows), tuple(map(self._fitted, rows))
        self.lines.extend(lines)
        for column, cells in zip(self.columns, zip(*block, strict=True), strict=False):
            column.extend(cells)

    def _is_data(self, row: Row) -> bool:
        again = row.cells in self.heading and len(self.columns) > 1
        if again or (len(row.cells) != self.length and row.comment and row.comment["sign"]):
            self.source.skip([row], "the header again" if again else "a comment")
            return False
        return True

    def _fitted(self, row: Row) -> list[str]:
        """Return a row without its trailing separators, or refuse it as ragged."""
        width, cells = len(self.columns), row.cells
        count = max(_extent(cells), min(len(cells), width))
        if len(cells) == width < self.length and not cells[-1].strip():
            count -= 1  # its last cell is the trailing separator that the other rows have
        if count == width:
            return cells[:width]
        other = "the header has" if self.header else "the other rows have"
        if count > width:
            extra = quote(cells[count - 1].strip())
            cause = f"Remove {extra}, or quote a cell that holds a separator"
        else:
            name = quote(self.header[count]) if self.header else count + 1
            cause = f"It ends before column {name}: complete it or remove it"
        if self.header and self.length != len(self.header):
            cause += f". If the separator is misread, give {how_to_set('separator', 'SIGN')}"
        raise thalweg.InputError(
            f"{self.source.name}, line {row.line} has {count} cell{'s' * (count != 1)}, "
            f"but {other} {width}. {cause}."
        )


def _named(rows: list[Row]) -> bool:
    """Tell whether the first cells count the rows from 1, or are words that never repeat."""
    names = [row.cells[0] for row in rows]
    words = len(set(names)) == len(names) > 2 and not any(map(is_value, names))
    return words or names == [str(number + 1) for number in range(len(names))]


def _extent(cells: list[str]) -> int:
    """Count the cells up to the last one that is filled."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)
