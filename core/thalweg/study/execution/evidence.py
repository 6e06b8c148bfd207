"""What a run leaves behind so that a later launch can tell whether it would still go that way."""

import enum
import json
import math
from typing import Any

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.settings import Settings
from thalweg.evaluation.witnesses import Witnesses, choose_witnesses
from thalweg.files import to_json
from thalweg.problems.evaluations import Evaluations, Layout
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop
from thalweg.search.driver import Driver
from thalweg.search.task import Algorithm

# A run's opening is a fifth of its budget, up to a limit, and at least its start, a population
# and one generation.
_OPENING_SHARE, _LONGEST_OPENING, _LEAST_BATCHES = 0.2, 200, 3
_MOST_NUMBERS = 2_000_000  # Kept meanwhile: 16 MB.
_TRACE_ROUNDING = 1e-6  # Finite differences magnify a value's last digit to about 1e-8.


class Stale(enum.Enum):
    """Why a pair's stored runs cannot be used."""

    PROBLEM = enum.auto()
    ALGORITHM = enum.auto()


class Opening(Driver):
    """A run that keeps its first batches. With `alone`, it ends after them."""

    def __init__(
        self, problem: Problem, algorithm: Algorithm, settings: Settings, alone: bool = False
    ) -> None:
        super().__init__(problem, algorithm, settings, None)
        self._alone = alone
        self._length = min(_OPENING_SHARE * self.ledger.budget, _LONGEST_OPENING)
        self._batches: list[tuple[Matrix, Evaluations]] = []
        self._numbers = 0
        self._bests: list[tuple[Vector, float]] = []
        self.gate.watchers.append(self._watch)
        self.gate.rules.append(self._step)

    def trace(self) -> list[float]:
        """Return a digest of the opening that tolerates rounding, as a checksum would not."""
        batches = [(points, found.outputs) for points, found in self._batches]
        kinds = [*zip(*batches, strict=True), *zip(*self._bests, strict=True)]
        return [_digest(np.concatenate(kind, axis=None)) for kind in kinds]

    def record(self, result: Result) -> str:
        """Return the witnesses and the trace as JSON. A run that the clock cut has no trace."""
        problem, incumbent, batches = self.gate.problem, self.gate.incumbent, list(self._batches)
        if incumbent.evaluation is not None:
            batches.append((incumbent.point[None], incumbent.evaluation))
        evaluations = (
            (point, _as_returned(found[row], problem))
            for points, found in batches
            for row, point in enumerate(points)
        )
        trace = None if result.stop is Stop.SECONDS else self.trace()
        witnesses = choose_witnesses(evaluations, problem.maximize)
        return to_json({"witnesses": witnesses, "trace": trace})

    def _watch(self, _: Matrix, points: Matrix, evaluations: Evaluations) -> None:
        self._batches.append((points.copy(), evaluations[:]))
        self._numbers += points.size + evaluations.outputs.size

    def _step(self, gate: Gate) -> Stop | None:
        # An adapter's derivatives pass no watcher, and show only in the best that they lead to.
        self._bests.append(gate.incumbent.best[:2])
        is_long = gate.ledger.spent >= self._length or self._numbers > _MOST_NUMBERS
        if not is_long or len(self._bests) < _LEAST_BATCHES:
            return None
        gate.watchers.remove(self._watch)
        gate.rules.remove(self._step)
        return Stop.CALLBACK if self._alone else None


def _as_returned(found: Evaluations, problem: Problem) -> Evaluations:
    """Put the user's signs back."""
    if problem.objectives is not None and (names := found.layout.objectives):
        return attrs.evolve(found, several=found.objectives * problem.objectives.signs(names))
    return attrs.evolve(found, values=problem.sign * found.values)


def read_record(text: str) -> tuple[Witnesses | None, list[float] | None]:
    """Return the witnesses and the trace of `Opening.record`."""
    record: dict[str, Any] = json.loads(text)
    if record["witnesses"] is None:
        return None, record["trace"]
    points, rows, layout, scale, has_failures = record["witnesses"]
    evidence = Witnesses(
        np.array(points),
        np.array(rows),
        Layout._make(tuple(part) if isinstance(part, list) else part for part in layout),
        np.array(scale),
        has_failures,
    )
    return evidence, record["trace"]


def same_trace(one: list[float], other: list[float]) -> bool:
    """Say whether two openings went the same way, but for rounding."""
    return len(one) == len(other) and all(
        math.isclose(a, b, rel_tol=_TRACE_ROUNDING) for a, b in zip(one, other, strict=True)
    )


def _digest(values: Vector) -> float:
    """Return a sum of positive terms, so that nothing cancels, in which order and sign count."""
    values = np.arcsinh(np.nan_to_num(values, posinf=0, neginf=0))  # No penalty drowns the rest.
    weights = 2 + np.cos(np.arange(values.size)) + 0.5 * np.sign(values)
    return float(np.abs(values) @ weights)
