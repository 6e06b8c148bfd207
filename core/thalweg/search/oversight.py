"""The core's own work around a search: derivatives, repairs and the audit of the answer."""

from thalweg.evaluation.gate import Gate
from thalweg.search.audit import Audit
from thalweg.search.constraints.handler import ConstraintHandler
from thalweg.search.derivatives import Derivatives
from thalweg.search.region import Region


class Oversight:
    """What a task does for every algorithm. Where `is_idle`, it needs no word before a request."""

    def __init__(self, gate: Gate, region: Region) -> None:
        self._incumbent = gate.incumbent
        self.derivatives = Derivatives(gate, region)
        self.audit = Audit(gate, self.derivatives, region)
        self.constraints = None
        if gate.incumbent.feasibility is not None:
            self.constraints = ConstraintHandler(gate, self.derivatives, region)
        self.is_idle = self.constraints is None and not self.audit.is_pending

    def before(self, cost: float, is_raw: bool = False) -> None:
        """Go first, where the budget would otherwise run out. `is_raw` if no merit is searched."""
        if self.constraints is not None:
            self.constraints.repair.before(cost, is_raw)
        self.audit.before(cost)

    def conclude(self) -> None:
        """Repair and audit the answer of a search that has ended with budget to spare."""
        if self.constraints is not None:
            self.constraints.repair.settle()
            if self._incumbent.best.violation and self._incumbent.evaluation is not None:
                self.constraints.repair.restore(self._incumbent.best.x, self._incumbent.evaluation)
        self.audit.conclude()
