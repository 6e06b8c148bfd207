"""From a file to a table: the steps in order, and the limits on size."""

import itertools
import os
import re
from pathlib import Path

import attrs

import thalweg
from thalweg_neural.tables.cells import quote
from thalweg_neural.tables.column import Column, Origin
from thalweg_neural.tables.grid import Grid
from thalweg_neural.tables.heading import find_heading, name_parts
from thalweg_neural.tables.memory import from_columns
from thalweg_neural.tables.numbers import NumberStyle
from thalweg_neural.tables.options import ReadOptions
from thalweg_neural.tables.source import NO_SEPARATOR, SAMPLE_ROWS, Source, sample
from thalweg_neural.tables.table import Table
from thalweg_neural.tables.text import open_text

MAX_TEXT_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 300_000_000

# Peak memory per byte of file. A workbook is compressed, and is unpacked whole.
_TEXT_MEMORY, _WORKBOOK_MEMORY = 3, 15
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip for xlsx, xlsb and ods; OLE for xls
_MAT_FILE = re.compile(rb"MATLAB \d\.\d MAT-file")


def read_table(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Table:
    """Read delimited text or a workbook as people save them, or a format that a plugin adds.

    Titles, blank rows, units and totals are skipped and listed in the table's notes. What is
    ambiguous or ragged raises `thalweg.InputError`, with the line and the way out.

    A first row of words above numbers or dates is the header. In a table of text alone, it is the
    header unless its words come again in their columns. Without one, the columns are `column1`,
    `column2` and so on.

    In a header of several rows, the lowest names the columns if it tells them apart. Otherwise the
    rows are joined: `Inlet,,Outlet,` above `flow,heat,flow,heat` gives `Inlet flow`, `Inlet heat`
    and so on, since a name reaches right over empty cells, as a merged cell does. A row of units,
    such as `km/h,in (kN),1990=100`, is no part of the names.
    """
    options = options or ReadOptions()
    if (columns := thalweg.read_columns(path, builtin=False)) is None:
        return _read_file(Path(path), options)
    if attrs.evolve(options, decimal="auto", dates="auto", missing=()) != ReadOptions():
        raise thalweg.InputError(
            f"A plugin reads {columns.name}, so only decimal, dates and missing apply to it."
        )
    return from_columns(columns, options)


@thalweg.hookimpl
def thalweg_table(path: Path) -> thalweg.Columns:
    """Read any file as text or as a workbook, since its content decides and not its name."""
    return _read_file(path, ReadOptions()).as_columns()


def _read_file(path: Path, options: ReadOptions) -> Table:
    source = _open(path, options)
    if not (head := sample(source.rows, lambda row: len(row.cells))):
        raise thalweg.InputError(f"{source.name} is empty. It needs rows of data.")
    heading, first = find_heading(source, head, options)
    if grid := first and Grid(source, heading, first):
        grid.fill(itertools.chain(first, source.rows))
    if not grid or not grid.lines:
        raise thalweg.InputError(f"{source.name} has column names but no rows of data.")
    source.note_skipped()
    notes, lines = source.notes, grid.lines
    if source.separator == NO_SEPARATOR and (blank := lines[-1] - lines[0] + 1 - len(lines)):
        notes.append(f"Skipped {blank:,} blank lines; write NA where a value is missing.")

    style = NumberStyle.of((c for row in first[:SAMPLE_ROWS] for c in row.cells), source.separator)
    origin = Origin(source.name, source.row_word, lines, style, options)
    parts = dict(enumerate(name_parts(heading))) if len(heading) > 1 else {}
    named = grid.named_columns()
    columns = tuple(Column(name, cells, origin, parts.get(i, ())) for i, name, cells in named)
    if parts:
        notes.append(f"{len(heading)} rows name the columns, such as {quote(columns[-1].name)}.")
    return Table(origin, columns, bool(heading), notes)


def _open(path: Path, options: ReadOptions) -> Source:
    try:
        with path.open("rb") as file:
            workbook = file.peek(4).startswith(_WORKBOOK_STARTS)
            _check_size(path.name, os.fstat(file.fileno()).st_size, workbook)
            raw = file.read()
    except FileNotFoundError:
        advice = thalweg.suggest(path.name, (other.name for other in path.parent.glob("*.*")))
        advice = advice.strip() or "Check the path."
        raise thalweg.InputError(f"There is no file {path}. {advice}") from None
    except OSError as error:
        raise thalweg.InputError(f"{path} cannot be read: {error.strerror}.") from None
    if workbook:
        from thalweg_neural.tables.workbook import open_workbook  # which loads its library

        return open_workbook(path.name, raw, options)
    if _MAT_FILE.match(raw):
        raise thalweg.InputError(
            f"{path.name} is a MAT-file, not a table. In MATLAB, save a row for each example: "
            "writematrix([X y], 'data.csv'), or writetable(T, 'data.csv')."
        )
    if options.sheet is not None:
        raise thalweg.InputError(f"{path.name} is not a workbook, so it has no sheets to choose.")
    return open_text(path.name, raw, options)


def _check_size(name: str, size: int, workbook: bool) -> None:
    if size > (limit := MAX_WORKBOOK_BYTES if workbook else MAX_TEXT_BYTES):
        memory = size * (_WORKBOOK_MEMORY if workbook else _TEXT_MEMORY)
        way_out = "Save it as CSV." if workbook else "Keep a sample of its rows, or fewer columns."
        raise thalweg.InputError(
            f"{name} is {size / 1e9:.1f} GB, over the limit of {limit / 1e9:g} GB; reading it "
            f"would take about {memory / 1e9:.0f} GB of memory. {way_out}"
        )
