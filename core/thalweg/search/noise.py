"""Choosing the answer of a noisy run: the lowest draw is luck, so the finalists are drawn again."""

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.incumbent import rank
from thalweg.evaluation.ledger import Halt
from thalweg.problems.evaluations import Evaluations
from thalweg.result import Stop

SHARE = 0.2  # Of the budget, and of the time.
_UNDECLARED_SHARE = 0.1  # Of what is left when an algorithm comes upon noise.
_KEPT = 32  # Best draws, and latest points.
_VERDICT_SHARE = 0.3  # Of the reserve, for the winner's own mean.
_MOST_DRAWS = 5000


class Verdict(NamedTuple):
    """The winner, with the mean and the standard error of draws that did not choose it."""

    x: Vector
    mean: Evaluations
    stderr: float
    draws: int


class Finalists:
    """Watches a noisy run for its best draws and latest points, and races them at its end.

    `nominee` is the algorithm's own favourite.
    """

    def __init__(self, gate: Gate) -> None:
        self._gate, self._start = gate, gate.incumbent.best.x
        self._best = self._recent = np.empty((0, len(self._start)))
        self._scores = np.empty((0, 2))
        self.nominee: Vector | None = None
        self.verdict: Verdict | None = None
        self._spread: float | None = None
        if gate.is_noisy:
            gate.watchers.append(self._watch)

    @property
    def note(self) -> str:
        """What a result's message must say of the value."""
        found = ""
        if self._spread is not None:
            found = f"The objective proved noisy, by about {self._spread:.2g}. "
        if self.verdict is not None:
            return f"{found}The value is the mean of {self.verdict.draws:,} fresh draws."
        return f"{found}The value is one noisy draw, and so is likely too good." * bool(
            len(self._best)
        )

    def discover(self, spread: float) -> None:
        """Treat the run as noisy from here on."""
        gate, incumbent = self._gate, self._gate.incumbent
        if not gate.is_noisy:
            gate.is_noisy, gate.cache.is_discrete, self._spread = True, False, spread
            gate.watchers.append(self._watch)
            gate.ledger.reserved += _reserve(int(gate.ledger.unspent), _UNDECLARED_SHARE)
            if incumbent.evaluation is not None:
                self._watch(incumbent.best.x[None], incumbent.point[None], incumbent.evaluation)

    @contextlib.contextmanager
    def reserving(self) -> Iterator[None]:
        """Keep draws back from the search inside the block, and then spend them on the verdict."""
        gate, ledger = self._gate, self._gate.ledger
        ledger.reserved = _reserve(ledger.remaining) if gate.is_noisy else 0
        with contextlib.suppress(Halt):
            yield
        draws, ledger.reserved = ledger.reserved, 0
        if not gate.is_noisy or ledger.stop in (Stop.ERROR, Stop.CALLBACK):
            return
        if (stop := ledger.stop) is Stop.SECONDS or not gate.terms.has_budget:
            draws = min(draws, _reserve(int(ledger.spent)))
        ledger.stop, gate.evaluator.deadline = None, math.inf
        with gate.evaluator.early.suspended():
            self.verdict = self._decide(min(draws, ledger.remaining))
        ledger.stop = ledger.stop or stop

    def _watch(self, positions: Matrix, _: Matrix, evaluations: Evaluations) -> None:
        valid = evaluations.values < math.inf
        self._recent = np.concatenate([self._recent, positions[valid]])[-_KEPT:]
        scores = np.column_stack([evaluations.values, self._gate.incumbent.violations(evaluations)])
        scores = np.concatenate([self._scores, scores[valid]])
        kept = rank(scores[:, 0], scores[:, 1])[:_KEPT]
        self._scores = scores[kept]
        self._best = np.concatenate([self._best, positions[valid]])[kept]

    def _decide(self, draws: int) -> Verdict | None:
        """Race the finalists by successive halving, then measure the winner afresh."""
        if not len(self._best) or draws < 1:
            return None
        final = min(max(round(_VERDICT_SHARE * draws), 2), draws)
        left = draws - final
        field = self._field(max(int(left / max(math.log2(left + 1), 1) / 1.5), 1))
        drawn: list[list[Evaluations]] = [[] for _ in field]
        while len(field) > 1:
            each = max(left // (len(field) * math.ceil(math.log2(len(field)))), 1)
            if each * len(field) > left:
                break
            left -= each * len(field)
            heat = self._gate.spend(np.tile(field, (each, 1)))
            drawn = [[*own, heat[at :: len(field)]] for at, own in enumerate(drawn)]
            means = Evaluations.join([_mean(Evaluations.join(own)) for own in drawn])
            kept = rank(means.values, self._gate.incumbent.violations(means))
            kept = kept[: (len(field) + 1) // 2]
            field, drawn = field[kept], [drawn[at] for at in kept]
        fresh = self._gate.spend(np.tile(field[0], (final + left, 1)))
        if not len(values := fresh.values[fresh.values < math.inf]):
            return None
        stderr = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
        return Verdict(field[0], _mean(fresh), float(stderr), len(values))

    def _field(self, size: int) -> Matrix:
        # Noise scatters the good draws around the optimum, so their centre often beats them all.
        centres = [self._best[:8].mean(0), self._best.mean(0), self._recent.mean(0)]
        nominees = [] if self.nominee is None else [self.nominee]
        entrants = np.vstack([*nominees, self._best[:1], *centres, self._start, self._best[1:]])
        entrants = self._gate.domain.clip(entrants[np.isfinite(entrants).all(axis=1)])
        points = self._gate.problem.space.points(entrants)
        firsts = np.unique(points, axis=0, return_index=True)[1]
        return entrants[np.sort(firsts)[:size]]


def _reserve(remaining: int, share: float = SHARE) -> int:
    return min(max(int(share * remaining), 2), _MOST_DRAWS, remaining)


def _mean(draws: Evaluations) -> Evaluations:
    if not len(valid := draws[draws.values < math.inf]):
        return draws[0]
    means = {
        name: getattr(valid, name).mean(axis=0, keepdims=True)
        for name in ("values", "constraints", "residuals")
    }
    return attrs.evolve(valid[-1], **means)
