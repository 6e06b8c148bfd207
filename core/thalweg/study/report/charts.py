"""What each of a study's figures shows."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from thalweg.figures.charts import Boxes, Chart, Line, Lines, Ranks
from thalweg.study.analysis import curves, statistics
from thalweg.study.analysis.results import Analysis, ProblemResults

_LONGEST_SLUG = 60  # With its folders, a file's path then stays within Windows' 260 characters.
_PERCENT_LIMITS = (-3, 103)  # Lines at 0 and 100% stay clear of the frame.


def charts(analysis: Analysis, label: str | None = None) -> Iterator[Chart]:
    """Yield the rank diagram, then the figures of the problem with this label, or of each."""
    if analysis.compared:
        ranking = analysis.overall or analysis.compared[0].rankings[0]
        units = "problems" if analysis.overall else "runs"
        caption = f"Mean rank over the {units}. A bar joins algorithms that cannot be told apart."
        ranks = dict(sorted(ranking.mean_ranks.items(), key=lambda item: item[1]))
        groups = ranking.groups(list(ranks))
        yield Ranks("ranks", "", caption, "mean rank (1 is best)", ranks, groups)
    for problem in analysis.problems:
        if label in (None, problem.label):
            yield from _problem_charts(problem)


def slug(name: str) -> str:
    """Return the letters and digits of a name, fit for a file's name."""
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:_LONGEST_SLUG]


def _problem_charts(problem: ProblemResults) -> Iterator[Chart]:
    """Yield the figures of one problem; there are none if no run succeeded."""
    if not (by_evaluations := _convergence(problem, "evaluations")):
        return
    loss = problem.loss.title + ("" if problem.facts.optimum is None else " from the optimum")
    for kind, cost, runs in (
        ("convergence", "evaluations", by_evaluations),
        ("time", "seconds", _convergence(problem, "time")),
    ):
        lines = {}
        for name, (costs, losses) in runs.items():
            quartiles = problem.loss.sign * statistics.quantiles(losses, [0.5, 0.25, 0.75])
            lines[name] = Line(costs, quartiles[0], quartiles[1:])
        caption = f"Convergence against {cost}: the median and the middle half of the runs."
        yield Lines(kind, problem.label, caption, cost, lines, loss)
    for measure in dict.fromkeys([problem.loss, problem.measure]):
        is_loss = measure == problem.loss
        kind, title = ("box", loss) if is_loss else (f"box-{slug(measure.name)}", measure.title)
        values = {sample.algorithm: sample.values(measure) for sample in problem.best_first}
        caption = f"Final {title}: median, quartiles and range of the runs that did not fail."
        yield Boxes(kind, problem.label, caption, title, values)
    yield _run_lengths(problem, by_evaluations)


def _convergence(problem: ProblemResults, cost: str) -> dict[str, curves.Curves]:
    """Return the curves of each algorithm that has a run which did not fail."""
    found = ((s.algorithm, curves.convergence(s, problem.loss, cost)) for s in problem.samples)
    return {name: runs for name, runs in found if runs}


def _run_lengths(problem: ProblemResults, progress: Mapping[str, curves.Curves]) -> Chart:
    """Plot the share of runs at the goal; where none reached one, COCO's share of targets."""
    lines, longest = {}, max(curve.costs[-1] for curve in progress.values())
    successes = [np.sort(s.column("evaluations")[s.reached]) for s in problem.samples]
    if shortest := min((lengths[0] for lengths in successes if len(lengths)), default=0):
        caption, unit = "Run lengths: the share of runs that have reached the goal.", "% of runs"
        for sample, lengths in zip(problem.samples, successes, strict=True):
            shares = np.arange(len(lengths) + 1) / len(sample)
            steps = np.concatenate([[shortest / 2], np.repeat(lengths, 2), [longest]])
            lines[sample.algorithm] = Line(steps, 100 * np.repeat(shares, 2))
    else:
        levels, unit = curves.targets(progress.values()), "% of targets"
        caption = (
            f"Run lengths: the share of {len(levels)} targets reached, averaged over the runs. "
            "The targets lead from the starting loss to the best algorithm's median."
        )
        for name, curve in progress.items():
            shares = 100 * curves.share_reached(curve, levels)
            lines[name] = Line(np.append(curve.costs, longest), np.append(shares, shares[-1]))
    return Lines("run-length", problem.label, caption, "evaluations", lines, unit, _PERCENT_LIMITS)
