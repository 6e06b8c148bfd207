"""Choosing the witnesses of a run: the few stored evaluations that a recheck makes again."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.feasibility import Feasibility
from thalweg.problems.evaluations import Evaluations, Layout

_WITNESSES = 8  # The best, the farthest from it, four around it and two from all over.
_SAMPLE = 16  # Evaluations kept from a run's start, and at least as many from all along it.
# The share of an output's upper quartile that counts in its usual size. With the rounding that
# `Repeats` allows, it is some 50 units in the last place of the larger values.
_UPPER_SHARE = 1e-3
_EQUALITY_SHARE = 1e-6  # Of its range, within which an equality is met, in choosing the best.

Stored: TypeAlias = tuple[Vector, Evaluations]


class Witnesses(NamedTuple):
    """Stored evaluations to make again: the best, the farthest from it, then some others.

    `scale` is each output's usual size. An output near zero is often a difference of terms of that
    size, and has their rounding error. `has_failures` says that some stored evaluation failed.
    """

    points: Matrix
    rows: Matrix
    layout: Layout
    scale: Vector
    has_failures: bool


def choose_witnesses(evaluations: Iterable[Stored], maximize: bool) -> Witnesses | None:
    """Choose witnesses among a run's evaluations, in flat memory; None if no value is valid."""
    has_failures = False

    def valid() -> Iterator[Stored]:
        nonlocal has_failures
        for point, answer in evaluations:
            if not answer.is_finite.item():
                has_failures = True
            elif not (answer.details and answer.stopped.item()):
                yield point, answer

    stream = valid()
    if not (opening := list(itertools.islice(stream, _SAMPLE))):
        return None
    # Another layout is from after a change that was trusted.
    layout = opening[0][1].layout
    alike = (pair for pair in itertools.chain(opening, stream) if pair[1].layout == layout)
    first = list(itertools.islice(alike, _SAMPLE))
    feasibility = Feasibility(layout)
    feasibility.observe(early := Evaluations.join([answer for _, answer in first]))
    feasibility.allowance = _EQUALITY_SHARE * feasibility.scale * feasibility.is_equality
    sample: list[Stored] = []
    best, least, stride = first[0], (math.inf, math.inf), 1
    for count, (point, answer) in enumerate(itertools.chain(first, alike)):
        violation = feasibility.violations(answer).item() if answer.constraints.size else 0.0
        if (standing := (violation, answer.values.item() * (-1 if maximize else 1))) < least:
            best, least = (point, answer), standing
        if count % stride == 0:
            sample.append((point, answer))
            if len(sample) == 2 * _SAMPLE:
                sample, stride = sample[::2], 2 * stride
    points, answers = zip(best, *_others(best, first, sample), strict=True)
    rows = Evaluations.join(answers).outputs
    return Witnesses(np.array(points), rows, layout, _usual_size(early.outputs), has_failures)


def _usual_size(rows: Matrix) -> Vector:
    """Return the lower quartile of each column's distinct sizes, which no penalty can inflate.

    A local search is near zero within a few steps, so a trace of the upper quartile counts too.
    """
    sizes = np.sort(np.abs(rows), axis=0)
    ranks = (np.diff(sizes, axis=0, prepend=-1) > 0).cumsum(axis=0) - 1
    places = np.array([(ranks >= ranks[-1] * n // 4).argmax(axis=0) for n in (1, 3)])
    lower, upper = np.take_along_axis(sizes, places, axis=0)
    usual: Vector = np.maximum(lower, _UPPER_SHARE * upper)
    return usual


def _others(best: Stored, first: list[Stored], sample: list[Stored]) -> list[Stored]:
    """Choose by place and never by value, so that each is a fair draw of any noise.

    The farthest is the likeliest to show a change that spares the best. Of the rest, some lie
    around the best and some all over.
    """
    distinct = {point.tobytes(): (point, row) for point, row in itertools.chain(first, sample)}
    distinct.pop(best[0].tobytes(), None)
    if not (others := list(distinct.values())):
        return []
    offsets = np.abs([point - best[0] for point, _ in others])
    reach = offsets.max(axis=0)
    order = (offsets / np.where(reach > 0, reach, 1)).sum(axis=1).argsort(kind="stable").tolist()
    near = _WITNESSES // 2
    around, rest = order[:-1][:near], order[:-1][near:]
    spaced = rest[:: -max(len(rest) // (_WITNESSES - near - 2), 1)]
    return [others[index] for index in [order[-1], *around, *spaced][: _WITNESSES - 1]]
