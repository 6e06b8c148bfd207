"""Spreadsheets: the choice of a sheet, and its rows."""

import datetime as dt
import io
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import python_calamine as calamine

import thalweg
from thalweg_neural.tables.cells import JOINT, name_key, quote
from thalweg_neural.tables.options import ReadOptions
from thalweg_neural.tables.source import SAMPLE_ROWS, Row, Source, is_value

_ROWS_OF_A_TABLE = 10  # a cover page or a sheet of notes has fewer rows with values


def open_workbook(name: str, raw: bytes, options: ReadOptions) -> Source:
    """Return the rows of the sheet asked for, or of the first visible one that holds a table."""
    try:
        with calamine.load_workbook(io.BytesIO(raw)) as book:
            titles = book.sheet_names
            if options.sheet is None:
                title, rows = _first_table(name, book)
            else:
                rows = _rows(book, title := _named_sheet(name, titles, options.sheet))
    except calamine.CalamineError as error:
        raise thalweg.InputError(
            f"{name} cannot be opened as a workbook ({error}). Save it again as xlsx or CSV."
        ) from None
    note = f"Read sheet {quote(title)} of {len(titles)}; --sheet chooses another."
    name += f" (sheet {quote(title)})" if len(titles) > 1 else ""
    rows = (row for row in rows if row.line > options.skip)
    return Source(name, rows, None, [note] if len(titles) > 1 and options.sheet is None else [])


def _named_sheet(name: str, titles: list[str], wanted: str) -> str:
    by_key = {str(position): title for position, title in enumerate(titles, 1)}
    by_key |= {name_key(title): title for title in titles}
    if name_key(wanted) not in by_key:
        raise thalweg.InputError(
            f"{name} has no sheet {quote(wanted)}. {thalweg.suggest(wanted, titles)}"
            f"Sheets: {', '.join(map(quote, titles))}."
        )
    return wanted if wanted in titles else by_key[name_key(wanted)]


def _first_table(name: str, book: calamine.CalamineWorkbook) -> tuple[str, Iterator[Row]]:
    """Pass over cover pages and notes: the first sheet with a table, else the fullest."""
    best, best_size = None, 0
    shown = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
    for title in (s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown):
        rows = _rows(book, title)
        head = list(itertools.islice(rows, SAMPLE_ROWS))
        found, filled = (title, itertools.chain(head, rows)), [row.filled for row in head]
        valued = sum(len(cells) > 1 and any(map(is_value, cells)) for cells in filled)
        if valued >= _ROWS_OF_A_TABLE:
            return found
        if (size := sum(map(len, filled))) > best_size:
            best, best_size = found, size
    if best is None:
        raise thalweg.InputError(
            f"{name} is empty, apart from any hidden sheet, which --sheet can name."
        )
    return best


def _rows(book: calamine.CalamineWorkbook, title: str) -> Iterator[Row]:
    """Load a sheet while its workbook is open, and return the rows that are not blank."""
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        return _filled_rows(sheet, sheet.merged_cell_ranges)
    except calamine.MergedCellsNotSupported:  # ods
        return _filled_rows(book.get_sheet_by_name(title, load_merged_cells=False), [])


def _filled_rows(
    sheet: calamine.CalamineSheet, merges: list[tuple[tuple[int, int], tuple[int, int]]]
) -> Iterator[Row]:
    if sheet.start is None or sheet.end is None:
        return
    like_above = defaultdict(set)  # for each line, the columns that are merged with the one above
    for (top, left), (bottom, _) in merges:
        for line in range(top + 2, min(bottom, sheet.end[0]) + 2):
            like_above[line].add(left - sheet.start[1])
    above: list[str] = []
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for line, values in enumerate(rows, 1):
        cells = list(map(_as_text, values))
        if any(map(str.strip, cells)):
            if merged := like_above.get(line):
                cells = [above[i] if above and i in merged else c for i, c in enumerate(cells)]
            yield Row(line, above := cells)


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
