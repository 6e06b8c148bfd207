"""Spreadsheets: the choice of a sheet, and its cells as text."""

import contextlib
import datetime as dt
import io
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import thalweg
from thalweg_neural.tables.cells import JOINT, name_key, quote
from thalweg_neural.tables.options import ReadOptions
from thalweg_neural.tables.source import SAMPLE_ROWS, Row, Source, is_value

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How workbooks begin: xlsx, xlsb and ods are zip archives, and xls is an OLE file."""


def open_workbook(name: str, raw: bytes, options: ReadOptions) -> Source:
    """Return the rows of the sheet asked for, or of the first visible one that holds a table."""
    import python_calamine

    try:
        with python_calamine.load_workbook(io.BytesIO(raw)) as book:
            titles = book.sheet_names
            if options.sheet is None:
                sheet = _first_table(name, book)
            else:
                title = _named_sheet(name, titles, options.sheet)
                sheet = _load(book, title)
    except python_calamine.CalamineError as error:
        raise thalweg.InputError(
            f"{name} cannot be opened as a workbook ({error}). Save it again as xlsx or CSV."
        ) from None
    rows = (row for row in _rows(sheet) if row.line > options.skip)
    if len(titles) == 1:
        return Source(name, rows, None)
    note = f"Read sheet {quote(sheet.name)} of {len(titles)}; --sheet chooses another."
    notes = (note,) if options.sheet is None else ()
    return Source(f"{name} (sheet {quote(sheet.name)})", rows, None, notes)


def _named_sheet(name: str, titles: list[str], wanted: str) -> str:
    for title in titles:
        if title == wanted:
            return title
    by_key = {str(position): title for position, title in enumerate(titles, 1)}
    by_key |= {name_key(title): title for title in titles}
    if name_key(wanted) not in by_key:
        raise thalweg.InputError(
            f"{name} has no sheet {quote(wanted)}. {thalweg.suggest(wanted, titles)}"
            f"Sheets: {', '.join(map(quote, titles))}."
        )
    return by_key[name_key(wanted)]


def _first_table(name: str, book: "CalamineWorkbook") -> "CalamineSheet":
    """Pass over cover pages and notes: the first sheet with ten rows of data, else the fullest."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    best, best_size = None, 0
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = _load(book, about.name)
        rows = [row.filled for row in itertools.islice(_rows(sheet), SAMPLE_ROWS)]
        if sum(len(cells) > 1 and any(map(is_value, cells)) for cells in rows) >= 10:
            return sheet
        if (size := sum(map(len, rows))) > best_size:
            best, best_size = sheet, size
    if best is None:
        raise thalweg.InputError(
            f"{name} is empty, apart from any hidden sheet, which --sheet can name."
        )
    return best


def _load(book: "CalamineWorkbook", title: str) -> "CalamineSheet":
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:  # ods
        return book.get_sheet_by_name(title, load_merged_cells=False)


def _rows(sheet: "CalamineSheet") -> Iterator[Row]:
    if sheet.start is None:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    merged = _merged_down(sheet)
    above: list[str] = []
    for line, values in enumerate(rows, 1):
        cells = list(map(_as_text, values))
        if any(map(str.strip, cells)):
            for column in merged.get(line, ()):
                cells[column] = above[column] if above else ""
            yield Row(line, above := cells)


def _merged_down(sheet: "CalamineSheet") -> dict[int, list[int]]:
    """Return for each row the columns whose cell is merged with the one above, and so shares it."""
    from python_calamine import MergedCellsNotSupported

    columns = defaultdict(list)
    with contextlib.suppress(MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            if sheet.start and sheet.end and sheet.start[1] <= left <= sheet.end[1]:
                for row in range(top + 1, min(bottom, sheet.end[0]) + 1):
                    columns[row + 1].append(left - sheet.start[1])
    return columns


def _as_text(value: object) -> str:
    match value:
        case float():
            return repr(value).removesuffix(".0")
        case str():
            return value.replace(JOINT, "")
        case bool():
            return str(value).upper()
        case dt.datetime():
            # Times are stored as fractions of a day, and 10:00 may come back as 09:59:59.999.
            half = min(dt.timedelta(milliseconds=500), dt.datetime.max - value)
            return (value + half).isoformat(" ", "seconds")
        case dt.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds()), 3), 60)
            text = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
            return "-" * (value.days < 0) + text
        case _:
            return str(getattr(value, "value", value))  # an error cell holds its text, "#DIV/0!"
