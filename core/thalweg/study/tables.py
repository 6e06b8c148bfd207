"""A study's tables as text, for the terminal, the report, Markdown and LaTeX alike."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import attrs

from thalweg.study import statistics
from thalweg.study.analysis import Analysis, Contest
from thalweg.study.ranking import OverallRanking, ProblemRanking, Ranking
from thalweg.study.samples import COSTS, Sample
from thalweg.study.wording import NOTHING, counted, digits_for, figure, listed

INTERVAL = "95% interval"
_TEST_SCORES = ("test_error", "test_r2")
_COST_HEADINGS = {"evaluations": "evals", "iterations": "iters"}


@attrs.frozen
class Table:
    """Rows of text whose first `labels` columns are names. `best` holds (row, column) to stress."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    notes: list[str] = attrs.field(factory=list)
    best: set[tuple[int, int]] = attrs.field(factory=set)
    labels: int = 1


class _Column(NamedTuple):
    heading: str
    cell: Callable[[Sample], str]
    contested: str | None = None


def all_tables(analysis: Analysis, *, detailed: bool = False) -> Iterator[Table]:
    """Yield each problem's table, then the ranks across problems."""
    yield from (results_table(contest, detailed=detailed) for contest in analysis.contests)
    if analysis.overall:
        yield ranks_table(analysis.overall)


def results_table(contest: Contest, *, detailed: bool = False) -> Table:
    """Tabulate one problem, best first. The plain form fits a terminal of 80 columns."""
    columns, samples = _columns(contest, detailed), contest.best_first
    rows = [[s.pair.algorithm, *(column.cell(s) for column in columns)] for s in samples]
    best = set()
    for place, column in enumerate(columns, start=1):
        if (measure := column.contested) and len(samples) > 1:
            medians = list(ProblemRanking(samples, measure).medians.values())
            if (least := min(medians)) < max(medians):
                best |= {(row, place) for row, median in enumerate(medians) if median == least}
    for pair in contest.absent:
        rows.append([pair.algorithm, "n/a" if pair.mismatch else NOTHING])
        rows[-1] += [""] * (len(columns) - 1)
    headings = ["algorithm", *(column.heading for column in columns)]
    return Table(_heading(contest), headings, rows, _notes(contest), best)


def ranks_table(ranking: OverallRanking) -> Table:
    """Tabulate the mean ranks across problems."""
    rows = [
        [name, f"{ranking.mean_ranks[name]:.2f}", str(ranking.counts[name])]
        for name in ranking.order
    ]
    title = f"Across {counted(ranking.problems, 'problem')}"
    return Table(title, ["algorithm", "mean rank", "problems"], rows)


def duels_table(ranking: Ranking, title: str) -> Table:
    """Tabulate the pairwise tests, with the adjusted p-values that show a difference stressed."""
    rows, best = [], set()
    for row, (first, second, pairs, effect, p, p_holm) in enumerate(ranking.duels):
        rows.append([first, second, str(pairs), f"{effect:+.2f}", f"{p:.2g}", f"{p_holm:.2g}"])
        if {(first, second), (second, first)} & ranking.defeats:
            best.add((row, 5))
    columns = ["algorithm", "against", "pairs", "effect", "p", "p (Holm)"]
    return Table(title, columns, rows, best=best, labels=2)


def _columns(contest: Contest, detailed: bool) -> list[_Column]:
    """List the columns: first the measure that orders the rows, with its spread."""

    def median(measure: str) -> _Column:
        digits = digits_for(contest, measure)
        return _Column(
            _COST_HEADINGS.get(measure) or contest.title(measure),
            lambda sample: figure(sample.median(measure), measure, digits),
            measure if measure == contest.measure or measure not in COSTS else None,
        )

    def interval(measure: str) -> _Column:
        def cell(sample: Sample) -> str:
            ends = statistics.median_interval(sample.values(measure))
            shown = [figure(end, measure, digits_for(contest, measure)) for end in ends]
            return " to ".join(shown) if (~sample.failed).sum() > 1 else ""

        return _Column(INTERVAL, cell)

    def spread(sample: Sample) -> str:
        first, third = statistics.quantiles(sample.values(contest.measure), [0.25, 0.75]).tolist()
        return figure(third - first, contest.measure, 2) if len(sample) > 1 else NOTHING

    def unranked(*measures: str) -> Iterator[_Column]:
        for measure in measures:
            if measure != contest.measure:
                yield median(measure)
                if detailed and measure in (contest.test_loss, contest.training_loss):
                    yield interval(measure)

    metrics = [name for name in (contest.test_loss, *_TEST_SCORES) if name in contest.metrics]
    columns = [median(contest.measure)]
    columns.append(interval(contest.measure) if detailed else _Column("IQR", spread))
    costs = ["evaluations", "iterations"] if detailed else ["evaluations"]
    columns += unranked(*metrics, contest.training_loss, *costs)
    if contest.goal is not None:
        columns.append(_Column("goal", lambda s: f"{s.reached.sum()}/{len(s)}"))
        if detailed:
            columns.append(_Column("ERT", lambda s: figure(s.expected_running_time(), "ERT")))
    if any(sample.failed.any() for sample in contest.samples):
        columns.append(_Column("failed", lambda s: f"{s.failed.sum()}/{len(s)}"))
    if any(sample.handling for sample in contest.samples):
        columns.append(_Column("handling", lambda s: s.handling or "own"))
    return [*columns, *unranked("time")]


def _heading(contest: Contest) -> str:
    facts, runs = contest.facts, sorted({len(sample) for sample in contest.samples}) or [0]
    span = f"{runs[0]} to " if len(runs) > 1 else ""
    details = [counted(facts.dimension, "variable"), f"budget {facts.budget:,}"]
    return f"{facts.label} ({', '.join(details)}, {span}{counted(runs[-1], 'run')})"


def _notes(contest: Contest) -> list[str]:
    unfit: dict[str, list[str]] = {}
    for pair in contest.absent:
        if pair.mismatch:
            unfit.setdefault(pair.mismatch, []).append(pair.algorithm)
    notes = [f"n/a for {listed(names)}: {reason}" for reason, names in unfit.items()]
    if contest.title(contest.measure) == "objective":
        notes.append("The objective is the lowest reached, in the units that the search saw.")
    if contest.beaten_by:
        notes.append("A negative distance beats the stated optimum.")
    for sample in contest.samples:
        for message, _ in sample.errors.most_common(1):
            example = ", for example" if len(sample.errors) > 1 else ""
            failed = counted(int(sample.failed.sum()), "run")
            notes.append(f"{sample.pair.algorithm} failed {failed}{example}: {message}")
    return notes
