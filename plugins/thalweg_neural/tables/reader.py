"""From a file to a table: the steps in order, and the limits on size."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

import thalweg
from thalweg_neural.tables.cells import quote
from thalweg_neural.tables.column import Column, Origin
from thalweg_neural.tables.grid import Grid
from thalweg_neural.tables.layout import find_layout, name_parts
from thalweg_neural.tables.numbers import NumberStyle, proven_marks
from thalweg_neural.tables.options import ReadOptions
from thalweg_neural.tables.source import NO_SEPARATOR, Row, Source, sample
from thalweg_neural.tables.table import Table
from thalweg_neural.tables.text import open_text
from thalweg_neural.tables.workbook import SIGNATURES, open_workbook

MAX_TEXT_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 300_000_000

# Peak memory per byte of file. A workbook is compressed, and is unpacked whole.
_TEXT_MEMORY, _WORKBOOK_MEMORY = 3, 15
_MAT_FILE = re.compile(rb"MATLAB \d\.\d MAT-file")


def read_table(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Table:
    """Read delimited text or a workbook as people save them.

    Titles, blank rows, units and totals are skipped and listed in the table's notes. What is
    ambiguous or ragged raises `thalweg.InputError`, with the line and the way out.
    """
    options = options or ReadOptions()
    source = _open(Path(path), options)
    head = sample(source.rows, lambda row: len(row.cells))
    if not head:
        raise thalweg.InputError(f"{source.name} is empty. It needs rows of data.")
    layout = find_layout(source, head, options)
    no_data = thalweg.InputError(f"{source.name} has column names but no rows of data.")
    if not layout.data:
        raise no_data

    grid = Grid.under(layout, source)
    others = grid.fill(itertools.chain(layout.data, source.rows))
    if not grid.lines:
        raise no_data
    style = _number_style(source, layout.data, options)
    origin = Origin(source.name, source.row_word, np.array(grid.lines), style, options)
    notes = [*source.notes, *_skip_notes(layout.skipped + others, source.row_word)]
    if source.separator == NO_SEPARATOR and (blank := np.sum(np.diff(origin.lines) - 1)):
        notes.append(f"Skipped {blank:,} blank lines; write NA where a value is missing.")
    parts = dict(enumerate(name_parts(layout.heading))) if len(layout.heading) > 1 else {}
    columns = tuple(
        Column(name, cells, origin, tuple(parts.get(index, ())))
        for index, name, cells in grid.named_columns(notes)
    )
    if parts:
        notes.append(
            f"{len(layout.heading)} rows name the columns, such as {quote(columns[-1].name)}."
        )
    notes += filter(None, (column.remark() for column in columns))
    return Table(source.name, columns, len(grid.lines), bool(layout.heading), tuple(notes))


def _open(path: Path, options: ReadOptions) -> Source:
    try:
        with path.open("rb") as file:
            workbook = file.peek(4).startswith(SIGNATURES)
            _check_size(path.name, os.fstat(file.fileno()).st_size, workbook)
            raw = file.read()
    except FileNotFoundError:
        neighbours = [other.name for other in path.parent.glob("*.*")]
        advice = thalweg.suggest(path.name, neighbours) or "Check the path."
        raise thalweg.InputError(f"There is no file {path}. {advice}".strip()) from None
    except OSError as error:
        raise thalweg.InputError(f"{path} cannot be read: {error.strerror}.") from None
    if _MAT_FILE.match(raw):
        raise thalweg.InputError(
            f"{path.name} is a MAT-file, not a table. In MATLAB, save a row for each example: "
            "writematrix([X y], 'data.csv'), or writetable(T, 'data.csv')."
        )
    if options.sheet is not None and not workbook:
        raise thalweg.InputError(f"{path.name} is not a workbook, so it has no sheets to choose.")
    return (open_workbook if workbook else open_text)(path.name, raw, options)


def _check_size(name: str, size: int, workbook: bool) -> None:
    limit = MAX_WORKBOOK_BYTES if workbook else MAX_TEXT_BYTES
    if size > limit:
        memory = size * (_WORKBOOK_MEMORY if workbook else _TEXT_MEMORY)
        way_out = "Save it as CSV." if workbook else "Keep a sample of its rows, or fewer columns."
        raise thalweg.InputError(
            f"{name} is {size / 1e9:.1f} GB, over the limit of {limit / 1e9:g} GB; reading it "
            f"would take about {memory / 1e9:.0f} GB of memory. {way_out}"
        )


def _number_style(source: Source, rows: list[Row], options: ReadOptions) -> NumberStyle:
    stated = None if options.decimal == "auto" else options.decimal
    if source.separator is None:
        return NumberStyle(stated, native=True)
    proof = proven_marks(itertools.islice((cell for row in rows for cell in row.cells), 20_000))
    proven = next(iter(proof)) if len(proof) == 1 else None
    if source.separator == ",":
        return NumberStyle(stated, "point" if proven == "point" else None)
    return NumberStyle(stated, proven, source.separator == ";" or "comma" in proof)


def _skip_notes(skipped: Iterable[tuple[Row, str]], row_word: str) -> Iterator[str]:
    for what, group in itertools.groupby(skipped, key=lambda pair: pair[1]):
        first, *rest = (row for row, _ in group)
        where = f"{row_word} {first.line}"
        if rest:
            some = "" if rest[-1].line - first.line == len(rest) else f"{len(rest) + 1:,} of "
            where = f"{some}{row_word}s {first.line} to {rest[-1].line}"
        yield f"Skipped {where} as {what}: {quote(' '.join(first.filled))}."
