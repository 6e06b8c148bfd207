"""Delimited text: its encoding, its separator and its rows."""

import _csv
import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator

import thalweg
from thalweg_neural.tables import source
from thalweg_neural.tables.cells import JOINT, quote
from thalweg_neural.tables.numbers import is_number
from thalweg_neural.tables.options import ReadOptions, how_to_set
from thalweg_neural.tables.source import NO_SEPARATOR, Row, Source, is_value

MAX_COLUMNS = 100_000
"""Above the widest tables in use, which have a column for each of some 60,000 genes."""

# In order of preference: a semicolon or a tab is seldom there by accident, a comma often is.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE | re.DOTALL)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NAME_ENCODING = f"Name its encoding with {how_to_set('encoding', 'NAME')}."
_CELLS_TYPED = 2000  # enough to compare separators, however wide the rows
_FEWEST_ROWS = 8  # more than the footnotes that have a comma by chance
_GAP_BEFORE_UNIT = re.compile(r"(?<=\w) (?=[(\[][^\d\s]\S*[)\]])")
_MATRIX_ROW = re.compile(r"\d;\s*$")


def open_text(name: str, raw: bytes, options: ReadOptions) -> Source:
    """Split the bytes of a text file into rows."""
    encoding = options.encoding or _encoding(name, raw)
    lines = itertools.islice(_lines(name, raw, encoding), options.skip, None)
    head = source.sample(lines, len)
    for line in head:
        if len(line) > MAX_COLUMNS <= max(len(line.split()) - 1, *map(line.count, "\t;|,")):
            raise thalweg.InputError(
                f"{name} has more than the limit of {MAX_COLUMNS:,} columns. Keep fewer, or, if "
                "each column is an example, save the table with a row for each."
            )
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    if hint:
        head[0] = "\n"
    separator = _named_separator(options.separator) if options.separator else hint and hint[1]
    separator = separator or _likeliest_separator(head[-source.SAMPLE_ROWS :])
    text: Iterable[str] = itertools.chain(head, lines)
    # The rows of a MATLAB matrix end in a semicolon, which is no part of their last number.
    if separator != ";" and sum(bool(_MATRIX_ROW.search(line)) for line in head) > len(head) / 2:
        text = (line.rstrip().removesuffix(";") + "\n" for line in text)
    guess = "Read as Windows-1252; if letters look wrong, give --encoding."
    notes = [guess] if encoding == "cp1252" and not options.encoding else []
    return Source(name, _rows(name, text, separator, options.skip), separator, notes)


def _lines(name: str, raw: bytes, encoding: str) -> Iterator[str]:
    try:
        with io.TextIOWrapper(io.BytesIO(raw), encoding) as text:
            yield text.readline().removeprefix("\ufeff").replace(JOINT, "")
            for line in text:
                yield line.replace(JOINT, "")
    except LookupError:
        raise thalweg.InputError(
            f"{quote(encoding)} is not a text encoding. Examples: utf-8, cp1251, shift_jis."
        ) from None
    except UnicodeError:
        raise thalweg.InputError(f"{name} is not {encoding} text. {_NAME_ENCODING}") from None


def _encoding(name: str, raw: bytes) -> str:
    import charset_normalizer

    # Its scores are made for prose: they reject a column of £ signs and may rank mojibake above
    # valid UTF-8. So it only says which encodings fit, and their order here decides.
    matches = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf)
    fitting = {encoding for match in matches for encoding in match.could_be_from_charset}
    if not fitting:
        raise thalweg.InputError(
            f"{name} is not a workbook, nor text in UTF-8, UTF-16 or Windows-1252. {_NAME_ENCODING}"
        )
    return min(fitting, key=_ENCODINGS.index)


def _named_separator(name: str) -> str:
    separator = (_SEPARATORS | {"\\t": "\t"}).get(name.lower(), name)
    if len(separator) != 1 or separator in '"\r\n':
        raise thalweg.InputError(
            f"{quote(name)} cannot be a separator. Give one character or {', '.join(_SEPARATORS)}."
        )
    return separator


def _spaced(line: str) -> str:
    """Prepare a line for splitting at spaces. A no-break space keeps "Load (N)" in one piece."""
    if ("(" in line or "[" in line) and '"' not in line:
        line = _GAP_BEFORE_UNIT.sub("\u00a0", line)
    return line.replace("\t", " ").strip() + "\n"


def _split(lines: Iterable[str], separator: str) -> "_csv.Reader":
    lines = map(_spaced, lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows(name: str, lines: Iterable[str], separator: str, skipped: int) -> Iterator[Row]:
    # A last, blank line lands inside a cell if a quote was never closed, and so gives it away.
    reader = _split(itertools.chain(lines, ["\n"]), separator)
    line, start, cells = 1, 1, [""]
    try:
        for cells in reader:
            start, line = line, reader.line_num + 1
            if line - start > 1 and _swallows_rows(cells, separator):
                break
            # A lone "" is how programs write the missing value of a single column.
            if any(map(str.strip, cells)) or (cells == [""] and separator == NO_SEPARATOR):
                yield Row(skipped + start, cells)
    except csv.Error:
        start, cells = line, [""]
    if cells:
        raise thalweg.InputError(
            f'{name}, line {skipped + start}: a cell opens a quote (") that does not close '
            "before the next rows. Close it or remove it."
        )


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Tell whether a cell that spans lines holds whole rows, as after two stray quotes."""
    lines = separator.join(cells).split("\n")
    return separator != " " and all(line.count(separator) == len(cells) - 1 > 0 for line in lines)


def _likeliest_separator(head: list[str]) -> str:
    """Choose the separator that gives rows of one length and the most numbers and dates."""
    lines = [line for line in head if line.strip()]
    lines = [line for line in lines if not source.COMMENT.match(line)] or lines
    first, *rest = [line.strip() for line in lines] or [""]
    named = "," not in first and not is_value(first)
    if named and "," in "".join(rest) and all(map(is_number, rest)):
        return NO_SEPARATOR  # one named column of numbers with decimal commas
    fits = {sign: fit for sign in _SEPARATORS.values() if (fit := _fit(lines, sign))}
    # Text is full of spaces, so they must explain the rows at least as well as any other sign.
    if " " in fits and fits[" "][0] < max(regular for regular, _ in fits.values()):
        del fits[" "]
    return max(fits, key=lambda sign: sum(fits[sign]), default=NO_SEPARATOR)


def _fit(lines: list[str], separator: str) -> tuple[float, float] | None:
    """Return the share of rows with the usual length, and of cells that are values."""
    try:
        rows = list(_split(lines, separator))
    except csv.Error:
        return None
    width, rows = source.usual_length(rows), rows[-source.TYPICAL_ROWS :]
    regular = [row for row in rows if len(row) == width]
    if width < 2 or not regular:
        return None
    filled = (cell for row in reversed(regular) for cell in map(str.strip, row) if cell)
    cells = list(itertools.islice(filled, _CELLS_TYPED))
    # What comes before the first such row may be a preamble, if enough of them follow.
    tried = max(len(rows) - rows.index(regular[0]), min(len(rows), _FEWEST_ROWS))
    return len(regular) / tried, sum(map(is_value, cells)) / max(len(cells), 1)
