"""Output for commands: results on stdout, notes on stderr, and users' text always as text."""

import contextlib
import math
import numbers
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Annotated, TypeAlias

import typer
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from thalweg.files import printable, to_json

JsonFlag: TypeAlias = Annotated[
    bool, typer.Option("--json", help="Print one JSON document in place of the tables.")
]
"""The annotation of a command's `--json` flag."""
ForceFlag: TypeAlias = Annotated[
    bool, typer.Option("--force", help="Replace a file that is not this command's own output.")
]
"""The annotation of a command's `--force` flag; see `thalweg.files.check_output`."""

_FIGURE = re.compile(r"[\W\d]*\d[\W\de]*(?:\s?[a-zµ%]{1,3})?")
_NO_FIGURE = ("", "-", "–", "—", "n/a", "nan", "inf", "-inf")
_NARROWEST_TEXT = 10  # Folded to fewer columns than this, text can no longer be read.
_LARGEST_IN_FULL = 1e7  # Past seven digits, an exponent is easier to read.


def number(value: float | None, digits: int = 4) -> str:
    """Format a number briefly: whole ones in full, others to `digits` significant digits."""
    if value is None:
        return "–"
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    if math.isfinite(value) and 10**digits <= abs(value) < _LARGEST_IN_FULL:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def text(value: object, style: str = "") -> Text:
    """Return `value` as rich text that holds neither markup nor control codes."""
    if isinstance(value, Text):
        return value
    return Text(printable(str(value)), style)


def say(message: str | Text = "") -> None:
    """Print a line of the result. It is wrapped at words on a terminal, and left whole if piped."""
    console = _console(stderr=False)
    console.print(text(message), soft_wrap=not console.is_terminal)


def note(message: str | Text) -> None:
    """Print a line that is not part of the result, on stderr."""
    console = _console(stderr=True)
    console.print(text(message), soft_wrap=not console.is_terminal)


def print_json(document: object) -> None:
    """Print one strict JSON document; NaN and infinities become null."""
    print(to_json(document, indent=2))


def show_table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    title: str | None = None,
    caption: str | None = None,
    figures: Collection[int] = (),
) -> None:
    """Print a table. Columns of figures align right and are never cut; text folds to make room.

    `figures` gives the places of columns that count as such, whatever else they hold.
    """
    cells = [[_cell(value) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    least, most, prose = [], [], []
    for index, name in enumerate(columns):
        contents = [row[index].plain for row in cells]
        is_figure = index in figures or all(
            c in _NO_FIGURE or _FIGURE.fullmatch(c) for c in contents
        )
        lines = [line for cell in contents for line in cell.splitlines()]
        most.append(max(map(cell_len, [*name.splitlines(), *lines]), default=0))
        words = lines if is_figure else " ".join(lines).split()
        least.append(max(map(cell_len, [*name.split(), *words]), default=0))
        prose.append(not is_figure)
        table.add_column(text(name), justify="right" if is_figure else "left", overflow="fold")
    console = _console(stderr=False)
    gaps = 2 * (len(columns) - 1)
    widths = _narrow(most, least, console.width - gaps)
    floors = [min(w, _NARROWEST_TEXT) if p else w for w, p in zip(widths, prose, strict=True)]
    widths = _narrow(widths, floors, console.width - gaps)
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    for row in cells:
        table.add_row(*row)
    if title:
        say(text(title, "bold"))
    # Too wide a table runs past the edge, where the terminal wraps it with nothing lost.
    console.width = max(console.width, sum(widths) + gaps)
    console.print(table)
    if caption:
        say(text(caption, "dim"))


@contextlib.contextmanager
def progress(total: float, label: str) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left, on a terminal or in a notebook.

    Yields `advance(steps=1, status="")`; the status is shown after the bar.
    """
    console = _console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield lambda steps=1, status="": None
        return
    from rich import progress as bars

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=24),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(compact=True),
        bars.TextColumn("left  {task.fields[status]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=5,
    ) as bar:
        job = bar.add_task(text(label).plain, total=total, status="")

        def advance(steps: float = 1, status: str = "") -> None:
            bar.update(job, advance=steps, status=text(status).plain)

        yield advance


def _console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _cell(value: object) -> Text:
    if value is None or (isinstance(value, numbers.Real) and not isinstance(value, bool)):
        return Text(number(value))  # type: ignore[arg-type]
    return text(value)


def _narrow(widths: list[int], floors: list[int], room: int) -> list[int]:
    """Take from the widest columns until the table fits or each is at its floor."""
    widths = [min(width, max(room, floor)) for width, floor in zip(widths, floors, strict=True)]
    while sum(widths) > room:
        slack = [index for index, floor in enumerate(floors) if widths[index] > floor]
        if not slack:
            break
        widths[max(slack, key=widths.__getitem__)] -= 1
    return widths
