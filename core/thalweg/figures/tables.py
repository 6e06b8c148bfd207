"""Tables of text, and their forms in Markdown and LaTeX, in which users' names stay text."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from thalweg.files import printable

INTERVAL = "95% interval"
"""A column with this heading is set in small print beneath the one before it, to save width."""

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$#!]")
# pdfLaTeX stops at these, and names such as (μ+λ)-ES hold them.
_MATH_SIGNS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ≤≥≠≈∞"
_MATH_COMMANDS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega "
    "le ge ne approx infty"
)
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"$\\{name}$" for sign, name in zip(_MATH_SIGNS, _MATH_COMMANDS.split(), strict=True)}
    # After a row's \\, a bare [ or * would be read as its argument.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "−": "$-$",
    }
)
_LATEX_FLOAT = r"""\begin{table}
\centering\footnotesize\setlength{\tabcolsep}{3pt}
\caption{%s}
\begin{tabular}{%s}
\toprule
%s \\
\midrule
%s
\bottomrule
\end{tabular}
\end{table}
"""


@attrs.frozen
class Table:
    """Rows of text.

    Attributes:
        labels: How many of the first columns hold names, which align left.
        bold: The (row, column) of each cell to stress.
        legend: What the figures are, for a caption that also explains their intervals.
    """

    title: str
    columns: list[str] = attrs.field(factory=list)
    rows: list[list[str]] = attrs.field(factory=list)
    notes: Sequence[str] = ()
    labels: int = 1
    bold: set[tuple[int, int]] = attrs.field(factory=set)
    legend: str = ""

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

    def markdown(self) -> str:
        """Return the table under a heading, with its notes."""
        rule = [":--"] * self.labels + ["--:"] * (len(self.columns) - self.labels)
        grid = [map(escape_markdown, self.columns), rule]
        rows = [*grid, *self.cells(escape_markdown, "**{}**".format)]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        notes = map(escape_markdown, self.notes)
        return "\n\n".join([f"### {escape_markdown(self.title)}", body, *notes]) + "\n"


def latex(tables: Iterable[Table]) -> str:
    """Return the tables as LaTeX floats for the booktabs package."""
    floats = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        intervals = [j for j, column in enumerate(table.columns) if column == INTERVAL]
        shown = [j for j in range(len(table.columns)) if j not in intervals]
        rows = []
        for row in table.cells(_escape_latex, r"\textbf{{{}}}".format):
            rows.append(" & ".join(row[j] for j in shown) + r" \\")
            if any(beneath := [row[j + 1] if j + 1 in intervals else "" for j in shown]):
                rows[-1] += "[-3pt]"
                rows.append(" & ".join(c and rf"{{\tiny {c}}}" for c in beneath) + r" \\[2pt]")
        legend = [f"{table.legend}, each {INTERVAL} in small print."] if intervals else []
        caption = _escape_latex(" ".join([f"{table.title}.", *legend, *table.notes]))
        alignment = "l" * table.labels + "r" * (len(shown) - table.labels)
        header = " & ".join(_escape_latex(table.columns[j]) for j in shown)
        floats.append(_LATEX_FLOAT % (caption, alignment, header, "\n".join(rows)))
    return "\n".join(floats)


def one_line(words: str) -> str:
    """Return a user's text without line breaks or control codes."""
    return " ".join(printable(words).split())


def escape_markdown(words: str) -> str:
    """Return a user's text as one line in which Markdown sees no mark-up."""
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(words))


def _escape_latex(words: str) -> str:
    return one_line(words).translate(_LATEX_SIGNS)
