"""Asking the objective whether stored values still hold, for journals and studies alike.

Two stored evaluations, the witnesses, are made again. If both agree, that is all. Otherwise
repeats tell noise from change, with no assumption about the noise's distribution: a stored value
is one more draw, so it is unlikely to lie far outside the repeats at point after point.
"""

import contextlib
import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import describe_error
from thalweg.evaluation.evaluator import Cut, Evaluator
from thalweg.evaluation.feasibility import Feasibility
from thalweg.evaluation.settings import Settings
from thalweg.problems.evaluations import Evaluations, Layout
from thalweg.problems.problem import Problem

_WITNESSES = 8
_SAMPLE = 16  # Evaluations kept from a run's start, and at least as many from all along it.
# Relative differences that count as rounding: in double precision, in values that are exactly
# single-precision numbers, and in an adapter's sums over its data in single precision.
_ROUNDING, _SINGLE_ROUNDING, _ADAPTER_ROUNDING = 1e-11, 1e-6, 1e-4
_UPPER_SHARE = 1e-3  # With `_ROUNDING`, some 50 units in the last place of the larger values.
_EQUALITY_SHARE = 1e-6  # Of its range, within which an equality is met, in choosing the best.
_FAR = 3  # A stored value is far if the nearest repeat is this many of their spreads away.
_FALSE_ALARM = 1e-5  # The chance of blaming noise's doing on a change, at each look.
# Noise that shows in one call of five stays hidden for this many calls once in 45,000 checks.
_MOST_CALLS = 48
_MOST_CALLS_EACH = 16  # For a run so short that it has few witnesses.
# Failures in a row that show a point to be lost: where none failed before, and where some did.
_TRIES, _FLAKY_TRIES = 4, 20


Stored: TypeAlias = tuple[Vector, Evaluations]


class Evidence(NamedTuple):
    """Stored evaluations to make again: the best, the farthest from it, then some others.

    `scale` is each output's usual size. An output near zero is often a difference of terms of that
    size, and has their rounding error. `has_failures` says that some stored evaluation failed.
    """

    points: Matrix
    rows: Matrix
    layout: Layout
    scale: Vector
    has_failures: bool


class Finding(NamedTuple):
    """What has changed, in words, or None; and the calls that it took to find out."""

    change: str | None
    calls: int


def gather(evaluations: Iterable[tuple[Vector, Evaluations]], maximize: bool) -> Evidence | None:
    """Choose witnesses among a run's evaluations, in flat memory; None if no value is valid."""
    has_failures = False

    def valid() -> Iterator[tuple[Vector, Evaluations]]:
        nonlocal has_failures
        for point, answer in evaluations:
            if not answer.failed.item():
                yield point, answer
            else:
                has_failures = True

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
    return Evidence(np.array(points), rows, layout, _usual_size(early.outputs), has_failures)


def recheck(problem: Problem, settings: Settings, evidence: Evidence) -> Finding:
    """Evaluate witnesses as a run with these settings would, and leave no trace on that run."""
    assert settings.seed is not None
    with global_generators_kept():
        adapter = problem.adapter(settings.seed)
        evaluator = Evaluator(problem, adapter, attrs.evolve(settings, on_error="skip"))

        def evaluate(points: Matrix) -> Matrix:
            try:
                rows = evaluator.evaluate("value", points, False, None).outputs
            except Cut as cut:
                raise cut.error or cut from None
            if evaluator.layout not in (None, evidence.layout):
                raise _OtherOutputs
            return rows

        repeats = _Repeats(evidence, evaluate, _ADAPTER_ROUNDING if adapter else _ROUNDING)
        try:
            with contextlib.closing(evaluator):
                found = repeats.find_change(problem.noisy)
        except _OtherOutputs:
            return Finding("it gives another number of constraints or residuals", repeats.calls)
    if found is None:
        return Finding(None, repeats.calls)
    witness, change = found
    if evaluator.last_failure is not None and not repeats.valid[witness]:
        change += f" ({describe_error(evaluator.last_failure)})"
    return Finding(f"at {problem.space.show(evidence.points[witness])} {change}", repeats.calls)


class _OtherOutputs(Exception):
    """The objective's rows no longer have the stored layout."""


class _Repeats:
    """Fresh evaluations of the witnesses.

    Outputs are judged in parts, since one may be noisy and the next not: the value, each
    constraint, and the residuals as one vector.
    """

    def __init__(
        self, evidence: Evidence, evaluate: Callable[[Matrix], Matrix], rounding: float
    ) -> None:
        self._evidence, self._evaluate, self._rounding = evidence, evaluate, rounding
        count, layout = len(evidence.points), evidence.layout
        constraints = layout.inequalities + layout.equalities
        self._parts = np.arange(1 + constraints + bool(layout.residuals))
        self.calls = 0
        self.valid: list[list[Vector]] = [[] for _ in range(count)]
        self._failures = np.zeros(count, int)
        # By witness and part: whether the stored value is far from the repeats, and they vary.
        self._far = np.zeros((count, len(self._parts)), bool)
        self._varies = np.zeros_like(self._far)

    def find_change(self, is_noisy: bool) -> tuple[int, str] | None:
        """Return a witness that shows a change, with how it does."""
        everyone = range(len(self.valid))
        for _ in range(2):
            if lost := self._draw(everyone[:2]):
                return lost
            if not self._far.any():
                return None
        # Two repeats that differ say little about the spread, so noise gets more before all do.
        for _ in range(2 if self._varies.any() else 0):
            if lost := self._draw(everyone[:2]):
                return lost
        suspects = list(everyone[2:]) * 2
        while self._far.any():
            if lost := self._draw(suspects):
                return lost
            is_spent = self.calls >= min(_MOST_CALLS, _MOST_CALLS_EACH * len(everyone))
            for part in np.flatnonzero(self._far.any(axis=0)).tolist():
                is_steady = not (is_noisy or self._varies[:, part].any())
                if self._chance(part) < _FALSE_ALARM or (is_spent and is_steady):
                    return self._describe(part)
            suspects = np.flatnonzero(self._far.any(axis=1)).tolist()
            # Where there is noise the best value is a lucky draw, and far by itself.
            if is_spent or (suspects == [0] and self._varies[:, self._far[0]].any(axis=0).all()):
                break
        return None

    def _draw(self, witnesses: Iterable[int]) -> tuple[int, str] | None:
        """Get one more valid row of each witness, or return one that gives none."""
        waiting = list(witnesses)
        while waiting:
            self.calls += len(waiting)
            rows = self._evaluate(self._evidence.points[waiting])
            drawn, waiting = zip(waiting, rows, strict=True), []
            for witness, row in drawn:
                if np.isfinite(row).all():
                    self._add(witness, row)
                else:
                    self._failures[witness] += 1
                    waiting.append(witness)
            is_flaky = self._evidence.has_failures or any(
                self.valid[witness] for witness in np.flatnonzero(self._failures)
            )
            for witness in waiting:
                tries = (_FLAKY_TRIES if is_flaky else _TRIES) * (1 + len(self.valid[witness]))
                if self._failures[witness] >= tries:
                    return witness, "it now fails"
        return None

    def _add(self, witness: int, row: Vector) -> None:
        self.valid[witness].append(row)
        stored, fresh = self._evidence.rows[witness], np.array(self.valid[witness])
        both = np.vstack([stored, fresh])
        with np.errstate(over="ignore"):
            is_single = (both.astype(np.float32) == both).all(axis=0) & (both % 1 != 0).any(axis=0)
        rounding = np.maximum(self._rounding, _SINGLE_ROUNDING * is_single)
        slack = self._by_part(rounding * np.maximum(np.abs(stored), self._evidence.scale))
        spread = self._by_part(np.ptp(fresh, axis=0))
        gap = self._by_part(np.abs(fresh - stored)).min(axis=0)
        self._varies[witness] = spread > slack
        self._far[witness] = gap > slack + _FAR * spread

    def _by_part(self, outputs: Matrix) -> Matrix:
        return np.maximum.reduceat(outputs, self._parts, axis=-1)

    def _chance(self, part: int) -> float:
        """Return how likely noise is to leave so many witnesses far from their repeats.

        The worst noise is a rare jump, seen in the stored draw and in none of the k repeats: at
        most k^k / (k + 1)^(k + 1). The best is left out, since it was chosen for being extreme.
        """
        draws = [len(self.valid[1 + witness]) for witness in np.flatnonzero(self._far[1:, part])]
        ways = math.comb(len(self.valid) - 1, len(draws))
        return ways * math.prod((k / (k + 1)) ** k / (k + 1) for k in draws)

    def _describe(self, part: int) -> tuple[int, str]:
        witness = int(self._far[:, part].argmax())
        stored, fresh = self._evidence.rows[witness], self.valid[witness][0]
        column, name = part, "a constraint" if part else "its value"
        if self._evidence.layout.residuals and part == self._parts[-1]:
            column, name = part + int(np.abs(fresh - stored)[part:].argmax()), "a residual"
        return witness, f"{name} was {stored[column]}, and is now {fresh[column]}"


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


@contextlib.contextmanager
def global_generators_kept() -> Iterator[None]:
    """Restore `random` and `numpy.random` afterwards, for a script that has seeded them."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        yield
