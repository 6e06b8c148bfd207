"""What each of a study's figures shows."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from thalweg.figures.charts import Boxes, Chart, Line, Lines, Ranks
from thalweg.study.analysis import curves, statistics
from thalweg.study.analysis.effects import effects
from thalweg.study.analysis.pooling import COCO_TARGETS, pools
from thalweg.study.analysis.results import Analysis, ProblemResults
from thalweg.study.report import names
from thalweg.study.report.wording import counted, listed, slug

_PERCENT_LIMITS = (-3, 103)  # Lines at 0 and 100% stay clear of the frame.


def study_charts(analysis: Analysis) -> Iterator[Chart]:
    """Yield the figures of the study as a whole: ranks, pooled run lengths and swept options."""
    for charts in (_ranks, _pooled, _sweeps):
        yield from (_renamed(chart, analysis) for chart in charts(analysis))


def problem_charts(analysis: Analysis, problem: ProblemResults) -> Iterator[Chart]:
    """Yield the figures of one problem; there are none if no run succeeded."""
    return (_renamed(chart, analysis) for chart in _problem_charts(problem))


def series_names(analysis: Analysis) -> list[str]:
    """Return what the figures call each algorithm, in the order that fixes their looks."""
    return list(names.algorithms(analysis.outline.algorithms).values())


def _renamed(chart: Lines | Boxes | Ranks, analysis: Analysis) -> Chart:
    short = names.algorithms(analysis.outline.algorithms)
    series: Any = {short.get(name, name): own for name, own in chart.series.items()}
    return attrs.evolve(chart, series=series)


def _ranks(analysis: Analysis) -> Iterator[Ranks]:
    if ranking := analysis.broadest:
        units = "problems" if analysis.overall else "runs"
        bar = "A bar joins algorithms that cannot be told apart."
        if ranking.control:
            bar = f"A bar joins {ranking.control} to neighbours that cannot be told apart from it."
        ranks = dict(sorted(ranking.mean_ranks.items(), key=lambda item: item[1]))
        caption, groups = f"Mean rank over the {units}. {bar}", ranking.groups(list(ranks))
        yield Ranks("ranks", "", caption, "mean rank (1 is best)", ranks, groups)


def _pooled(analysis: Analysis) -> Iterator[Lines]:
    for pool in pools(analysis.problems):
        count = counted(len(pool.problems), "problem")
        sentences = [f"Run lengths: the share of targets reached, over all runs on {count}."]
        are_bbob = [problem.is_bbob for problem in pool.problems]
        if any(are_bbob):
            finest = max(COCO_TARGETS[-1], analysis.outline.settings.goal or 0)
            sentences.append(f"BBOB's targets run from 100 to {finest:g}, five to a decade.")
        if not all(are_bbob):
            whose = "Other problems'" if any(are_bbob) else "Each problem's"
            sentences.append(f"{whose} targets lead from the start to the best algorithm's median.")
        if absent := [name for name in analysis.origins if name not in pool.shares]:
            sentences.append(f"{listed(absent)} did not run on all of them.")
        yield Lines(
            f"pooled-{slug(pool.name)}".removesuffix("-"),
            f"{pool.name} ({count})" if pool.name else f"All {count}",
            " ".join(sentences),
            "evaluations / dimension",
            {name: Line(pool.costs, 100 * shares) for name, shares in pool.shares.items()},
            "% of targets",
            _PERCENT_LIMITS,
        )


def _sweeps(analysis: Analysis) -> Iterator[Lines]:
    for owner, key, values, problem, series in effects(analysis):
        places = np.arange(len(values), dtype=float)
        lines = {n: Line(places, own[0], own[1:] if problem else None) for n, own in series.items()}
        title = f"The effect of {key} on {owner}"
        if problem:
            unit, what = problem.measure.title, "the median and the middle half of the runs"
        else:
            unit, what = "mean rank (1 is best)", "the mean rank over the problems"
        kind = f"sweep-{slug(f'{owner} {key}')}"
        yield Lines(kind, title, f"{title}: {what}.", key, lines, unit, x_names=values)


def _problem_charts(problem: ProblemResults) -> Iterator[Lines | Boxes]:
    if not (by_evaluations := _convergence(problem, "evaluations")):
        # A front is scored only at the end of its run.
        yield from _boxes(problem, problem.loss.title) if problem.reference else ()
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
    yield from _boxes(problem, loss)
    yield _run_lengths(problem, by_evaluations)


def _boxes(problem: ProblemResults, loss: str) -> Iterator[Boxes]:
    for measure in dict.fromkeys([problem.loss, problem.measure]):
        is_loss = measure == problem.loss
        kind, title = ("box", loss) if is_loss else (f"box-{slug(measure.name)}", measure.title)
        values = {sample.algorithm: sample.values(measure) for sample in problem.best_first}
        caption = f"Final {title}: median, quartiles and range of the runs that did not fail."
        yield Boxes(kind, problem.label, caption, title, values)


def _convergence(problem: ProblemResults, cost: str) -> dict[str, curves.Curves]:
    """Return the curves of each algorithm that has a run which did not fail."""
    found = ((s.algorithm, curves.convergence(s, problem.loss, cost)) for s in problem.samples)
    return {name: runs for name, runs in found if runs}


def _run_lengths(problem: ProblemResults, progress: Mapping[str, curves.Curves]) -> Lines:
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
