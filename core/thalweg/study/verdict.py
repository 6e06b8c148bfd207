"""The outcome of a study in plain words."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from thalweg.study.analysis import Analysis, Contest
from thalweg.study.ranking import OverallRanking, ProblemRanking, Ranking
from thalweg.study.samples import COSTS
from thalweg.study.wording import counted, digits_for, figure, listed

METHOD = "medians; paired Wilcoxon tests with Holm's correction, at the 5% level"


class Finding(NamedTuple):
    """What can be said about one subject: a problem, or all of them."""

    subject: str
    sentences: list[str]

    def __str__(self) -> str:
        return f"{self.subject}: {' '.join(self.sentences)}"


def verdict(analysis: Analysis) -> list[Finding]:
    """Say who wins, who cannot be told apart, and where there is too little evidence to tell."""
    findings = [Finding(contest.facts.label, _judge(contest)) for contest in analysis.contests]
    if analysis.overall:
        findings.append(Finding("Overall", _judge_overall(analysis.overall, analysis.contested)))
    return findings


def _judge(contest: Contest) -> list[str]:
    if not contest.samples:
        return ["No algorithm has run."]
    if all(sample.failed.all() for sample in contest.samples):
        return ["Every run failed."]
    main = contest.rankings[0]
    if len(contest.samples) == 1:
        sentences = [f"Only {main.order[0]} ran, so there is nothing to compare."]
    else:
        sentences = [_lead(contest, ranking) for ranking in contest.rankings]
        if main.too_few:
            sentences.append(_too_few(main, "run"))
    failures: dict[str, list[str]] = {}
    for sample in contest.samples:
        if sample.failed.any():
            share = f"{sample.failed.sum()} of {counted(len(sample), 'run')}"
            failures.setdefault(share, []).append(sample.pair.algorithm)
    sentences += [f"{listed(names)} failed {share}." for share, names in failures.items()]
    if beaten_by := contest.beaten_by:
        sentences.append(
            f"The stated optimum, {contest.facts.optimum:.10g}, was beaten by "
            f"{listed(list(beaten_by))}, by up to {max(beaten_by.values()):.3g}."
        )
    handled: dict[str, list[str]] = {}
    for sample in contest.samples:
        if sample.handling:
            handled.setdefault(sample.handling, []).append(sample.pair.algorithm)
    return sentences + [
        f"{listed(names)} ran with Thalweg's constraint handling: {handling}."
        for handling, names in handled.items()
    ]


def _lead(contest: Contest, ranking: ProblemRanking) -> str:
    best, measure = _front(ranking, ranking.medians), ranking.measure
    title, to_goal = contest.title(measure), measure in COSTS and contest.goal is not None
    if title == "distance":
        title = "distance from the optimum"
    if not math.isfinite(ranking.medians[best]):
        done = "reaches the goal" if to_goal else f"has a {title}"
        return f"No algorithm {done} in most of its runs."
    sample = ranking.samples[best]
    value = sample.sign(measure) * ranking.medians[best] if to_goal else sample.median(measure)
    shown = figure(value, measure, digits_for(contest, measure))
    if measure in COSTS:
        feat = f"the {'least' if measure == 'time' else 'fewest'} {title}"
        feat += " to the goal" if to_goal else ""
    else:
        extreme = "lowest" if sample.sign(measure) > 0 else "highest"
        feat = f"the {'best' if measure.startswith('test_') else extreme} {title}"
    level = _level(ranking, ranking.medians)
    if len(level) > 1 and measure == "loss" and sample.reached.mean() > 0.5:
        return f"{listed(level)} reach the goal in most runs{_rivals(ranking, level)}."
    crowns = measure == contest.measure and contest.crowns
    if measure == "loss" and len({ranking.samples[name].median(measure) for name in level}) > 1:
        shown += f", to a precision of {sample.precision:.1g}" if sample.precision else ""
    return _claim(ranking, ranking.medians, f"{feat} ({shown})", crowns)


def _judge_overall(ranking: OverallRanking, contests: Sequence[Contest]) -> list[str]:
    ranks = ranking.mean_ranks
    best = _front(ranking, ranks)
    title, *others = {contest.title(contest.measure) for contest in contests}
    feat = f"the best mean rank{'' if others else f' by {title}'} ({ranks[best]:.2f})"
    sentences = [_claim(ranking, ranks, feat, all(contest.crowns for contest in contests))]
    if best not in ranking.everywhere:
        sentences.append(f"{best} ran on only {ranking.counts[best]} of the problems.")
        if ranking.everywhere:
            least = min(ranks[name] for name in ranking.everywhere)
            names = listed([name for name in ranking.everywhere if ranks[name] == least])
            sentences.append(f"Of those that ran on all, {names} ranked best ({least:.2f}).")
    if ranking.too_few:
        sentences.append(_too_few(ranking, "problem"))
    elif ranking.friedman is not None:
        sentences.append(f"Friedman's test gives p = {ranking.friedman:.2g}.")
    return sentences


def _front(ranking: Ranking, figures: Mapping[str, float]) -> str:
    """Return who has the lowest figure, preferring the tests' leader in a tie."""
    return min([ranking.leaders[0], *ranking.order], key=figures.__getitem__)


def _level(ranking: Ranking, figures: Mapping[str, float]) -> list[str]:
    """Return the leaders that have the lowest figure."""
    return [name for name in ranking.leaders if figures[name] == min(figures.values())]


def _claim(ranking: Ranking, figures: Mapping[str, float], feat: str, crowns: bool) -> str:
    """Say who has `feat`, which is the lowest of `figures`, and what the tests make of that."""
    best = _front(ranking, figures)
    if best != ranking.leaders[0]:
        # A median can favour an algorithm that is worse in nearly every pair.
        better = listed([name for name in ranking.order if (name, best) in ranking.defeats])
        crown = f" {ranking.winner} wins." if crowns and ranking.winner else ""
        return f"{best} has {feat}, but loses to {better} in the paired tests.{crown}"
    if ranking.winner and crowns:
        return f"{best} wins, with {feat}."
    if ranking.winner:
        return f"{best} has {feat}, clearly ahead of the rest."
    level = _level(ranking, figures)
    verb = "has" if len(level) == 1 else "share"
    return f"{listed(level)} {verb} {feat}{_rivals(ranking, level)}."


def _rivals(ranking: Ranking, named: Sequence[str]) -> str:
    if ranking.too_few:
        return ""
    if not (others := [name for name in ranking.leaders if name not in named]):
        return ", and cannot be told apart"
    if len(others) > 2 and len(ranking.leaders) == len(ranking.order):
        return ", but cannot be told apart from any of the others"
    return f", but cannot be told apart from {listed(others)}"


def _too_few(ranking: Ranking, unit: str) -> str:
    return (
        f"Too few {unit}s to tell: {len(ranking.order)} algorithms need {ranking.needed} or more."
    )
