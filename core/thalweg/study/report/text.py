"""A study as text, for the terminal or as Markdown: a table for each problem, then the verdict."""

import shutil
import textwrap

from thalweg.figures.tables import escape_markdown, one_line
from thalweg.study.analysis.results import Analysis
from thalweg.study.report.tables import all_tables
from thalweg.study.report.verdict import METHOD, verdict
from thalweg.terminal import say, show_table, text

# In columns. Longer lines are hard to read, and shorter ones leave no room after the indent.
_WIDEST_PROSE, _NARROWEST_PROSE = 100, 20


def show(analysis: Analysis) -> None:
    """Print the study."""
    for table in all_tables(analysis):
        _paragraph(table.title, "bold")
        show_table(table.columns, table.cells(one_line, lambda cell: text(cell, "bold green")))
        for note in table.notes:
            _paragraph(note, "dim")
        say()
    _paragraph(f"Verdict ({METHOD})", "dim")
    for subject, sentences in verdict(analysis):
        _paragraph(subject, "bold")
        for sentence in sentences:
            _paragraph(sentence, indent="  ")


def markdown(analysis: Analysis, *, detailed: bool) -> str:
    """Return the study as a Markdown document."""
    lines = [table.markdown() for table in all_tables(analysis, detailed=detailed)]
    lines.append("### Verdict\n")
    for subject, sentences in verdict(analysis):
        lines.append(f"- **{escape_markdown(subject)}:** {escape_markdown(' '.join(sentences))}")
    return "\n".join(lines) + "\n"


def _paragraph(words: str, style: str = "", indent: str = "") -> None:
    width = max(_NARROWEST_PROSE, min(shutil.get_terminal_size().columns, _WIDEST_PROSE))
    wrapper = textwrap.TextWrapper(width, indent, indent + "  ", break_on_hyphens=False)
    say(text(wrapper.fill(one_line(words)), style))
