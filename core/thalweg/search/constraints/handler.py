"""Constraints for an algorithm that knows none: rounds on a merit, each followed by a repair."""

import math
from collections.abc import Callable, Generator

from thalweg.arrays import Vector
from thalweg.evaluation.gate import Gate
from thalweg.problems.evaluations import Evaluations
from thalweg.result import Stop
from thalweg.search.constraints.repair import Repair
from thalweg.search.derivatives import Derivatives
from thalweg.search.merit import MERITS, Handling, Lagrangian, Merit
from thalweg.search.region import Region

_ROUND_SHARE = 0.6  # Of what is left: the first rounds find the place, and later ones refine it.
_MOST_ROUNDS = 40
_PROBE_SHARE = 0.05  # Of the budget, at most, for learning the constraints' spreads.

Steps = Generator[None, None, None]


class ConstraintHandler:
    """The merits and repairs of one run. `handling` names the last merit that was searched."""

    def __init__(self, gate: Gate, derivatives: Derivatives, region: Region) -> None:
        assert gate.incumbent.feasibility is not None
        self._gate, self._derivatives, self._region = gate, derivatives, region
        self._feasibility = gate.incumbent.feasibility
        self.start_over()
        self.handling: Handling | None = None
        self.repair = Repair(gate, derivatives, region.scale)

    def start_over(self) -> None:
        """Forget what the merits have learned, which holds only for one objective."""
        self._merits = {name: kind(self._feasibility) for name, kind in MERITS.items()}
        self.merit: Merit = self._merits["lagrangian"]

    def search(self, steps_from: Callable[[Vector], Steps], x: Vector, handling: Handling) -> Steps:
        """Minimise a merit. One that learns is improved from what was found, for another round.

        The merit is fixed during each search, so an algorithm may compare new values with old ones.
        """
        gate, ledger = self._gate, self._gate.ledger
        self.handling, self.merit = handling, (merit := self._merits[handling])
        evaluation = gate.recall(x)
        if not merit.is_calibrated:
            count = min(max(int(_PROBE_SHARE * ledger.remaining), 2), 2 * len(x) + 10)
            merit.calibrate(
                Evaluations.join([evaluation, gate.evaluate(self._region.sample(count))])
            )
        if not isinstance(merit, Lagrangian):
            gate.cache.offer_start(x, evaluation)
            yield from steps_from(x)
            return
        for _ in range(_MOST_ROUNDS):
            merit.lowest = math.inf, x, evaluation
            merit(x[None], evaluation)
            gate.cache.offer_start(x, evaluation)
            with ledger.limit(max(_ROUND_SHARE * ledger.remaining, 1)) as limit:
                yield from steps_from(x)
            value, x, evaluation = merit.lowest
            if value < math.inf:
                if not gate.problem.space.integral.all():
                    self.repair.restore(x, evaluation)
                self.repair.settle()
                if merit.update(evaluation) and limit.stop is not Stop.BUDGET:
                    return
            if ledger.remaining < 1:
                return
