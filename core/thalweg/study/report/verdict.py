"""The outcome of a study in plain words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from thalweg.study.analysis import hypervolume
from thalweg.study.analysis.ranking import OverallRanking, ProblemRanking, Ranking
from thalweg.study.analysis.results import Analysis, ProblemResults
from thalweg.study.measures import COSTS
from thalweg.study.report.wording import counted, digits_for, figure, grouped, listed


class Finding(NamedTuple):
    """What can be said about one subject: a problem, or all of them."""

    subject: str
    sentences: list[str]


def method(analysis: Analysis) -> str:
    """Say what the verdict rests on."""
    against = f" against {analysis.outline.control}," if analysis.outline.control else ""
    return f"medians; paired Wilcoxon tests{against} with Holm's correction, at the 5% level"


def headline(analysis: Analysis) -> list[Finding]:
    """Return the verdict, or only its overall line where there are many problems."""
    if analysis.is_large and analysis.overall:
        return [Finding("Overall", _overall(analysis.overall, analysis.compared))]
    return verdict(analysis)


def verdict(analysis: Analysis) -> list[Finding]:
    """Say who wins, who cannot be told apart, and where there is too little evidence to tell."""
    findings = [Finding(problem.label, _on_problem(problem)) for problem in analysis.problems]
    if analysis.overall:
        findings.append(Finding("Overall", _overall(analysis.overall, analysis.compared)))
    return findings


def _on_problem(problem: ProblemResults) -> list[str]:
    """Give a sentence for each ranking, then whatever qualifies them."""
    if not (samples := problem.samples):
        return ["No algorithm has run."]
    if all(sample.failed.all() for sample in samples):
        return ["Every run failed."]
    if len(samples) == 1:
        sentences = [f"Only {samples[0].algorithm} ran, so there is nothing to compare."]
    else:
        sentences = [_on_measure(problem, ranking) for ranking in problem.rankings]
        sentences += _too_few(problem.rankings[0], "run")
    failing = [sample for sample in samples if sample.failed.any()]
    shares = [(s.algorithm, f"{s.failed.sum()} of {counted(len(s), 'run')}") for s in failing]
    sentences += [f"{names} failed {share}." for names, share in grouped(shares)]
    if beaten_by := problem.beaten_by:
        sentences.append(
            f"The stated optimum, {problem.facts.optimum:.10g}, was beaten by "
            f"{listed(list(beaten_by))}, by up to {max(beaten_by.values()):.3g}."
        )
    if problem.reference is not None:
        sentences.append(hypervolume.NOTE.format(problem.reference))
    handled = grouped((sample.algorithm, sample.handling) for sample in samples)
    return sentences + [f"{who} ran with Thalweg's constraint handling: {h}." for who, h in handled]


def _on_measure(problem: ProblemResults, ranking: ProblemRanking) -> str:
    """Say who is first by one measure, with the figure and what the tests make of it."""
    measure, sample, tied = ranking.measure, ranking.samples[ranking.first], ranking.tied_first
    title = "distance from the optimum" if measure.title == "distance" else measure.title
    to_goal = measure.name in COSTS and problem.goal is not None
    if not math.isfinite(score := ranking.typical[ranking.first]):
        done = "reaches the goal" if to_goal else f"has a {title}"
        return f"No algorithm {done} in most of its runs."
    if len(tied) > 1 and measure == problem.loss and sample.reached.mean() > 0.5:
        tested = _against_control(ranking) if ranking.control else _not_apart(ranking)
        return f"{listed(tied)} reach the goal in most runs{tested}."
    if measure.name in COSTS:
        extreme = "least" if measure.name == "time" else "fewest"
    else:
        extreme = "best" if measure.data == "test" else "highest" if measure.maximize else "lowest"
    title += " to the goal" if to_goal else ""
    shown = figure(
        score if to_goal else sample.median(measure), measure, digits_for(problem, measure)
    )
    if measure.precision and len({ranking.samples[name].median(measure) for name in tied}) > 1:
        shown += f", to a precision of {measure.precision:.1g}"
    can_be_won = measure == problem.measure and problem.can_be_won
    return _claim(ranking, f"the {extreme} {title} ({shown})", can_be_won)


def _overall(ranking: OverallRanking, problems: Sequence[ProblemResults]) -> list[str]:
    """Say who is first across problems.

    A mean rank over fewer problems is no fair match for one over all, so where the first placed
    missed some, the best of those that missed none is named too.
    """
    ranks, first = ranking.mean_ranks, ranking.first
    title, *others = {problem.measure.title for problem in problems}
    merit = f"the best mean rank{'' if others else f' by {title}'} ({ranks[first]:.2f})"
    sentences = [_claim(ranking, merit, all(problem.can_be_won for problem in problems))]
    if first not in ranking.everywhere:
        sentences.append(f"{first} ran on only {ranking.counts[first]} of the problems.")
        if ranking.everywhere:
            least = min(ranks[name] for name in ranking.everywhere)
            names = listed([name for name in ranking.everywhere if ranks[name] == least])
            sentences.append(f"Of those that ran on all, {names} ranked best ({least:.2f}).")
    if not ranking.too_few and ranking.friedman is not None:
        sentences.append(f"Friedman's test gives p = {ranking.friedman:.2g}.")
    if ranking.families < ranking.problems:
        sentences.append(
            "Variants of a problem are no independent evidence, so the tests count these "
            f"{ranking.problems:,} as {ranking.families:,}."
        )
    return sentences + _too_few(ranking, "problem")


def _claim(ranking: Ranking, merit: str, can_be_won: bool) -> str:
    """Say who has `merit`, which is the best typical score, and what the tests make of that."""
    first, tied, wins = ranking.first, ranking.tied_first, can_be_won and ranking.winner
    if ranking.control and not (wins and first == ranking.winner):
        best = [name for name in ranking.order if ranking.typical[name] == ranking.typical[first]]
        verb = "has" if len(best) == 1 else "share"
        return f"{listed(best)} {verb} {merit}{_against_control(ranking)}."
    if first != ranking.leaders[0]:
        # A median can favour an algorithm that is worse in nearly every pair.
        better = listed([name for name in ranking.order if (name, first) in ranking.significant])
        winner = f" {ranking.winner} wins." if wins else ""
        return f"{first} has {merit}, but loses to {better} in the paired tests.{winner}"
    if wins:
        return f"{first} wins, with {merit}."
    if ranking.winner:
        return f"{first} has {merit}, clearly ahead of the rest."
    return f"{listed(tied)} {'has' if len(tied) == 1 else 'share'} {merit}{_not_apart(ranking)}."


def _against_control(ranking: Ranking) -> str:
    """Return a further sentence, without its full stop, on how the control fares."""
    if ranking.control not in ranking.order:
        return f". {ranking.control} did not run, so nothing was tested"
    verbs = {"loss": "is ahead of", "tie": "cannot be told apart from", "win": "is behind"}
    rivals = {o: [name for name in ranking.order if ranking.outcome(name) == o] for o in verbs}
    clauses = [f"{verbs[outcome]} {listed(names)}" for outcome, names in rivals.items() if names]
    return "" if ranking.too_few else f". In the tests, {ranking.control} {'; it '.join(clauses)}"


def _not_apart(ranking: Ranking) -> str:
    """Return the clause that names whom the first placed cannot be told apart from."""
    if ranking.too_few:
        return ""
    if not (others := [name for name in ranking.leaders if name not in ranking.tied_first]):
        return ", and cannot be told apart"
    if len(others) > 2 and len(ranking.leaders) == len(ranking.order):
        return ", but cannot be told apart from any of the others"
    return f", but cannot be told apart from {listed(others)}"


def _too_few(ranking: Ranking, unit: str) -> list[str]:
    """Return a sentence if not even a clean sweep could show a difference, else none."""
    need = f"{len(ranking.order)} algorithms need {ranking.needed} or more"
    return [f"Too few {unit}s to tell: {need}."] if ranking.too_few else []
