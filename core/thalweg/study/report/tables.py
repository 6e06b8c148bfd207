"""What a study's tables hold, for the terminal, the page, Markdown and LaTeX alike."""

from collections.abc import Iterator

from thalweg.figures.tables import INTERVAL, Table
from thalweg.problems.measure import Measure
from thalweg.study.analysis import statistics
from thalweg.study.analysis.ranking import OverallRanking, ProblemRanking, Ranking
from thalweg.study.analysis.results import Analysis, ProblemResults
from thalweg.study.measures import COSTS
from thalweg.study.report.matrix import matrix_table
from thalweg.study.report.wording import NOTHING, counted, digits_for, figure, grouped, libraries

_SHORT_HEADINGS = {"evaluations": "evals", "iterations": "iters"}
_EVALUATIONS, _ITERATIONS, _TIME = map(Measure, COSTS)


def brief_tables(analysis: Analysis) -> list[Table]:
    """Return what a screen shows: the paper's table for many problems, else a table for each."""
    if analysis.is_large:
        return [matrix_table(analysis)]
    return [*all_tables(analysis), *([matrix_table(analysis)] if analysis.outline.control else [])]


def all_tables(analysis: Analysis, *, detailed: bool = False) -> Iterator[Table]:
    """Yield each problem's table, then the ranks across problems."""
    yield from (results_table(problem, detailed=detailed) for problem in analysis.problems)
    if analysis.overall:
        yield ranks_table(analysis.overall)


def results_table(problem: ProblemResults, *, detailed: bool = False) -> Table:
    """Tabulate one problem's medians, best first. Unless `detailed`, it fits in 80 columns."""
    samples, main = problem.best_first, problem.measure
    table = Table(_title(problem), notes=_notes(problem), legend="Medians")
    table.add("algorithm", [sample.algorithm for sample in samples])

    def add_medians(measure: Measure) -> None:
        """Add a column with the best in bold, and for the main measures their intervals."""
        digits = digits_for(problem, measure)
        cells = [figure(sample.median(measure), measure, digits) for sample in samples]
        # Being cheap is no merit in itself, so a cost is stressed only where it ranks.
        is_merit = len(samples) > 1 and (measure == main or measure.name not in COSTS)
        scores = list(ProblemRanking(samples, measure).typical.values()) if is_merit else []
        best = [row for row, score in enumerate(scores) if score == min(scores) < max(scores)]
        table.add(_SHORT_HEADINGS.get(measure.name, measure.title), cells, best)
        if detailed and measure in (main, problem.test_loss, problem.training_loss):
            ends = [statistics.median_interval(sample.values(measure)) for sample in samples]
            cells = [" to ".join(figure(end, measure, digits) for end in pair) for pair in ends]
            has_spread = [(~sample.failed).sum() > 1 for sample in samples]
            table.add(INTERVAL, [c if s else "" for c, s in zip(cells, has_spread, strict=True)])

    add_medians(main)
    if not detailed:
        ranges = [statistics.interquartile_range(sample.values(main)) for sample in samples]
        table.add("IQR", [figure(spread, main, 2) for spread in ranges])
    scores = [measure for measure in problem.metrics if measure.role == "score"]
    costs = [_EVALUATIONS, _ITERATIONS] if detailed else [_EVALUATIONS]
    for measure in (problem.test_loss, *scores, problem.training_loss, *costs):
        if measure and measure != main:
            add_medians(measure)
    if problem.goal is not None:
        table.add("goal", [f"{s.reached.sum()}/{len(s)}" for s in samples])
        if detailed:
            table.add("ERT", [figure(s.expected_running_time(), _EVALUATIONS) for s in samples])
    if any(sample.failed.any() for sample in samples):
        table.add("failed", [f"{s.failed.sum()}/{len(s)}" for s in samples])
    if any(sample.handling for sample in samples):
        table.add("handling", [sample.handling or "own" for sample in samples])
    if main != _TIME:
        add_medians(_TIME)
    for pair in problem.absent:
        blanks = [""] * (len(table.columns) - 2)
        table.rows.append([pair.algorithm, "n/a" if pair.mismatch else NOTHING, *blanks])
    return table


def ranks_table(ranking: OverallRanking) -> Table:
    """Tabulate the mean ranks across problems."""
    rows = [[n, f"{ranking.mean_ranks[n]:.2f}", str(ranking.counts[n])] for n in ranking.order]
    title = f"Across {counted(ranking.problems, 'problem')}"
    return Table(title, ["algorithm", "mean rank", "problems"], rows)


def tests_table(ranking: Ranking, title: str) -> Table:
    """Tabulate the pairwise tests, with the adjusted p-values that show a difference stressed."""
    columns = ["algorithm", "against", "pairs", "effect", "p", "p (Holm)"]
    table = Table(f"Pairwise tests {title}", columns, labels=2)
    for row, (first, second, pairs, effect, p, holm) in enumerate(ranking.tests):
        table.rows.append([first, second, str(pairs), f"{effect:+.2f}", f"{p:.2g}", f"{holm:.2g}"])
        if ranking.tells_apart(first, second):
            table.bold.add((row, len(columns) - 1))
    return table


def _title(problem: ProblemResults) -> str:
    """Name a problem with its size and its runs, which differ if the study was cut short."""
    facts, runs = problem.facts, sorted({len(sample) for sample in problem.samples}) or [0]
    span = f"{runs[0]} to " if len(runs) > 1 else ""
    details = f"{counted(facts.dimension, 'variable')}, budget {facts.budget:,}"
    return f"{facts.label} ({details}, {span}{counted(runs[-1], 'run')})"


def _notes(problem: ProblemResults) -> list[str]:
    """Explain what the cells cannot: why a pair did not run, an odd figure, a failure."""
    mismatches = grouped((pair.algorithm, pair.mismatch) for pair in problem.absent)
    notes = [f"n/a for {names}: {reason}" for names, reason in mismatches]
    if problem.measure == problem.loss != problem.training_loss:
        notes.append("The objective is the lowest reached, in the units that the search saw.")
    notes += libraries({sample.algorithm: sample.pair.provenance for sample in problem.samples})
    if problem.beaten_by:
        notes.append("A negative distance beats the stated optimum.")
    for sample in problem.samples:
        for message, _ in sample.errors.most_common(1):
            example = ", for example" if len(sample.errors) > 1 else ""
            failed = counted(sample.errors.total(), "run")
            notes.append(f"{sample.algorithm} failed {failed}{example}: {message}")
    return notes
