"""Where the data end: totals and footnotes."""

import itertools

from thalweg_neural.tables.cells import fold
from thalweg_neural.tables.numbers import is_number
from thalweg_neural.tables.source import Row, Source, is_value

FOOTER_ROWS = 20
"""How far from the end totals and footnotes are looked for."""

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "mean"}
# Alone and right under the data, these may be a rating, a person or a state.
_STATISTICS = {"average", "avg", "median", "min", "max", "std", "sd", "stdev", "std dev", "count"}


def without_footer(source: Source, rows: list[Row], width: int) -> list[Row]:
    """Return the last rows of data, and skip the totals and footnotes below them."""
    start = end = _footnotes_start(rows, width)
    while start > 1 and _summarises(rows[start - 1], rows[: start - 1]):
        start -= 1
    if start == end - 1 and _label(rows[start]) not in _TOTALS:
        gaps = [below.line - above.line for above, below in itertools.pairwise(rows[:end])]
        start = start if gaps[-1] > min(gaps) else end
    source.skip(rows[start:end], "totals")
    source.skip(rows[end:], "a footnote")
    return rows[:start]


def _footnotes_start(rows: list[Row], width: int) -> int:
    start = len(rows)
    for index in range(len(rows) - 1, max(len(rows) - FOOTER_ROWS, 0), -1):
        row, cells = rows[index], rows[index].filled
        opening = row.comment[0] if row.comment else ""
        wordy = row.cells[0] == opening != "" and not any(map(is_value, cells))
        marked = opening in ("# ", "```") or wordy or row.is_rule
        if not cells or is_value(cells[0]) or (not marked and (len(cells) > 1 or width == 1)):
            break
        # A bare word right under the data may be a row that was cut short.
        if marked or (row.line > rows[index - 1].line + 1 and " " in cells[0]):
            start = index
    return start


def _summarises(row: Row, above: list[Row]) -> bool:
    labelled = any(map(is_number, row.filled[1:])) and _label(row) in _TOTALS | _STATISTICS
    return labelled and not any(row.filled[0] in other.filled for other in above)


def _label(row: Row) -> str:
    return fold(row.filled[0]).casefold().removesuffix(":")
