"""Telling noise from change, by evaluating the witnesses of a run again.

Two witnesses are evaluated first. If both agree with their stored values, that is all. Otherwise
repeats decide, with no assumption about the noise's distribution: a stored value is one more draw,
so it is unlikely to lie far outside the repeats at point after point.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.witnesses import Witnesses

# Relative differences that count as rounding: in double precision, in values that are exactly
# single-precision numbers, and in an adapter's sums over its data in single precision.
_ROUNDING, _SINGLE_ROUNDING, _ADAPTER_ROUNDING = 1e-11, 1e-6, 1e-4
_FAR = 3  # A stored value is far if the nearest repeat is this many of their spreads away.
_FALSE_ALARM = 1e-5  # The chance of blaming noise's doing on a change, at each look.
# Noise that shows in one call of five stays hidden for this many calls once in 45,000 checks.
_MOST_CALLS = 48
_MOST_CALLS_EACH = 16  # For a run so short that it has few witnesses.
# Failures in a row that show a point to be lost: where none failed before, and where some did.
_TRIES, _FLAKY_TRIES = 4, 20


class Repeats:
    """Fresh evaluations of the witnesses.

    Outputs are judged in parts, since one may be noisy and the next not: the value, each
    constraint, and the residuals as one vector.
    """

    def __init__(
        self, witnesses: Witnesses, evaluate: Callable[[Matrix], Matrix], is_adapted: bool
    ) -> None:
        self._witnesses, self._evaluate = witnesses, evaluate
        self._rounding = _ADAPTER_ROUNDING if is_adapted else _ROUNDING
        count, layout = len(witnesses.points), witnesses.layout
        constraints = layout.inequalities + layout.equalities
        self._parts = np.arange(
            max(len(layout.objectives), 1) + constraints + bool(layout.residuals)
        )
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

    def _draw(self, which: Iterable[int]) -> tuple[int, str] | None:
        """Get one more valid row of each witness, or return one that gives none."""
        waiting = list(which)
        while waiting:
            self.calls += len(waiting)
            rows = self._evaluate(self._witnesses.points[waiting])
            drawn, waiting = zip(waiting, rows, strict=True), []
            for witness, row in drawn:
                if np.isfinite(row).all():
                    self._add(witness, row)
                else:
                    self._failures[witness] += 1
                    waiting.append(witness)
            is_flaky = self._witnesses.has_failures or any(
                self.valid[witness] for witness in np.flatnonzero(self._failures)
            )
            for witness in waiting:
                tries = (_FLAKY_TRIES if is_flaky else _TRIES) * (1 + len(self.valid[witness]))
                if self._failures[witness] >= tries:
                    return witness, "it now fails"
        return None

    def _add(self, witness: int, row: Vector) -> None:
        self.valid[witness].append(row)
        stored, fresh = self._witnesses.rows[witness], np.array(self.valid[witness])
        both = np.vstack([stored, fresh])
        with np.errstate(over="ignore"):
            is_single = (both.astype(np.float32) == both).all(axis=0) & (both % 1 != 0).any(axis=0)
        rounding = np.maximum(self._rounding, _SINGLE_ROUNDING * is_single)
        slack = self._by_part(rounding * np.maximum(np.abs(stored), self._witnesses.scale))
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
        stored, fresh = self._witnesses.rows[witness], self.valid[witness][0]
        names = self._witnesses.layout.objectives or ("its value",)
        column, name = part, names[part] if part < len(names) else "a constraint"
        if self._witnesses.layout.residuals and part == self._parts[-1]:
            column, name = part + int(np.abs(fresh - stored)[part:].argmax()), "a residual"
        return witness, f"{name} was {stored[column]}, and is now {fresh[column]}"
