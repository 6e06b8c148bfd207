"""A table that has been read, and the lookup of its columns."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import attrs

import thalweg
from thalweg_neural.tables.cells import name_key, quote
from thalweg_neural.tables.column import Column, Origin

_NAMES_LISTED = 30  # in a message, which is one line


@attrs.frozen(eq=False)
class Table:
    """Named columns of equal length."""

    _origin: Origin
    columns: tuple[Column, ...]
    has_header: bool
    _reader_notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self._origin.lines)

    @property
    def name(self) -> str:
        """The file's name, with the sheet if it has several, for messages."""
        return self._origin.name

    @functools.cached_property
    def notes(self) -> tuple[str, ...]:
        """What the reader skipped or decided, in sentences for the user."""
        return *self._reader_notes, *filter(None, map(Column.remark, self.columns))

    @property
    def names(self) -> tuple[str, ...]:
        """The columns' names: column1, column2, ... where the file gives none."""
        return tuple(column.name for column in self.columns)

    def rows(self) -> Iterator[tuple[str, ...]]:
        """Yield the rows as they were written."""
        return zip(*(column.cells() for column in self.columns), strict=True)

    def find(self, name: str) -> Column | None:
        """Return the column of this name, whatever its case, spaces and underscores, or None."""
        matches = self._by_key.get(name_key(name), [])
        matches = [column for column in matches if column.name == name.strip()][:1] or matches
        if len(matches) < 2:
            return next(iter(matches), None)
        spellings = " and ".join(quote(column.name) for column in matches)
        raise thalweg.InputError(
            f"{self.name} has the columns {spellings}, and {quote(name)} could be either. "
            "Spell it exactly."
        )

    def column(self, name: str) -> Column:
        """Return the column with this name or, failing that, at this position (from 1)."""
        if column := self.find(name):
            return column
        if name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        listed = ", ".join(quote(known)[1:-1] for known in self.names[:_NAMES_LISTED])
        if len(self.columns) > _NAMES_LISTED:
            listed += f" and {len(self.columns) - _NAMES_LISTED:,} more"
        advice = thalweg.suggest(name, self.names) if self.has_header else "It has no header row. "
        raise thalweg.InputError(
            f"{self.name} has no column {quote(name)}. {advice}Columns: {listed}."
        )

    def as_columns(self) -> thalweg.Columns:
        """Return the table in the form that the core takes."""
        cells = {column.name: list(column.cells()) for column in self.columns}
        notes = list(self._reader_notes)
        numbers = {column.name: column.readable_numbers(notes) for column in self.columns}
        name, row_word, lines, *_ = self._origin
        return thalweg.Columns(name, cells, numbers, lines, row_word, tuple(notes))

    @functools.cached_property
    def _by_key(self) -> dict[str, list[Column]]:
        by_name, by_part = defaultdict(list), defaultdict(list)
        for column in self.columns:
            by_name[name_key(column.name)].append(column)
            for key in set(map(name_key, [*column.parts, " ".join(column.parts)])) - {""}:
                by_part[key].append(column)
        return by_part | by_name
