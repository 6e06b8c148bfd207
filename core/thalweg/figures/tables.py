"""Tables of text, and their form in Markdown, in which users' names stay text."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import attrs

from thalweg.files import printable

INTERVAL = "95% interval"
"""A column with this heading is set in small print beneath the one before it, to save width."""

_GAP = 2  # Between two columns, in letters.
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$#!]")


@attrs.frozen
class Table:
    """Rows of text.

    Attributes:
        labels: How many of the first columns hold names, which align left.
        bold: The (row, column) of each cell to stress.
        legend: What the figures are, for a caption that also explains their intervals.
        footer: How many of the last rows sum up the others.
        is_matrix: Its columns are all of a kind, so it can be cut between any two.
    """

    title: str
    columns: list[str] = attrs.field(factory=list)
    rows: list[list[str]] = attrs.field(factory=list)
    notes: Sequence[str] = ()
    labels: int = 1
    bold: set[tuple[int, int]] = attrs.field(factory=set)
    legend: str = ""
    footer: int = 0
    is_matrix: bool = False

    def add(self, heading: str, cells: Sequence[str], bold_rows: Iterable[int] = ()) -> None:
        """Add a column."""
        self.bold.update((row, len(self.columns)) for row in bold_rows)
        self.columns.append(heading)
        self.rows.extend([] for _ in cells[len(self.rows) :])
        for row, cell in zip(self.rows, cells, strict=True):
            row.append(cell)

    def cells(self, escape: Callable[[str], str], stress: Callable[[str], Any]) -> list[list[Any]]:
        """Return the rows with every cell escaped, and the bold ones stressed."""
        return [
            [stress(escape(c)) if (i, j) in self.bold else escape(c) for j, c in enumerate(row)]
            for i, row in enumerate(self.rows)
        ]

    def split(self, letters: int, most_rows: int | None = None) -> list[Self]:
        """Cut the table into parts of at most this width and height. Each repeats the labels."""
        lines = ("\n".join(own).split("\n") for own in zip(self.columns, *self.rows, strict=True))
        widths = [max(map(len, own)) + _GAP for own in lines]
        room, blocks = letters + _GAP - sum(widths[: self.labels]), [[self.labels]]
        for column in range(self.labels + 1, len(widths)):
            if sum(widths[blocks[-1][0] : column + 1]) > room:
                blocks.append([])
            blocks[-1].append(column)
        count, body = len(self.rows), len(self.rows) - self.footer
        height = math.ceil(body / math.ceil(body / (most_rows or body)))
        pages = [
            range(top, top + height if top + height < body else count)
            for top in range(0, body, height)
        ]
        parts = [
            self._part(page, [*range(self.labels), *block]) for block in blocks for page in pages
        ]
        title = f"{self.title}, continued"
        return parts[:1] + [attrs.evolve(part, title=title, notes=()) for part in parts[1:]]

    def _part(self, rows: range, columns: Sequence[int]) -> Self:
        kept = [(i, j) for i, j in self.bold if i in rows and j in columns]
        return attrs.evolve(
            self,
            columns=[self.columns[j] for j in columns],
            rows=[[self.rows[i][j] for j in columns] for i in rows],
            bold={(i - rows.start, columns.index(j)) for i, j in kept},
            footer=self.footer if rows.stop == len(self.rows) else 0,
        )

    def markdown(self) -> str:
        """Return the table under a heading, with its notes."""
        rule = [":--"] * self.labels + ["--:"] * (len(self.columns) - self.labels)
        grid = [map(escape_markdown, self.columns), rule]
        rows = [*grid, *self.cells(escape_markdown, "**{}**".format)]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        notes = map(escape_markdown, self.notes)
        return "\n\n".join([f"### {escape_markdown(self.title)}", body, *notes]) + "\n"


def one_line(words: str) -> str:
    """Return a user's text without line breaks or control codes."""
    return " ".join(printable(words).split())


def escape_markdown(words: str) -> str:
    """Return a user's text as one line in which Markdown sees no mark-up."""
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(words))
