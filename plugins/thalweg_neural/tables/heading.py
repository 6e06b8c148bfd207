"""Where the data start: titles, the rows that name the columns, and a row of units."""

import itertools
import re
from collections.abc import Callable

import thalweg
from thalweg_neural.tables.cells import NO_VALUE, quote
from thalweg_neural.tables.numbers import is_number
from thalweg_neural.tables.options import ReadOptions, how_to_set
from thalweg_neural.tables.source import TYPICAL_ROWS, Row, Source, is_value, usual_length

Heading = list[list[str]]
"""The rows that name the columns, from the top down. Empty where there is no header."""

_ROWS_UNDER_HEADER = 4  # more names, a rule, units and another rule
_COLUMNS_TRIED = 5  # a row of data has a value in one of so many columns of values
_UNIT_WORD = re.compile(
    r"[kcmµμnud]?[mgsl]|[kmgh]?(?:pa|wh?|hz)|[ht]|hrs?|min|sec|yrs?|usd|eur|gbp|chf|pp[mb]|[mk]ph|rpm"
    r"|lbs?|oz|ft|ha|deg[cf]?|pcs|pct|k?cal|in|per|of|(?:hour|minute|second|day|week|month|year)s"
    r"|(?:kilo|centi|milli|mega)?(?:met(?:re|er)|lit(?:re|er)|gram|watt|volt|amp|joule|newton)s?"
    r"|(?:unit|degree|tonne|ton|mile|knot|pound|dollar|euro|thousand|million|billion)s?"
    r"|percent|celsius|fahrenheit|kelvin|feet|inches"
    r"|(?-i:[kMGmµμu]?(?:[NVAJTFKCΩ]|Nm|[Oo]hm|mol|bar)|dB|rad|psi|hp)",
    re.IGNORECASE,
)


class Profile:
    """What the rows of data look like, against which the first rows are judged."""

    def __init__(self, rows: list[Row], missing: frozenset[str]) -> None:
        self.missing, self.length = missing, usual_length([row.cells for row in rows])
        late = [r for r in rows[len(rows) // 2 :] if len(r.cells) == self.length][-TYPICAL_ROWS:]
        self.filled = max(len(row.filled) for row in late)
        late = [row for row in late if len(row.filled) > 1 or self.filled < 3]  # not padded titles
        self.valued: dict[int, Callable[[str], bool]] = {}
        """The columns that hold numbers or dates, each with the test that its cells pass."""
        for index, cells in enumerate(zip(*(row.cells for row in late), strict=True)):
            present = [cell for cell in cells if cell.casefold() not in missing]
            for test in (is_number, is_value):  # above numbers, a date such as Jan-24 is a name
                if present and sum(map(test, present)) >= len(present) / 2:
                    self.valued[index] = test
                    break
        tests = list(self.valued.items())[:_COLUMNS_TRIED]
        rows = [row for row in rows if len(row.cells) == self.length]
        self.data = [row for row in rows if any(test(row.cells[i]) for i, test in tests)] or rows

    def split(self, row: Row) -> tuple[list[str], list[str]]:
        """Return the values and the words that a row has in the columns of values."""
        parts: tuple[list[str], list[str]] = [], []
        for index, cell in enumerate(row.cells):
            if index in self.valued and cell.casefold() not in self.missing:
                parts[not self.valued[index](cell)].append(cell)
        return parts

    def labels_recur(self, row: Row) -> bool:
        """Tell whether most of a row's labels come again below it, as names of columns do not."""
        below = [cells for line, cells in self.data if line > row.line and cells != row.cells]
        labels = [(i, cell) for i, cell in enumerate(row.cells) if cell and i not in self.valued]
        recur = (any(cells[i] == label for cells in below) for i, label in labels)
        return len(row.cells) == self.length and sum(recur) > len(labels) / 2

    def is_title(self, row: Row) -> bool:
        """Tell whether a row is too empty to be the header or data."""
        cells = row.filled
        if not cells or is_value(cells[0]):
            return False
        if row.comment and (len(row.cells) != self.length or row.comment[0] == "```"):
            return True
        if self.filled == 2 and len(row.cells) == 2 and not row.cells[0]:
            return False  # the header above an unnamed index and one column
        return len(cells) <= self.filled / 2 and not self.labels_recur(row)

    def is_units(self, row: Row) -> bool:
        """Tell whether a row gives the units of the columns."""
        cells = row.filled
        if not cells or any(map(is_value, cells)) or not self.valued or self.labels_recur(row):
            return False
        if not self.split(row)[1]:  # nothing but gaps where the values go
            return set(cells) <= {"-", "–"} and len(row.cells) > 1
        units = list(filter(_is_unit, cells))
        # A word such as "hours" may be a name as well; "km/h" or "1990=100" is none.
        return len(units) >= len(cells) / 2 or bool(re.search(r"[/=%°^$€£]", "".join(units)))


def find_heading(
    source: Source, head: list[Row], options: ReadOptions
) -> tuple[Heading, list[Row]]:
    """Sort the first rows into the heading and the data, and skip the rest."""
    rows = [Row(row.line, [cell.strip() for cell in row.cells]) for row in head]
    if options.header == "no":
        return [], rows
    profile = Profile(rows, options.spellings(NO_VALUE))
    _uncomment_header(rows, profile)
    start = next((index for index, row in enumerate(rows) if not profile.is_title(row)), 0)
    above = rows[start - 1] if start else Row(0, [])
    heading: Heading = []
    if (full := _full_header(rows, profile)) is not None:
        start, heading, data = _widen(source, rows, full, profile)
    elif options.header == "yes" or _is_header(source, rows[start], profile):
        start, heading, data = _widen(source, rows, start, profile)
    elif len(above.filled) > 1 and profile.split(above)[1] and not above.comment:
        start, heading, data = _widen(source, rows, start - 1, profile)  # it names only a few
    else:  # with no header to mark the start, a row that may be data with many gaps is data
        start = next((i for i in range(start) if _may_be_data(rows[i], profile)), start)
        data = rows[start:]
    for row in rows[:start]:
        source.skip([row], "a comment" if row.comment else "a title")
    return heading, data


def name_parts(heading: Heading) -> list[list[str]]:
    """Return what stands above each column. A group's name reaches right, as a merged cell does."""
    columns: list[list[str]] = []
    for cells in itertools.zip_longest(*heading, fillvalue=""):
        own = next((level for level, cell in enumerate(cells) if cell), 0)
        columns.append([*columns[-1][:own], *cells[own:]] if columns else list(cells))
    return [list(dict.fromkeys(filter(None, parts))) for parts in columns]


def column_names(heading: Heading) -> list[str]:
    """Name the columns by the lowest row if that tells them apart, and else by all the rows."""
    parts = name_parts(heading)
    lowest = [column[-1] for column in parts if column]
    first = -1 if len(set(lowest)) == len(lowest) else 0
    return [" ".join(column[first:]) for column in parts]


def _uncomment_header(rows: list[Row], profile: Profile) -> None:
    """Take the sign off a header that is written as a comment, as `numpy.savetxt` does."""
    for index, row in enumerate(rows):
        (first, *rest), bare = row.cells, row
        if not row.comment:
            if (not profile.valued or any(map(is_value, row.cells))) and not profile.is_title(row):
                return  # further down, a comment is a row that was struck out
        elif first == row.comment["sign"] and len(rest) == profile.length:
            bare = Row(row.line, rest)
        elif re.match(r"# (?!of\b)", first) and all(rest) and 0 < len(rest) == profile.length - 1:
            bare = Row(row.line, [first[2:], *rest])
        if profile.split(bare)[1] or not profile.valued:
            rows[index] = bare


def _full_header(rows: list[Row], profile: Profile) -> int | None:
    """Find the last row before the data that has a word of its own for every column."""
    found = None
    for index, row in enumerate(rows):
        named = len(row.filled) + (not row.cells[0])  # an index column may go without a name
        prose = row.comment and len(row.cells) > profile.length
        if min(named, len(row.cells)) < profile.filled or row.is_rule or prose:
            continue
        values, words = profile.split(row)
        if not words or profile.labels_recur(row):
            break
        if values or (found is not None and len(set(row.filled)) < len(row.filled)):
            continue
        # Under a header, one word among the values is a typo in the first row of data.
        apart = row.line > rows[index - 1].line + 1 and not re.search(r"\d", words[0])
        if found is None or apart or (len(words) > 1 and not profile.is_units(row)):
            found = index
    return found


def _is_header(source: Source, row: Row, profile: Profile) -> bool:
    """Judge a first row that has gaps or values, or is of a table without any values."""
    values, words = profile.split(row)
    if _counts_columns(row, profile):
        return True
    if not profile.valued or (list(profile.valued) == [0] and not row.cells[0]):
        return not any(map(is_value, row.cells)) and not profile.labels_recur(row)
    if not words or (len(words) == 1 and profile.labels_recur(row)):
        return False
    # Five or more rising numbers name a run of columns, as wavelengths do.
    numbers = [float(cell) for cell in values if re.fullmatch(r"\d+(\.\d+)?", cell)]
    rising = len(numbers) == len(values) >= 5 and numbers == sorted(set(numbers))
    # pandas calls the column of an unnamed series 0.
    if len(words) > len(values) or rising or (values == ["0"] and words[0].isalpha()):
        return True
    raise thalweg.InputError(
        f"{source.name}, {source.row_word} {row.line}, column {row.cells.index(words[0]) + 1}: "
        f"{quote(words[0])} is not a number, but {quote(values[0])} beside it is a value, so the "
        f"row may be a header or data. Give {how_to_set('header', 'yes')}, or correct the cell."
    )


def _counts_columns(row: Row, profile: Profile) -> bool:
    """Recognise headers such as 0,1,2,3 above fractions, and 2019,2020,2021 above other values."""
    counts = [int(v) if v.isdecimal() and len(v) <= 4 else -2 for v in profile.split(row)[0]]
    if len(counts) < 3 or counts != list(range(counts[0], counts[0] + len(counts))):
        return False
    below = [
        v for last in profile.data[-3:] if last.line > row.line for v in profile.split(last)[0]
    ]
    if counts[0] == 0:
        return not all(cell.lstrip("-").isdecimal() for cell in below)
    return 1900 <= counts[0] <= 2100 and not any(re.fullmatch(r"(19|20)\d\d", v) for v in below)


def _widen(
    source: Source, rows: list[Row], start: int, profile: Profile
) -> tuple[int, Heading, list[Row]]:
    """Take in the rows that belong to the header. Return its start, the heading and the data."""
    heading, end = [rows[start].cells], start + 1
    for row in rows[end : end + _ROWS_UNDER_HEADER]:
        values, words = profile.split(row)
        # pandas gives the name of its index a row of its own.
        names = len(words) > 1 or (not heading[-1][0] and row.filled == row.cells[:1] == words)
        if row.is_rule or (profile.is_units(row) and "units" not in (s[1] for s in source.skipped)):
            source.skip([row], "a rule" if row.is_rule else "units")
        elif names and not (source.skipped or values or profile.labels_recur(row)):
            heading.append(row.cells)
        else:
            break
        end += 1
    for above in reversed(rows[:start]):
        # A row above is needed while names repeat or are lacking. One that could be the header
        # itself is kept as well, so that its names find the columns too.
        needed = len(set(column_names(heading)) - {""}) < profile.filled
        full = len(set(above.filled)) >= profile.filled > 2 and not any(map(is_value, above.filled))
        adjacent = above.line + 1 == rows[start].line and len(above.cells) == len(heading[0])
        title = above.comment or above.is_rule or not any(above.cells[1:])
        if title or not adjacent or not (needed or (full and len(heading) == 1)):
            break
        heading, start = [above.cells, *heading], start - 1
    return start, heading, rows[end:]


def _may_be_data(row: Row, profile: Profile) -> bool:
    lone = len(row.filled) == 1 and (len(row.cells) < profile.length or profile.split(row)[1])
    return not (lone or row.comment)


def _is_unit(cell: str) -> bool:
    """Tell whether a cell is in brackets, is a short ratio, or has no word but those of units."""
    rest = re.sub(r"^[\[(].*[\])]$|^\w{1,4}/\w{1,4}$|.*= ?100\)?$|°.", "", cell)
    return all(map(_UNIT_WORD.fullmatch, re.findall(r"[^\W\d_²³]+|[<>]", rest)))
