"""Whether the answer of a run can be trusted, decided here for every interface."""

import math

from thalweg.errors import describe_error
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.incumbent import Best
from thalweg.problems.evaluations import Evaluations
from thalweg.result import Stop

_CUT_SHORT = (Stop.ITERATIONS, Stop.DIVERGED, Stop.INTERRUPTED, Stop.ERROR)
_MOSTLY_FAILED = 0.9
_ENOUGH_VALID = 100  # For each variable. So many are a search, however many others failed.


def judge(
    gate: Gate, best: Best, evaluation: Evaluations | None, goal: float | None, doubt: str | None
) -> tuple[bool, str]:
    """Return whether `best` is a success, and the cause if it is not and the stop does not say."""
    ledger, problem, stop = gate.ledger, gate.problem, gate.ledger.stop
    last = gate.evaluator.last_failure
    cause = f"failed. The last: {describe_error(last)}" if last else "gave NaN or inf."
    if best.value == math.inf:
        return False, f"No valid value was found: all {ledger.nfev:,} evaluations {cause}"
    if best.violation:
        assert evaluation is not None
        scale = gate.incumbent.feasibility.scale if gate.incumbent.feasibility else 1
        worst = int((evaluation.breaches[0] / scale).argmax())
        name, breach = evaluation.layout.labels[worst], evaluation.breaches[0, worst]
        missed = f"the nearest has a constraint violation of {breach:.3g}, in {name}."
        return False, f"No feasible point was found: {missed} {doubt or ''}".rstrip()
    if stop is Stop.GOAL:
        return True, ""
    if doubt:
        return False, doubt
    if goal is not None and best.value > problem.sign * goal:
        return False, f"The goal of {goal:g} was missed."
    is_scant = ledger.nfev - ledger.failures < _ENOUGH_VALID * (problem.space.dimension + 1)
    if is_scant and ledger.failures >= _MOSTLY_FAILED * ledger.nfev and stop is not Stop.EXHAUSTED:
        share = f"{ledger.failures:,} of {ledger.nfev:,}"
        return False, f"Too little was seen to trust the answer: {share} evaluations {cause}"
    # Among discrete points, asking only for known ones is how a search converges.
    is_stuck = stop is Stop.STALLED and not problem.space.integral.any()
    return not (is_stuck or stop in _CUT_SHORT), ""
