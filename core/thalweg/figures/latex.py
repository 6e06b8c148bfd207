"""Tables as LaTeX that needs only booktabs, fits a page, and in which users' names stay text."""

import re
from collections.abc import Iterable

import attrs

from thalweg.figures.tables import INTERVAL, Table, one_line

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
    # LaTeX's default font encoding has none of these.
    | {sign: rf"{{\fontencoding{{T1}}\selectfont {sign}}}" for sign in 'ÐðÞþĐđŊŋĄąĘęĮįŲųǪǫ˛«»‹›„‚"'}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
    }
)
# Gives pdfLaTeX something to print for a character that it does not know, in place of an error.
_STAND_IN = r"\expandafter\providecommand\csname u8:\detokenize{%s}\endcsname{[U+%04X]}"
_FLOAT = r"""\begin{table}
\centering%s\setlength{\tabcolsep}{3pt}
\caption{%s}\smallskip
\begin{tabular}{%s}
\toprule
%s \\
\midrule
%s
\bottomrule
\end{tabular}
\end{table}
"""
# What the article class's page holds in \scriptsize, with room for a long caption.
_PAGE_LETTERS, _PAGE_LINES = 78, 42
_SPREAD = re.compile(r" (± \S+(?: m?s)?)(.*)")  # In a cell, with any unit; then the cell's marks.
_MOST_WAITING_FLOATS = 16  # LaTeX stops when too many wait for a page; old versions hold 18.


def latex(tables: Iterable[Table]) -> str:
    """Return the tables as floats. A matrix is cut into parts that fit a page."""
    parts = [part for table in tables for part in (_fit(table) if table.is_matrix else [table])]
    body = "\n".join(
        _float(part) + ("" if count % _MOST_WAITING_FLOATS else "\\clearpage\n")
        for count, part in enumerate(parts, start=1)
    )
    stand_ins = [_STAND_IN % (sign, ord(sign)) for sign in sorted(set(body)) if not sign.isascii()]
    return "\n".join([r"% Needs \usepackage{booktabs}.", *stand_ins, body])


def _fit(table: Table) -> list[Table]:
    """Cut a matrix into pages. If it is too wide for one, each spread goes beneath its mean."""
    if len(table.split(_PAGE_LETTERS)) == 1:
        return table.split(_PAGE_LETTERS, _PAGE_LINES)
    rows = [
        row[: table.labels] + [_SPREAD.sub(r"\2\n\1", cell) for cell in row[table.labels :]]
        for row in table.rows
    ]
    return attrs.evolve(table, rows=rows).split(_PAGE_LETTERS, _PAGE_LINES // 2)


def _float(table: Table) -> str:
    intervals = [j for j, column in enumerate(table.columns) if column == INTERVAL]
    shown = [j for j in range(len(table.columns)) if j not in intervals]
    rows, spreads = [], []
    if table.is_matrix:
        names = table.labels
        lines = [[cell.partition("\n") for cell in row[names:]] for row in table.rows]
        tops = [
            row[:names] + [c[0] for c in own] for row, own in zip(table.rows, lines, strict=True)
        ]
        spreads = [[""] * names + [_escape(cell[2]) for cell in own] for own in lines]
        table = attrs.evolve(table, rows=tops)
    for place, row in enumerate(table.cells(_escape, r"\textbf{{{}}}".format)):
        if place == len(table.rows) - table.footer:
            rows.append(r"\midrule")
        rows.append(" & ".join(row[j] for j in shown) + r" \\")
        intervals_beneath = [row[j + 1] if j + 1 in intervals else "" for j in shown]
        if any(beneath := spreads[place] if spreads else intervals_beneath):
            rows[-1] += "[-1pt]" if spreads else "[-3pt]"
            rows.append(" & ".join(c and rf"{{\tiny {c}}}" for c in beneath) + r" \\[2pt]")
    legend = [f"{table.legend}, each {INTERVAL} in small print."] if intervals else []
    caption = _escape(" ".join([f"{table.title}.", *legend, *table.notes]))
    alignment = "l" * table.labels + "r" * (len(shown) - table.labels)
    header = " & ".join(_escape(table.columns[j]) for j in shown)
    size = r"\scriptsize" if table.is_matrix else r"\footnotesize"
    return _FLOAT % (size, caption, alignment, header, "\n".join(rows))


def _escape(words: str) -> str:
    return one_line(words).translate(_LATEX_SIGNS)
