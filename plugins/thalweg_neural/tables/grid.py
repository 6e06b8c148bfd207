"""Rows gathered into named columns. A row of the wrong length is an error."""

import itertools
from array import array
from collections import Counter
from collections.abc import Iterator

import attrs

import thalweg
from thalweg_neural.tables.cells import Cells, quote
from thalweg_neural.tables.layout import FOOTER_ROWS, Layout, column_names, split_footer
from thalweg_neural.tables.options import how_to_set
from thalweg_neural.tables.source import Row, Source, is_value, usual_length

# Few enough to stay in the cache, and enough to spread the cost of each call.
_BLOCK_CELLS = 20_000


@attrs.define
class Grid:
    """Collects rows into columns, and refuses those that do not fit."""

    source: Source
    header: list[str] | None
    heading: list[list[str]]
    """The rows of names and units, which come again where files were joined end to end."""
    length: int
    """The cells of a usual row, with those after a trailing separator."""
    columns: list[Cells]
    lines: "array[int]" = attrs.Factory(lambda: array("q"))
    _skipped: list[tuple[Row, str]] = attrs.Factory(list)

    @classmethod
    def under(cls, layout: Layout, source: Source) -> "Grid":
        header, rows = column_names(layout.heading) or None, layout.data
        length = usual_length([row.cells for row in rows])
        extents = sorted(_extent(row.cells) for row in rows)
        if header and len(header) == length - 1 and source.separator != "," and _named(rows):
            header = ["", *header]  # R writes no header above its row names
        if source.separator is None:
            width = length
        elif header is None:
            width = min(length, extents[-1])
        else:
            width = max(_extent(header), min(len(header), extents[len(extents) // 2]))
        heading = layout.heading + [row.cells for row, what in layout.skipped if what == "units"]
        return cls(source, header, heading, max(length, width), [Cells() for _ in range(width)])

    def fill(self, rows: Iterator[Row]) -> list[tuple[Row, str]]:
        """Take in all the data, and return the other rows, each with what it was taken for."""
        size = max(_BLOCK_CELLS // self.length, 2 * FOOTER_ROWS)
        pending = list(itertools.islice(rows, size))
        while following := list(itertools.islice(rows, size)):
            self._add(pending[:-FOOTER_ROWS])
            pending = pending[-FOOTER_ROWS:] + following
        data, footer = split_footer(pending, len(self.columns))
        self._add(data)
        return self._skipped + footer

    def named_columns(self, notes: list[str]) -> Iterator[tuple[int, str, Cells]]:
        """Yield the columns that hold something, with their places and distinct names."""
        header = self.header or []
        if not header:
            notes.append("No header row: the columns are named column1, column2, ...")
        taken: Counter[str] = Counter()
        for index, cells in enumerate(self.columns):
            name = " ".join(header[index].split()) if index < len(header) else ""
            if header and not name:
                filled = sum(map(bool, cells))
                if not filled:
                    continue
                if index >= _extent(header) and filled < len(self.lines) / 2:
                    notes.append(f"Left out column {index + 1}: it has no name and few cells.")
                    continue
            name = name or f"column{index + 1}"
            taken[name] += 1
            if taken[name] > 1:
                name = f"{name} ({taken[name]})"
                notes.append(f"Column {index + 1} repeats a name, and is called {quote(name)}.")
            yield index, name, cells

    def _add(self, rows: list[Row]) -> None:
        width = len(self.columns)
        lines, block = zip(*rows, strict=True)
        again = any(cells in block for cells in self.heading)
        if self.length != width or set(map(len, block)) != {width} or again:
            if not (rows := list(filter(self._admit, rows))):
                return
            lines, block = tuple(row.line for row in rows), tuple(map(self._fitted, rows))
        self.lines.extend(lines)
        for column, cells in zip(self.columns, zip(*block, strict=True), strict=True):
            column.extend(cells)

    def _admit(self, row: Row) -> bool:
        """Tell whether a row among the data is data, and keep a record if it is not."""
        if row.cells in self.heading and len(self.columns) > 1:
            self._skipped.append((row, "the header again"))
        elif len(row.cells) != self.length and row.cells[0].partition(" ")[0] in ("#", "%"):
            self._skipped.append((row, "a comment"))
        else:
            return True
        return False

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
            cause = (
                f"Remove {quote(cells[count - 1].strip())}, or quote a cell that holds a separator"
            )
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
    if names == [str(number + 1) for number in range(len(names))]:
        return True
    return len(set(names)) == len(names) > 2 and not any(map(is_value, names))


def _extent(cells: list[str]) -> int:
    """Count the cells up to the last one that is filled."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)
