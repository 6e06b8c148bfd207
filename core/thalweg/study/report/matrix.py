"""The paper's table: problems down, algorithms across, and mean ± SD in each cell."""

import math
from collections.abc import Iterable

from thalweg.figures.tables import Table
from thalweg.problems.measure import Measure
from thalweg.study.analysis.matrix import OUTCOMES, Cell, Matrix
from thalweg.study.analysis.results import Analysis, ProblemResults
from thalweg.study.measures import COSTS
from thalweg.study.report import names
from thalweg.study.report.wording import (
    NOTHING,
    counted,
    digits_among,
    figure,
    grouped,
    libraries,
    listed,
)

_SIGNS = dict(zip(OUTCOMES, "+=−", strict=True))
_MOST_NAMED = 3  # A note names this many problems, and counts any more.


def matrix_table(analysis: Analysis, *, is_short: bool = True) -> Table:
    """Tabulate the whole study. `is_short` names things as a paper does: F3 and jSO."""
    matrix, problems, control = Matrix(analysis), analysis.problems, analysis.outline.control
    labels = [problem.label for problem in problems]
    # The control stands first, where a reader looks for it.
    algorithms = sorted(analysis.outline.algorithms, key=lambda name: name != control)
    suite, rows = names.problems(labels) if is_short else ("", {name: name for name in labels})
    columns = names.algorithms(algorithms) if is_short else {name: name for name in algorithms}
    rivals = [name for name in algorithms if control and name != control]
    footer = {}
    if rivals:
        counts = {n: "/".join(str(matrix.outcomes[n][o]) for o in OUTCOMES) for n in rivals}
        footer["/".join(_SIGNS.values())] = counts
    if matrix.mean_ranks:
        footer["mean rank"] = {name: f"{rank:.2f}" for name, rank in matrix.mean_ranks.items()}

    titles = [_measure(problem) for problem in problems]
    is_mixed = len(set(titles)) > 1
    table = Table(
        _title(analysis, "result" if is_mixed else titles[0], suite),
        notes=[_key(analysis, columns), *_notes(analysis, matrix, rows, columns)],
        labels=1 + is_mixed,
        footer=len(footer),
        is_matrix=True,
    )
    table.add("problem", [*rows.values(), *footer])
    if is_mixed:
        table.add("measure", [problem.measure.title for problem in problems] + [""] * len(footer))
    digits = [digits_among(cell.mean for cell in row.values()) for row in matrix.cells.values()]
    for name in algorithms:
        cells = [matrix.cells[label].get(name) for label in labels]
        shown = [_cell(*row, name) for row in zip(problems, digits, cells, strict=True)]
        best = [row for row, cell in enumerate(cells) if cell and cell.is_best]
        if len(places := matrix.mean_ranks) > 1 and places.get(name) == min(places.values()):
            best.append(len(problems) + len(footer) - 1)
        table.add(columns[name], shown + [row.get(name, "") for row in footer.values()], best)
    return table


def _cell(problem: ProblemResults, digits: int, cell: Cell | None, algorithm: str) -> str:
    if cell is None:
        cannot_run = any(p.algorithm == algorithm and p.mismatch for p in problem.absent)
        return "n/a" if cannot_run else NOTHING
    words = [_number(cell.mean, problem.measure, digits)]
    if math.isfinite(cell.std):
        words += ["±", _number(cell.std, problem.measure, 2)]
    if cell.left_out:
        words.append(f"({cell.left_out})")
    return " ".join([*words, _SIGNS[cell.outcome]] if cell.outcome else words)


def _number(value: float, measure: Measure, digits: int) -> str:
    """Format a loss with an exponent, so that a column lines up whatever its problems' scales."""
    has_unit = measure.percent or measure.name in COSTS or not math.isfinite(value)
    return figure(value, measure, digits) if has_unit else f"{value:.{digits - 1}e}"


def _measure(problem: ProblemResults) -> str:
    title = problem.measure.title
    return "distance from the optimum" if title == "distance" else title


def _title(analysis: Analysis, measure: str, suite: str) -> str:
    """Say what the cells hold, and of what runs."""
    runs = _span(len(sample) for sample in analysis.samples)
    budget = _span(problem.facts.budget for problem in analysis.problems)
    size = _span(problem.facts.dimension for problem in analysis.problems)
    terms = f"{_plural(size, 'variable')}, budget {budget}, {_plural(runs, 'run')}"
    return f"Mean ± SD of the {measure}{suite and f' on {suite}'} ({terms})"


def _span(counts: Iterable[int]) -> str:
    found = sorted(set(counts)) or [0]
    return " to ".join(f"{end:,}" for end in sorted({found[0], found[-1]}))


def _plural(span: str, noun: str) -> str:
    return f"{span} {noun}{'' if span == '1' else 's'}"


def _key(analysis: Analysis, columns: dict[str, str]) -> str:
    """Explain the marks."""
    sentences = ["The best mean of each problem is marked, with any that tie with it."]
    if control := analysis.outline.control:
        sentences.append(
            f"+, = and −: better than {columns[control]}, not told apart from it, and worse, by "
            "Wilcoxon's signed-rank test with Holm's correction on each problem, at the 5% level."
        )
        tested = [problem.rankings[0] for problem in analysis.compared]
        if needed := max((ranking.needed for ranking in tested if ranking.too_few), default=0):
            sentences.append(f"With fewer than {needed} runs, every sign is =.")
    if analysis.broadest:
        units = "the medians on each problem" if analysis.overall else "the runs"
        sentences.append(f"Ranks are of {units}.")
    return " ".join(sentences)


def _notes(
    analysis: Analysis, matrix: Matrix, rows: dict[str, str], columns: dict[str, str]
) -> list[str]:
    """Gather what each problem's own table and verdict would have said."""

    def where(labels: list[str]) -> str:
        is_few = len(labels) <= _MOST_NAMED
        return listed([rows[n] for n in labels]) if is_few else counted(len(labels), "problem")

    problems, samples, notes = analysis.problems, analysis.samples, []
    if any(cell.left_out for row in matrix.cells.values() for cell in row.values()):
        notes.append(
            "In brackets: runs left out of the mean, which failed or missed the goal. "
            "The tests and ranks count them as the worst."
        )
    mismatches = ((columns[p.algorithm], p.mismatch) for q in problems for p in q.absent)
    notes += [f"n/a for {who}: {why}" for who, why in grouped(dict.fromkeys(mismatches))]
    for name, column in columns.items():
        if failing := [s for s in samples if s.algorithm == name and s.errors]:
            runs = counted(sum(sample.errors.total() for sample in failing), "run")
            places, example = (
                where([s.pair.problem for s in failing]),
                next(iter(failing[0].errors)),
            )
            notes.append(f"{column} failed {runs} on {places}, for example: {example}")
    if beaten := [problem.label for problem in problems if problem.beaten_by]:
        notes.append(f"The stated optimum was beaten on {where(beaten)}.")
    handlings = grouped(dict.fromkeys((columns[s.algorithm], s.handling) for s in samples))
    notes += [f"{who} ran with Thalweg's constraint handling: {how}." for who, how in handlings]
    return notes + libraries({columns[name]: own for name, own in analysis.origins.items()})
