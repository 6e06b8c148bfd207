"""What an option does, where a study has specs that differ in nothing else."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Matrix
from thalweg.plugins.specs import bare_values, split_chain
from thalweg.study.analysis import statistics
from thalweg.study.analysis.results import Analysis, ProblemResults

_ANY = "*"  # Stands for the swept value in the name of a series.


class Effect(NamedTuple):
    """How results change with one option.

    Attributes:
        owner: The algorithm or problem whose option it is.
        values: Its values, in numerical order if they are numbers.
        problem: The problem whose measure is given, or None where the figures are mean ranks.
        series: A column for each value: the median and quartiles, or thrice the mean rank.
    """

    owner: str
    key: str
    values: list[str]
    problem: ProblemResults | None
    series: dict[str, Matrix]


# For each series and each value of the option, the problems and algorithms that stand behind it.
_Points = Mapping[str, Mapping[str, Sequence[tuple[ProblemResults, str]]]]


def effects(analysis: Analysis) -> Iterator[Effect]:
    """Yield the effect of each option that was swept, of algorithms and then of problems."""
    problems = [problem for problem in analysis.problems if problem.samples]
    given = {n: own.get("algorithm_as_given") for n, own in analysis.origins.items()}
    stages = {name: split_chain(spec) for name, spec in given.items() if spec}
    for (owner, key), sweeps in _sweeps(stages).items():
        if key != "method":  # Another method is another algorithm.
            points = {
                rest: {value: [(p, name) for p in problems] for value, name in own.items()}
                for rest, own in sweeps.items()
            }
            yield from _effect(owner, key, points)

    by_label = {problem.label: problem for problem in problems}
    for (owner, key), sweeps in _sweeps({p.label: [p.spec] for p in problems if p.spec}).items():
        members = defaultdict(list)
        for own in sweeps.values():
            if len({by_label[label].family for label in own.values()}) == 1:
                for value, label in own.items():
                    members[value].append(by_label[label])
        points = {
            name: {value: [(p, name) for p in own] for value, own in members.items()}
            for name in analysis.origins
        }
        yield from _effect(owner, key, points)


def _sweeps(specs: Mapping[str, Sequence[str]]) -> dict[tuple[str, str], dict[str, dict[str, str]]]:
    """Return, for each (name, key) and each setting of all else, the label for each value."""
    labels: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for label, stages in specs.items():
        spec = "+".join(stages)
        for key, place in bare_values(stages):
            rest = spec[: place.start] + _ANY + spec[place.stop :]
            labels[spec.partition(":")[0], key, rest].setdefault(spec[place].strip(), label)
    sweeps: dict[tuple[str, str], dict[str, dict[str, str]]] = defaultdict(dict)
    for (owner, key, rest), own in labels.items():
        if len(own) > 1:
            sweeps[owner, key][rest] = own
    return sweeps


def _effect(owner: str, key: str, points: _Points) -> Iterator[Effect]:
    """Yield the effect, if there is anything to show.

    Problems have different units, so where a point has several it is a mean rank.
    """
    values = _in_order(value for own in points.values() for value in own)
    cells = [cell for own in points.values() for cell in own.values() if cell]
    if not cells:
        return
    measures = {problem.measure.title for cell in cells for problem, _ in cell}
    is_rank = len(measures) > 1 or any(len(cell) > 1 for cell in cells)
    series = {
        name: np.array([_summarise(own.get(value, ()), is_rank) for value in values]).T
        for name, own in points.items()
    }
    if drawn := {name: own for name, own in series.items() if np.isfinite(own[0]).any()}:
        yield Effect(owner, key, values, None if is_rank else cells[0][0][0], drawn)


def _summarise(cell: Sequence[tuple[ProblemResults, str]], is_rank: bool) -> list[float]:
    rankings = [(p.rankings[0], name) for p, name in cell if name in p.rankings[0].samples]
    if is_rank:
        places = [
            statistics.ranks(np.array([*ranking.typical.values()]))[[*ranking.typical].index(name)]
            for ranking, name in rankings
            if len(ranking.order) > 1
        ]
        return [float(np.mean(places)) if places else np.nan] * 3
    for ranking, name in rankings:
        values = ranking.samples[name].values(ranking.measure)
        return list(statistics.quantiles(values, [0.5, 0.25, 0.75]))
    return [np.nan] * 3


def _in_order(values: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(values))
    try:
        return sorted(distinct, key=float)
    except ValueError:
        return distinct
