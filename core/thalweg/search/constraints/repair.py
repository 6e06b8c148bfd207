"""Newton steps that carry a point onto the constraints, and just inside the inequalities.

Searches end a little outside, and few can meet an equality to many digits by themselves. The
slopes that a repair measures also tell rounding error from a true breach, in any units.
"""

import math

import numpy as np

from thalweg.arrays import Mask, Matrix, Vector
from thalweg.evaluation.gate import Gate
from thalweg.problems.evaluations import Evaluations
from thalweg.search.derivatives import Derivatives

# These are shares of a constraint's size, which is its slopes times the sizes of the variables.
_ROUNDING = 64 * float(np.finfo(float).eps)  # The error of a sum of some dozens of terms.
_CLOSE = 1e-10  # How far inside an inequality a step aims at most; how near an equality is met.
_COARSE = 1e-6  # An equality that can be met no better, such as one printed to six digits.

_ABSOLUTE = 1e-6  # What users of other solvers expect of an equality, in its own units.
_NEARBY = 1e-2  # Slopes are taken to hold within this share of the box.
_MOST_STEPS = 40  # A step gains a factor of only e on an exponential.
_MOST_SETBACKS = 3
_USUAL_STEPS = 3
_SPACING = 20  # Repairs during a search take at most one evaluation in this many.


class Repair:
    """The repairs of one run. The gate keeps any feasible point that they reach."""

    def __init__(self, gate: Gate, derivatives: Derivatives, scale: Vector) -> None:
        assert gate.incumbent.feasibility is not None
        self._gate, self._derivatives, self._scale = gate, derivatives, scale
        self._incumbent, self._feasibility = gate.incumbent, gate.incumbent.feasibility
        self._integral = gate.problem.space.integral
        self._repaired_at = -math.inf

    def before(self, cost: float, is_watching: bool) -> None:
        """Repair the near misses if a request of this cost would leave too little to do so.

        If `is_watching`, do so now and then anyway, since a run can be stopped at any time.
        """
        ledger = self._gate.ledger
        if misses := self._feasibility.near_misses(self._incumbent.feasible_value):
            price = _USUAL_STEPS + (0 if self._knows_slopes(misses[0].x) else len(self._scale))
            left = ledger.unspent
            is_last_chance = left - cost < len(misses) * price + _USUAL_STEPS and left >= price
            is_due = ledger.spent - self._repaired_at >= _SPACING * price
            if is_last_chance or (is_watching and is_due):
                self.settle()

    def settle(self) -> None:
        """Repair each point that would be the best but for a slight breach."""
        ledger = self._gate.ledger
        for miss in self._feasibility.near_misses(self._incumbent.feasible_value):
            if miss.value < self._incumbent.feasible_value:
                self.restore(miss.x, miss.evaluation, miss.stage)
            self._feasibility.forget(miss)
        self._repaired_at = ledger.spent

    def restore(self, x: Vector, here: Evaluations, stage: str | None = "repair") -> None:
        """Take the shortest steps from `x` onto the constraints that it breaks."""
        gate, feasibility = self._gate, self._feasibility
        active, setbacks, is_stale = feasibility.is_equality.copy(), 0, not self._knows_slopes(x)
        with gate.ledger.aside(stage):
            for _ in range(_MOST_STEPS):
                if not 0 < feasibility.violations(here).item() < math.inf:
                    break
                if is_stale and gate.ledger.room > len(x) * (not self._integral.all()):
                    self._derivatives.jacobian(x, here, objective=False)
                if (slopes := self._slopes()) is None or self._accept(x, here, is_stuck=False):
                    break
                if setbacks == _MOST_SETBACKS or gate.ledger.room < 1:
                    break
                trial = self._step(x, here, slopes, active, setbacks)
                if np.array_equal(trial, x) and is_stale:
                    setbacks = _MOST_SETBACKS
                    break
                reached = here if np.array_equal(trial, x) else gate.evaluate(trial[None], True)
                before, after = feasibility.violations(Evaluations.join([here, reached]))
                is_fresh = is_stale or before < _ROUNDING
                setbacks += is_fresh and after > 0.9 * before
                if after < before or (is_fresh and after < 4 * before):
                    x, here = trial, reached
                is_stale = after > before / 4 and not (after < _ROUNDING and self._knows_slopes(x))
            self._accept(x, here, is_stuck=setbacks == _MOST_SETBACKS, is_final=True)

    def _knows_slopes(self, x: Vector) -> bool:
        latest = self._derivatives.latest
        return latest is not None and bool((np.abs(x - latest[0]) <= _NEARBY * self._scale).all())

    def _slopes(self) -> Matrix | None:
        if self._derivatives.latest is None:
            return None
        slopes: Matrix = np.nan_to_num(self._derivatives.latest[1][1:], posinf=0, neginf=0)
        self._feasibility.slopes = np.abs(slopes) @ self._scale
        return slopes

    def _sizes(self, x: Vector) -> Vector:
        return np.maximum(np.abs(x), np.minimum(self._scale, 1))

    def _accept(self, x: Vector, here: Evaluations, is_stuck: bool, is_final: bool = False) -> bool:
        """Allow what is left of the breaches at `x`, if it is as little as can be expected."""
        feasibility = self._feasibility
        if not self._knows_slopes(x) or (slopes := self._slopes()) is None:
            return False
        breaches, sizes, real = here.breaches[0], self._sizes(x), ~self._integral
        rounding, movable = _ROUNDING * np.abs(slopes) @ sizes, np.abs(slopes[:, real])
        equality = np.minimum(rounding + _CLOSE * movable @ np.abs(x[real]), _ABSOLUTE)
        if is_stuck or (is_final and self._incumbent.feasible_value == math.inf):
            coarse = rounding + _COARSE * movable @ sizes[real]
            equality = np.maximum(equality, np.minimum(2 * breaches, coarse))
        # Integers, or a second inequality that opposes it, can leave no way inside.
        has_way_in = feasibility.has_interior and real.all() and not feasibility.is_equality.any()
        inequality = rounding * (is_stuck and not has_way_in) * (breaches > 0)
        allowance = np.where(feasibility.is_equality, equality, inequality)
        allowance = np.maximum(allowance, feasibility.allowance)
        if not (breaches <= allowance).all():
            return False
        feasibility.allowance = allowance
        incumbent, space = self._incumbent, self._gate.problem.space
        if here.values.item() < incumbent.feasible_value:
            is_best = np.array_equal(x, incumbent.best.x)
            point = incumbent.point if is_best else space.points(x[None])[0]
            incumbent.keep(x, point, here, True, self._gate.ledger.spent)
            self._gate.ask_rules()
        return True

    def _step(
        self, x: Vector, here: Evaluations, slopes: Matrix, active: Mask, setbacks: int
    ) -> Vector:
        """Return the next point. Constraints join `active` as they come within reach."""
        feasibility = self._feasibility
        values, sizes = here.constraints[0], np.abs(slopes) @ self._sizes(x)
        shares = np.divide(values, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        # One share for all, so that the margins of two opposed inequalities cancel.
        breach = shares.max(initial=0, where=~feasibility.is_equality)
        share = _ROUNDING / 4 + min(breach, _CLOSE) + setbacks * min(breach, _COARSE)
        margins = np.where(feasibility.is_equality, 0, share * sizes)
        active |= values > -2 * margins
        step = self._shortest_step(x, (values + margins)[active], slopes[active] * self._scale)
        return self._gate.domain.clip(x + np.nan_to_num(step, posinf=0, neginf=0) * self._scale)

    def _shortest_step(self, x: Vector, values: Vector, slopes: Matrix) -> Vector:
        """Solve slopes · step = −values within the bounds, in units of the box."""
        domain, movable, step = self._gate.domain, ~self._integral, np.zeros_like(x)
        sizes = np.abs(slopes).max(axis=1, initial=0, where=movable)
        felt = sizes > 0
        values, slopes = values[felt] / sizes[felt], slopes[felt] / sizes[felt, None]
        least, most = (domain.lower - x) / self._scale, (domain.upper - x) / self._scale
        # A coordinate that would leave the box stops at its bound, and the others make up for it.
        while movable.any() and len(values):
            wanted = -(values + slopes[:, ~movable] @ step[~movable])
            step[movable] = np.linalg.lstsq(slopes[:, movable], wanted, 1e-7)[0]
            inside = np.clip(step, least, most)
            if (inside == step).all():
                break
            movable, step = movable & (inside == step), inside
        return step
