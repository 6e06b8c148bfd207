"""Asking the objective whether stored values still hold, for journals and studies alike."""

import contextlib
import random
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from thalweg.arrays import Matrix
from thalweg.errors import describe_error
from thalweg.evaluation.evaluator import Cut, Evaluator
from thalweg.evaluation.repeats import Repeats
from thalweg.evaluation.settings import Settings
from thalweg.evaluation.witnesses import Witnesses
from thalweg.problems.problem import Problem


class Finding(NamedTuple):
    """What has changed, in words, or None; and the calls that it took to find out."""

    change: str | None
    calls: int


def recheck(problem: Problem, settings: Settings, witnesses: Witnesses) -> Finding:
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
            if evaluator.layout not in (None, witnesses.layout):
                raise _OtherOutputs
            return rows

        repeats = Repeats(witnesses, evaluate, is_adapted=bool(adapter))
        try:
            with contextlib.closing(evaluator):
                found = repeats.find_change(problem.noisy)
        except _OtherOutputs:
            change = "it gives another number of constraints or residuals"
            return Finding(
                change + ", or other objectives" * bool(problem.objectives), repeats.calls
            )
    if found is None:
        return Finding(None, repeats.calls)
    witness, change = found
    if evaluator.last_failure is not None and not repeats.valid[witness]:
        change += f" ({describe_error(evaluator.last_failure)})"
    return Finding(f"at {problem.space.show(witnesses.points[witness])} {change}", repeats.calls)


@contextlib.contextmanager
def global_generators_kept() -> Iterator[None]:
    """Restore `random` and `numpy.random` afterwards, for a script that has seeded them."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        yield


class _OtherOutputs(Exception):
    """The objective's rows no longer have the stored layout."""
