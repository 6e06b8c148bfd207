"""A study as text, for the terminal or as Markdown: its tables, then the verdict."""

import shutil
import textwrap

import attrs
from rich.text import Text

from thalweg.figures.tables import Table, escape_markdown, one_line
from thalweg.study.analysis.results import Analysis
from thalweg.study.report.tables import all_tables, brief_tables
from thalweg.study.report.verdict import headline, method, verdict
from thalweg.terminal import say, show_table, text

# In columns. Longer lines are hard to read, and shorter ones leave no room after the indent.
_WIDEST_PROSE, _NARROWEST_PROSE = 100, 20


def show(analysis: Analysis) -> None:
    """Print the study."""
    for table in brief_tables(analysis):
        _paragraph(table.title, "bold")
        if table.is_matrix:
            _show_matrix(table)
        else:
            show_table(table.columns, table.cells(one_line, _stress))
        for note in table.notes:
            _paragraph(note, "dim")
        say()
    _paragraph(f"Verdict ({method(analysis)})", "dim")
    for subject, sentences in headline(analysis):
        _paragraph(subject, "bold")
        for sentence in sentences:
            _paragraph(sentence, indent="  ")


def markdown(analysis: Analysis, *, detailed: bool) -> str:
    """Return the study as a Markdown document."""
    tables = all_tables(analysis, detailed=True) if detailed else brief_tables(analysis)
    lines = [table.markdown() for table in tables]
    lines.append("### Verdict\n")
    for subject, sentences in verdict(analysis) if detailed else headline(analysis):
        lines.append(f"- **{escape_markdown(subject)}:** {escape_markdown(' '.join(sentences))}")
    return "\n".join(lines) + "\n"


def _show_matrix(table: Table) -> None:
    """Print as many algorithms side by side as fit. A star marks the best, where colour is lost."""
    rows = table.cells(one_line, "*{}".format)
    for count, part in enumerate(
        attrs.evolve(table, rows=rows).split(shutil.get_terminal_size().columns)
    ):
        if count:
            say()
        show_table(
            part.columns, part.cells(str, _stress), figures=range(part.labels, len(part.columns))
        )


def _stress(cell: str) -> Text:
    return text(cell, "bold green")


def _paragraph(words: str, style: str = "", indent: str = "") -> None:
    width = max(_NARROWEST_PROSE, min(shutil.get_terminal_size().columns, _WIDEST_PROSE))
    wrapper = textwrap.TextWrapper(width, indent, indent + "  ", break_on_hyphens=False)
    say(text(wrapper.fill(one_line(words)), style))
