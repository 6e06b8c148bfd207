"""A run's report in the terminal, and as a page that needs no other file."""

from pathlib import Path

from thalweg import terminal
from thalweg.figures.charts import Chart
from thalweg.figures.tables import Table, one_line
from thalweg.files import atomic_write
from thalweg.report import charts, tables
from thalweg.report.run import Run

PAGE_OPENING = r'(?s)<!DOCTYPE html>.{0,10000}<header id="thalweg-run">'
"""How a page begins: only such a file may be replaced."""

_FAILURES_SHOWN = 5
_LONGEST_MESSAGE = 300


def show(run: Run) -> None:
    """Print the summary."""
    for sentence in tables.findings(run):
        terminal.say(sentence)
    if run.best:
        _show_table(tables.best_table(run))
        _show_table(tables.others_table(run))
    if failures := run.digest.failures[:_FAILURES_SHOWN]:
        rows = [
            (k.count, str(k.first.id), one_line(k.message)[:_LONGEST_MESSAGE]) for k in failures
        ]
        terminal.say()
        terminal.show_table(["failures", "first", "cause"], rows)


def write_page(run: Run, path: Path) -> None:
    """Write the page."""
    from thalweg.figures.drawing import render  # Slow to import, and the summary comes first.
    from thalweg.figures.pages import fill

    def drawn(wanted: list[Chart]) -> list[tuple[Chart, bytes]]:
        return [(chart, render(chart, charts.SERIES, ["svg"])["svg"]) for chart in wanted]

    overview, slices = (charts.overview(run), charts.slices(run)) if run.best else ([], [])
    page = fill(
        __package__,
        "run.html",
        run=run,
        tables=tables,
        overview=drawn(overview),
        slices=drawn(slices),
    )
    with atomic_write(path) as file:
        file.write(page)


def _show_table(table: Table) -> None:
    if table.rows:
        terminal.say()
        terminal.show_table(table.columns, table.rows, caption=" ".join(table.notes))
