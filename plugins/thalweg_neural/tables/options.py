"""What a user can tell the reader where a file does not speak for itself."""

from typing import Literal

import attrs

import thalweg


@attrs.frozen
class ReadOptions:
    """How to read a table. Whatever is left unset is worked out from the file.

    `encoding` is any name that Python knows, such as cp1251 or shift_jis. A sheet's position counts
    from 1. `separator` may also be `bar`. With `header="no"`, titles are not looked for either.
    """

    encoding: str | None = thalweg.option(None, "Text encoding, if not UTF-8, UTF-16 or cp1252")
    sheet: str | None = thalweg.option(None, "Sheet of a workbook, by name or position")
    separator: str | None = thalweg.option(
        None, "Between cells: comma, semicolon, tab, space or any one character"
    )
    skip: int = thalweg.option(0, "Lines to ignore at the top of the file", ge=0)
    header: Literal["auto", "yes", "no"] = thalweg.option(
        "auto", "Whether the first row holds the column names"
    )
    decimal: Literal["auto", "point", "comma"] = thalweg.option("auto", "The decimal mark")
    dates: Literal["auto", "dmy", "mdy", "ymd"] = thalweg.option(
        "auto", "Order of day, month and year in dates such as 01/02/2024"
    )
    missing: tuple[str, ...] = thalweg.option((), "One more spelling of a missing cell")

    def spellings(self, usual: frozenset[str]) -> frozenset[str]:
        """Add the user's spellings of a missing cell to the usual ones."""
        return usual | {cell.strip().casefold() for cell in self.missing}


def how_to_set(key: str, value: str) -> str:
    """Name an option for a message, both as a flag and as a key of a problem spec."""
    return f"--{key} {value} (in a spec, {key}={value})"
