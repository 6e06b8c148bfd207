"""Two doubts about an answer that take a few evaluations of the budget to settle.

One is a derivative that the values contradict, and the other an objective with no floor.
"""

import math

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.evaluation.gate import Gate
from thalweg.problems.evaluations import Evaluations
from thalweg.search.derivatives import Derivatives, functions
from thalweg.search.region import Region

_CHECK_COST = 8  # About the most that either check spends.
_SHORT_RUN = 40  # Evaluations, of which the look at a derivative would be too large a share.

_STEP = 1e-5  # Of each variable's size: near ∛ε, where neither rounding nor curvature rules.
_STRIDES = (1e-3, 1, 10, 100, 1e4, 1e7, 1e10)  # Beyond the answer, in units of its way so far.
_FAR = 1e9  # Times the start's own size.
_BOUNDLESS = 1e29  # People write 1e30 for infinity.


class Audit:
    """Looks once, at the end of a search, for what would make its answer meaningless."""

    def __init__(self, gate: Gate, derivatives: Derivatives, region: Region) -> None:
        self._gate, self._incumbent, self._derivatives = gate, gate.incumbent, derivatives
        self._start, self._scale = region.start, region.scale
        problem, domain = gate.problem, gate.domain
        is_loss = "residuals" in problem.offers or problem.is_adapted  # It has a floor, at zero.
        self._open = np.array([domain.lower < -_BOUNDLESS, domain.upper > _BOUNDLESS]) & ~is_loss
        self._has_derivatives = problem.has_derivatives and not problem.noisy
        self.is_pending = self._has_derivatives or bool(self._open.any())
        self._doubt: str | None = None

    @property
    def doubt(self) -> str | None:
        """Why the answer cannot be trusted, as far as is known."""
        if self._doubt is None and self._open.any() and self._incumbent.feasible_value < math.inf:
            depth = -self._incumbent.best.value / max(abs(self._incumbent.history[0].fun), 1)
            if max(np.abs(self._way()).max(), depth) > _BOUNDLESS:
                return self._unbounded()
        return self._doubt

    def before(self, cost: float) -> None:
        """Make the checks now if a request of this cost would leave too little for them."""
        ledger = self._gate.ledger
        price = _CHECK_COST * (self._has_derivatives + bool(self._open.any()))
        if ledger.unspent - cost < price and ledger.spent >= _CHECK_COST:
            # A short search that has gained something is given the benefit of the doubt.
            self.conclude(ledger.spent < _SHORT_RUN and len(self._incumbent.history) > 1)

    def conclude(self, trusts_derivatives: bool = False) -> None:
        """Make the checks, unless they have been made."""
        if self.is_pending and self._incumbent.evaluation is not None:
            self.is_pending = False
            with self._gate.ledger.aside(self._incumbent.best.stage):
                self._doubt = (
                    None if trusts_derivatives else self._contradiction()
                ) or self._run_off()

    def _contradiction(self) -> str | None:
        """Look for a direction in which the values fall although their derivative denies it.

        Only a fall counts: at a kink, every subgradient understates the rise on either side.
        """
        gate, ledger = self._gate, self._gate.ledger
        if gate.is_noisy or not (self._has_derivatives and ledger.njev):
            return None
        x, here = self._incumbent.best.x, self._incumbent.evaluation
        assert here is not None
        sizes = np.minimum(np.maximum(np.abs(x), 1e-2 * self._scale), self._scale)
        sizes[gate.problem.space.integral] = 0
        claimed = self._derivatives.own(x, here) * sizes
        # A fixed stream, which leaves the algorithm's alone.
        across = np.random.default_rng(0).normal(size=len(x))
        across *= (gate.domain.lower < x) & (x < gate.domain.upper)
        directions = [d / np.abs(d).max() for d in (np.nan_to_num(claimed[0]), across) if d.any()]
        for direction in (sign * each for each in directions for sign in (1, -1)):
            step = gate.domain.clip(x + _STEP * direction * sizes) - x
            if (denied := self._denied_falls(x, here, step, claimed, sizes)) is not None:
                name = "jacobian" if gate.problem.jacobian else "gradient"
                whose = "A constraint's jac" if denied else f"The {name}"
                return (
                    f"{whose} contradicts the values, which fall where it says that they do not. "
                    "Check its signs and terms, or leave it out."
                )
        return None

    def _denied_falls(
        self, x: Vector, here: Evaluations, step: Vector, claimed: Matrix, sizes: Vector
    ) -> int | None:
        """Return the first output that falls steadily along `step` against its claimed slopes."""
        if not step.any():
            return None
        way = np.divide(step, sizes, out=np.zeros_like(step), where=sizes > 0)
        # A derivative that is off by a tenth still leads downhill.
        slack = 0.1 * np.linalg.norm(claimed, axis=1) * np.linalg.norm(way)
        with np.errstate(invalid="ignore"):
            near = self._probe(x + step) - functions(here)[0]
            denied = (near < 0) & (near / 2 < claimed @ way - slack)
            if denied.any():  # Rounding and noise do not grow in step with the distance.
                far = (self._probe(x + 10 * step) - functions(here)[0]) / 10
                denied &= np.abs(far - near) < 0.2 * np.abs(near)
        return int(denied.argmax()) if denied.any() else None

    def _run_off(self) -> str | None:
        """Follow the way that the search has come, for as long as the objective falls."""
        way = self._way()
        # Inside the start's own size it has not run anywhere.
        if (length := np.abs(way).max(initial=0)) < 0.5 or self.doubt:
            return None
        x, way, doubt = self._incumbent.best.x, np.where(np.abs(way) > 0.1 * length, way, 0), None
        for stride in _STRIDES:
            before = self._incumbent.best
            self._probe(x + stride * way * self._scale)
            if self._incumbent.best is before or self._incumbent.best.violation:
                break
            if (1 + stride) * length > _FAR and stride >= 1:
                doubt = self._unbounded()
                break
        return doubt

    def _way(self) -> Vector:
        """Return how far the best has moved towards open sides, in units of the start's size."""
        way = (self._incumbent.best.x - self._start) / self._scale
        return np.where(np.where(way > 0, self._open[1], self._open[0]), way, 0)

    def _unbounded(self) -> str:
        space = self._gate.problem.space
        index = np.flatnonzero(space.free)[np.abs(self._way()).argmax()]
        return (
            f"The objective seems unbounded: it still improves at {space.label(index)} = "
            f"{self._incumbent.point[index]:.3g}. Give bounds, or check its sign."
        )

    def _probe(self, x: Vector) -> Vector | float:
        """Evaluate a point that no algorithm asked for, where an error must not end the run."""
        found = self._gate.attempt(self._gate.domain.clip(x))
        return math.inf if found is None else functions(found).ravel()
