"""Where the data starts and ends: titles, the header, a row of units, totals and footnotes."""

import itertools
import re

import attrs

import thalweg
from thalweg_neural.tables.cells import NO_VALUE, fold, quote
from thalweg_neural.tables.numbers import is_number
from thalweg_neural.tables.options import ReadOptions, how_to_set
from thalweg_neural.tables.profile import Profile
from thalweg_neural.tables.source import Row, Source, is_value

FOOTER_ROWS = 20
"""How far from the end totals and footnotes are looked for."""

_HEADING_ROWS = 4
_UNIT_WORD = re.compile(
    r"[kcmµμnud]?[mgsl]|[kmgh]?(?:pa|wh?|hz)|[ht]|hrs?|min|sec|yrs?|usd|eur|gbp|chf|pp[mb]|[mk]ph|rpm"
    r"|lbs?|oz|ft|ha|deg[cf]?|pcs|pct|k?cal|in|per|of|(?:hour|minute|second|day|week|month|year)s"
    r"|(?:kilo|centi|milli|mega)?(?:met(?:re|er)|lit(?:re|er)|gram|watt|volt|amp|joule|newton)s?"
    r"|(?:unit|degree|tonne|ton|mile|knot|pound|dollar|euro|thousand|million|billion)s?"
    r"|percent|celsius|fahrenheit|kelvin|feet|inches"
    r"|(?-i:[kMGmµμu]?(?:[NVAJTFKCΩ]|Nm|[Oo]hm|mol|bar)|dB|rad|psi|hp)",
    re.IGNORECASE,
)
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "mean"}
# Alone and right under the data, these may be a rating, a person or a state.
_STATISTICS = {"average", "avg", "median", "min", "max", "std", "sd", "stdev", "std dev", "count"}


@attrs.frozen
class Layout:
    """What the first rows of a file are."""

    heading: list[list[str]]
    """The rows that name the columns, from the top down."""
    data: list[Row]
    skipped: list[tuple[Row, str]]
    """The rows that are neither, each with what it was taken for."""


def find_layout(source: Source, head: list[Row], options: ReadOptions) -> Layout:
    """Sort the first rows into heading, data and the rest."""
    rows = [Row(row.line, [cell.strip() for cell in row.cells]) for row in head]
    profile, header = Profile.of(rows, options.spellings(NO_VALUE)), options.header
    if header == "no":
        return Layout([], rows, [])
    # Further down, or with numbers in it, a comment is a row that was struck out.
    for index, row in enumerate(rows):
        data = not profile.valued or any(map(is_value, row.cells))
        if data and not row.is_comment and not profile.is_remark(row):
            break
        if profile.split(bare := _uncommented(row, profile))[1] or not profile.valued:
            rows[index] = bare
    if (start := _plain_header(rows, profile)) is not None:
        return _with_header(rows, start, profile)
    start = next((index for index, row in enumerate(rows) if not profile.is_remark(row)), 0)
    if header == "yes" or _is_header(source, rows[start], profile):
        return _with_header(rows, start, profile)
    above = rows[start - 1] if start else Row(0, [])
    if len(above.filled) > 1 and profile.split(above)[1] and not above.is_comment:
        return _with_header(rows, start - 1, profile)  # it names only a few of the columns
    # Without a header to mark the start, only rows that cannot be data are passed over.
    titles = list(itertools.takewhile(profile.cannot_be_data, rows[:start]))
    return Layout([], rows[len(titles) :], _as_preamble(titles))


def _plain_header(rows: list[Row], profile: Profile) -> int | None:
    """Find the last row before the data that has a word of its own for every column."""
    found = None
    for index, row in enumerate(rows):
        values, words = profile.split(row)
        named = len(row.filled) + (not row.cells[0])  # an index column may go without a name
        if named < profile.filled or len(row.cells) < profile.filled or row.is_rule:
            continue
        if row.is_comment and len(row.cells) > profile.length:
            continue
        if not words or profile.labels_recur(row):
            break
        if values or (found is not None and len(set(row.filled)) < len(row.filled)):
            continue
        # Under a header, one word among the values is a typo in the first row of data.
        apart = row.line > rows[index - 1].line + 1 and not re.search(r"\d", words[0])
        if found is None or apart or (len(words) > 1 and not _is_units(row, profile)):
            found = index
    return found


def _with_header(rows: list[Row], start: int, profile: Profile) -> Layout:
    """Take in the rows next to the header that belong to it: groups, further names and units."""
    heading, end = [rows[start].cells], start + 1
    under: list[tuple[Row, str]] = []
    for row in rows[end : end + _HEADING_ROWS]:
        values, words = profile.split(row)
        # pandas gives the name of its index a row of its own.
        index_name = not heading[-1][0] and row.filled == row.cells[:1] == words
        if row.is_rule or (_is_units(row, profile) and all(what != "units" for _, what in under)):
            under.append((row, "a rule" if row.is_rule else "units"))
        elif under or values or (len(words) < 2 and not index_name) or profile.labels_recur(row):
            break
        else:
            heading.append(row.cells)
        end += 1
    # Rows above are needed while names repeat or are lacking. One cell at the left is a title.
    while start:
        above = rows[start - 1]
        named = len(set(filter(None, column_names(heading)))) >= profile.filled
        # A row that could be the header itself is kept, so that its names find the columns too.
        if named and (len(heading) > 1 or not _names_all(above, profile) or profile.filled < 3):
            break
        adjacent = above.line + 1 == rows[start].line and len(above.cells) == len(heading[0])
        if not adjacent or above.is_comment or above.is_rule or not any(above.cells[1:]):
            break
        heading.insert(0, above.cells)
        start -= 1
    return Layout(heading, rows[end:], _as_preamble(rows[:start]) + under)


def _names_all(row: Row, profile: Profile) -> bool:
    return len(set(row.filled)) >= profile.filled and not any(map(is_value, row.filled))


def name_parts(heading: list[list[str]]) -> list[list[str]]:
    """Return what stands above each column. A group's name reaches right, as a merged cell does."""
    columns: list[list[str]] = []
    for cells in itertools.zip_longest(*heading, fillvalue=""):
        own = next((level for level, cell in enumerate(cells) if cell), 0)
        columns.append([*columns[-1][:own], *cells[own:]] if columns else list(cells))
    return [list(dict.fromkeys(filter(None, parts))) for parts in columns]


def column_names(heading: list[list[str]]) -> list[str]:
    """Name the columns by the lowest row if that tells them apart, and else by all the rows."""
    parts = name_parts(heading)
    lowest = [column[-1] for column in parts if column]
    first = -1 if len(set(lowest)) == len(lowest) else 0
    return [" ".join(column[first:]) for column in parts]


def _as_preamble(rows: list[Row]) -> list[tuple[Row, str]]:
    return [(row, "a comment" if row.is_comment else "a title") for row in rows]


def _uncommented(row: Row, profile: Profile) -> Row:
    """Take the "# " or "% " off a header written as a comment, as `numpy.savetxt` does."""
    first, *rest = row.cells
    if first in ("#", "%") and len(rest) == profile.length:
        return Row(row.line, rest)
    if re.match(r"# (?!of\b)", first) and len(row.cells) == profile.length == len(row.filled) > 1:
        return Row(row.line, [first[2:], *rest])
    return row


def _is_header(source: Source, row: Row, profile: Profile) -> bool:
    values, words = profile.split(row)
    if _numbers_its_columns(row, profile):
        return True
    if not profile.valued or (list(profile.valued) == [0] and not row.cells[0]):
        return not any(map(is_value, row.cells)) and not profile.labels_recur(row)
    if not words or (len(words) == 1 and profile.labels_recur(row)):
        return False
    # pandas calls the column of an unnamed series 0.
    if len(words) > len(values) or _rises(values) or (values == ["0"] and words[0].isalpha()):
        return True
    raise thalweg.InputError(
        f"{source.name}, {source.row_word} {row.line}, column {row.cells.index(words[0]) + 1}: "
        f"{quote(words[0])} is not a number, but {quote(values[0])} beside it is a value, so the "
        f"row may be a header or data. Give {how_to_set('header', 'yes')}, or correct the cell."
    )


def _rises(cells: list[str]) -> bool:
    """Tell whether cells look like the wavelengths or years that name a run of columns."""
    numbers = [float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)]
    return len(numbers) == len(cells) > 4 and all(a < b for a, b in itertools.pairwise(numbers))


def _numbers_its_columns(row: Row, profile: Profile) -> bool:
    """Recognise headers such as 0,1,2,3 above fractions, and 2019,2020,2021 above other values."""
    values = profile.split(row)[0]
    if len(values) < 3 or not all(value.isdecimal() and len(value) <= 4 for value in values):
        return False
    first = int(values[0])
    if list(map(int, values)) != list(range(first, first + len(values))):
        return False
    last = [other for other in profile.rows[-3:] if other.line > row.line]
    below = [cell for other in last for cell in profile.split(other)[0]]
    if first == 0:
        return not all(cell.lstrip("-").isdecimal() for cell in below)
    return 1900 <= first <= 2100 and not any(re.fullmatch(r"(19|20)\d\d", cell) for cell in below)


def _is_units(row: Row, profile: Profile) -> bool:
    cells = row.filled
    if not cells or any(map(is_value, cells)) or not profile.valued:
        return False
    if profile.labels_recur(row) or (len(row.cells) == 1 and cells[0] in NO_VALUE):
        return False
    if not profile.split(row)[1]:  # nothing but gaps where the values go
        return set(cells) <= {"-", "–"}
    units = [cell for cell in cells if _is_unit(cell)]
    # A word such as "hours" may be a name as well; "km/h" or "1990=100" is none.
    return len(units) >= len(cells) / 2 or any(re.search(r"[/=%°^$€£]", unit) for unit in units)


def _is_unit(cell: str) -> bool:
    """Tell whether a cell is in brackets, or has no word but those of units."""
    words = re.findall(r"[^\W\d_²³]+", re.sub(r"^[\[(].*[\])]$|.*= ?100\)?$|°.", "", cell))
    return all(map(_UNIT_WORD.fullmatch, words)) or bool(re.fullmatch(r"\w{1,4}/\w{1,4}", cell))


def split_footer(rows: list[Row], width: int) -> tuple[list[Row], list[tuple[Row, str]]]:
    """Separate the last rows of data from the totals and footnotes below them."""
    end = len(rows)
    for index in range(len(rows) - 1, max(len(rows) - FOOTER_ROWS, 0), -1):
        cells = rows[index].filled
        if not cells or is_value(cells[0]):
            break
        marked = cells[0].startswith(("```", "# ")) or rows[index].is_rule
        marked |= cells[0] in ("#", "%") and not any(map(is_value, cells))
        if not marked and (len(cells) > 1 or width == 1):
            break
        # A bare word right under the data may be a row that was cut short.
        if marked or (rows[index].line > rows[index - 1].line + 1 and " " in cells[0]):
            end = index
    skipped = [(row, "a footnote") for row in rows[end:]]
    start = _totals_start(rows[:end])
    return rows[:start], [(row, "totals") for row in rows[start:end]] + skipped


def _totals_start(rows: list[Row]) -> int:
    """Return where the closing rows of sums and statistics begin."""
    start = len(rows)
    while start > 1 and _summarises(rows[start - 1], rows[: start - 1]):
        start -= 1
    if start == len(rows) - 1 and _label(rows[start]) not in _TOTALS:
        gaps = [below.line - above.line for above, below in itertools.pairwise(rows)]
        return start if gaps[-1] > min(gaps) else len(rows)
    return start


def _summarises(row: Row, above: list[Row]) -> bool:
    if not any(map(is_number, row.filled[1:])) or _label(row) not in _TOTALS | _STATISTICS:
        return False
    return not any(row.filled[0] in other.filled for other in above)


def _label(row: Row) -> str:
    return fold(row.filled[0]).casefold().removesuffix(":")
