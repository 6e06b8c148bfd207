"""Finite differences that choose their own steps.

Steps start one-sided, at √ε of each variable's size. A coordinate turns central when that step
cannot be trusted, and its step then moves until the outputs answer it cleanly: wider for a
simulator that rounds, narrower for a sharp feature far from zero.
"""

import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.numerics.stencil import Evaluate, Quotients, Stencil

_EPSILON = float(np.finfo(float).eps)
_BATCH_CELLS = 2**22  # 32 MB of points, or of outputs
_FAINT = 100 * _EPSILON  # a smaller relative change has under two good digits
_RUNG = 10.0
_MARGIN = 30.0  # the first step to show a change has moved a rounded output by about one digit
_BENT = 1e-3
_BROKEN = 0.3  # a bend from which it no longer follows the step
_COARSE = 150.0  # stretches a central step to 1e-3, for outputs of about six digits
_REVIEW = 10  # Jacobians after which adapted steps are chosen afresh


class Differences:
    """The finite differences of one run, which remember the steps that worked.

    `lower` and `upper` are hard bounds, `step` is the user's relative step, and `integral` marks
    the coordinates that are rounded, where the step is always 1.
    """

    def __init__(
        self,
        lower: Vector,
        upper: Vector,
        scale: Vector,
        x0: Vector,
        step: float | Vector | None = None,
        *,
        integral: Mask | None = None,
    ) -> None:
        size = len(x0)
        self._lower, self._upper, self._scale = lower, upper, scale
        self._width = np.minimum(upper / 2 - lower / 2, 1e300) * 2
        # The start is the only hint of a variable's size, and a solution may be far smaller.
        self._least = np.where(x0 == 0, 0.1 * scale, 1e-3 * np.minimum(np.abs(x0), scale))
        self._one_sided = _EPSILON ** (1 / 2) if step is None else step
        self._two_sided = _EPSILON ** (1 / 3) if step is None else step
        self._integral = np.zeros(size, dtype=bool) if integral is None else integral
        self._refined = False
        self._central = np.zeros(size, dtype=bool)
        self._stretch = np.ones(size)
        self._idle = np.zeros(size, dtype=bool)  # even the widest step changed nothing
        self._checked = self._integral.copy()
        self._age, self._are_alike = 0, False
        self._last = self._reviewed = x0

    def jacobian(self, evaluate: Evaluate, x: Vector, at_x: Vector, alike: bool = True) -> Matrix:
        """Return the (m, D) derivatives at `x`, where the m outputs of `evaluate` are `at_x`.

        Outputs that are `alike` share a unit, as residuals do, and so can vouch for each other.
        """
        self._last, self._are_alike = x.copy(), alike and len(at_x) > 1
        self._age += 1
        if self._age > _REVIEW:
            self._review()
        columns = np.zeros((len(x), len(at_x)))
        if np.isfinite(at_x).all():
            stencil = Stencil(evaluate, x, at_x, self._lower, self._upper)
            block = max(1, _BATCH_CELLS // (2 * max(columns.shape)))
            for start in range(0, len(x), block):
                which = np.arange(start, min(start + block, len(x)))
                columns[start : start + block] = self._slopes(stencil, which)
        return columns.T

    def refine(self) -> bool:
        """Turn central, and choose adapted steps afresh; False if neither would change anything."""
        adapted = ((self._stretch != 1) & ~self._idle).any()
        if self._refined and (not adapted or np.array_equal(self._last, self._reviewed)):
            return False
        self._refined = True
        self._central[:] = True
        self._checked = self._integral.copy()
        self._review()
        return True

    def _review(self) -> None:
        adapted = (self._stretch != 1) & ~self._idle
        self._restart(np.flatnonzero(adapted))
        self._age, self._reviewed = 0, self._last

    def _restart(self, which: Indices) -> None:
        # A lone output shows rounding only by ignoring a one-sided step; several, by their bend.
        coarse = (self._stretch[which] >= _MARGIN) & (not self._are_alike)
        self._central[which] = ~coarse & (self._refined | ~self._idle[which])
        self._stretch[which], self._idle[which], self._checked[which] = 1.0, False, False

    def _steps(self, x: Vector, relative: float | Vector | None = None) -> tuple[Vector, Vector]:
        """Return the steps at `x`, and the widest that they may become."""
        magnitude = np.abs(x)
        size = np.minimum(np.maximum(magnitude, self._least), self._width)
        if relative is None:
            relative = np.where(self._central, self._two_sided * self._stretch, self._one_sided)
        widest = np.minimum(np.maximum(size, self._scale), self._width) / 4
        steps = np.minimum(np.maximum(size * relative, 16 * _EPSILON * magnitude), widest)
        steps[self._integral] = widest[self._integral] = 1.0
        return steps, widest

    def _measure(self, stencil: Stencil, which: Indices) -> Quotients:
        return stencil.measure(which, self._steps(stencil.x)[0][which], self._central[which])

    def _slopes(self, stencil: Stencil, which: Indices) -> Matrix:
        found = self._measure(stencil, which)
        faint = _faint(found.changes, stencil.at_x)
        if (woken := np.flatnonzero(self._idle[which] & ~faint)).size:
            self._restart(which[woken])
            found.update(woken, self._measure(stencil, which[woken]))
            faint = _faint(found.changes, stencil.at_x)
        if faint.any() and len(stencil.at_x) == 1 and not self._refined:
            faint &= ~self._negligible(stencil, which, found)
        if faint.any():
            self._widen(stencil, which, found, np.flatnonzero(faint))
        if self._are_alike:
            if not self._checked[which].all():
                self._check_sparse(stencil, which, found)
            if (found.bend > _BENT).any():
                self._straighten(stencil, which, found)
        elif len(stencil.at_x) > 1 and not self._checked[which].all():
            self._check_rounding(stencil, which, found)
        if self._refined:
            self._central[which] = True
        return found.slopes

    def _negligible(self, stencil: Stencil, which: Indices, found: Quotients) -> Mask:
        """Mark the steps that could hide only a slope far below those of many other variables.

        Hinges and absolute values have zero slopes that come and go, and widening them all would
        cost several gradients. A few large slopes prove nothing: rounding makes those by chance.
        """
        scale, steps = self._scale[which], self._steps(stencil.x)[0][which]
        with np.errstate(all="ignore"):
            slopes = np.sort(np.abs(found.slopes[:, 0]) * scale)
            usual = slopes[-max(3, len(which) // 4)] if len(which) > 3 else 0.0
            return np.asarray(_FAINT * np.abs(stencil.at_x) * scale / steps < _BENT * usual)

    def _widen(self, stencil: Stencil, which: Indices, found: Quotients, rows: Indices) -> None:
        """Widen the steps of `rows`, which changed next to nothing, until they do."""
        while True:
            before, widest = self._steps(stencil.x)
            spent = before[which[rows]] >= widest[which[rows]]
            self._idle[which[rows[spent]]] = ~self._integral[which[rows[spent]]]
            if not (rows := rows[~spent]).size:
                return
            wider = which[rows]
            self._stretch[wider] *= np.where(self._central[wider], _RUNG, 1.0)
            self._central[wider] = True
            found.update(rows, self._measure(stencil, wider))
            # A smooth function that changes this much now would have shown at the last step,
            # even at its minimum, where changes go with the square of the step.
            shrink = (before / self._steps(stencil.x)[0])[wider, None] ** 2
            rounded = rows[~_faint(found.changes[rows] * shrink, stencil.at_x)]
            rounded = rounded[np.isfinite(found.changes[rounded, 0])]
            rows = rows[_faint(found.changes[rows], stencil.at_x)]
            if rounded.size:
                self._stretch[which[rounded]] *= _MARGIN
                found.update(rounded, self._measure(stencil, which[rounded]))

    def _check_sparse(self, stencil: Stencil, which: Indices, found: Quotients) -> None:
        """Tell outputs that ignore a variable from outputs that rounded its step away."""
        doubted = ~self._checked[which] & ~self._central[which]
        self._checked[which[doubted]] = True
        rows = np.flatnonzero(doubted & (found.changes == 0).any(axis=1))
        if rows.size:
            self._central[which[rows]] = True
            wider = self._measure(stencil, which[rows])
            gap = np.abs(wider.slopes - found.slopes[rows]).max(axis=1)
            sparse = gap <= _BENT * np.abs(wider.slopes).max(axis=1)
            self._central[which[rows]], self._checked[which[rows]] = ~sparse, sparse
            found.update(rows, wider)

    def _check_rounding(self, stencil: Stencil, which: Indices, found: Quotients) -> None:
        """Widen every step if an output that ignored some then misses one wide step in them all."""
        rows = np.flatnonzero(~self._checked[which])
        narrow = which[rows]
        self._checked[narrow] = True
        if not (ignoring := (found.changes[rows] == 0).any(axis=0)).any():
            return
        # Of uneven lengths, so that no difference of two variables stays as it is.
        steps = self._steps(stencil.x, _EPSILON ** (1 / 3) * _COARSE)[0][narrow]
        steps *= np.linspace(0.5, 1, len(narrow))
        wide = stencil.x.copy()
        wide[narrow] += np.where(wide[narrow] + steps <= self._upper[narrow], steps, -steps)
        terms = (wide - stencil.x)[narrow, None] * found.slopes[rows]
        miss = np.abs(stencil.evaluate(wide[None])[0] - stencil.at_x - terms.sum(axis=0))
        if (ignoring & (miss > 0.1 * np.abs(terms).sum(axis=0)) & np.isfinite(miss)).any():
            self._central[narrow] = True
            self._stretch[narrow] = np.maximum(self._stretch[narrow], _COARSE)
            found.update(rows, self._measure(stencil, narrow))

    def _straighten(self, stencil: Stencil, which: Indices, found: Quotients) -> None:
        """Move steps whose two sides disagree, in whichever direction makes them agree better.

        One output alone cannot be judged so: at its minimum the sides always disagree.
        """
        bent = np.flatnonzero((found.bend > _BENT) & ~self._checked[which])
        self._checked[which[bent]] = True
        best = self._stretch[which]
        for factor in (1 / _MARGIN, _MARGIN):
            rows = bent[found.bend[bent] > _BENT]
            for _ in range(3):
                if not rows.size:
                    break
                self._stretch[which[rows]] *= factor
                trial = self._measure(stencil, which[rows])
                usable = ~_faint(trial.changes, stencil.at_x) & np.isfinite(trial.changes[:, 0])
                better = usable & (trial.bend < np.minimum(found.bend[rows] / 2, _BROKEN))
                found.update(rows, trial, better)
                best[rows[better]] = self._stretch[which[rows[better]]]
                rows = rows[usable & (found.bend[rows] > np.where(better, _BENT, _BROKEN))]
            self._stretch[which] = best


def _faint(changes: Matrix, outputs: Vector) -> Mask:
    return np.asarray((changes <= _FAINT * np.abs(outputs)).all(axis=1))
