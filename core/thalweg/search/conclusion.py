"""From a run that is over to its result."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from thalweg.arrays import Vector
from thalweg.evaluation.exchange import Exchange
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.incumbent import Best
from thalweg.evaluation.settings import Settings
from thalweg.problems.evaluations import Evaluations
from thalweg.result import Result
from thalweg.search.noise import Finalists
from thalweg.search.oversight import Oversight
from thalweg.search.start import Starts
from thalweg.search.success import judge

# Idle workers are worth a word if they lost this share of their time, in a run at least this long.
_IDLE_SHARE, _IDLE_SECONDS = 0.3, 2.0


class _Answer(NamedTuple):
    best: Best
    point: Vector
    evaluation: Evaluations | None
    note: str = ""


def conclude(
    gate: Gate,
    settings: Settings,
    starts: Starts,
    finalists: Finalists,
    oversight: Oversight | None,
) -> Result:
    """Return the result. `oversight` is None if the run ended before its search began."""
    ledger, problem, incumbent = gate.ledger, gate.problem, gate.incumbent
    assert ledger.stop is not None
    assert settings.seed is not None
    best, point, evaluation, note = _answer(gate, finalists)
    metrics: Mapping[str, Any] = {}
    model = None
    if gate.adapter is not None and best.value < math.inf:
        fun, metrics, model = gate.adapter.conclude(point)
        if fun > starts.first_value:  # Single precision took a tie for a gain.
            point = starts.first_point
            fun, metrics, model = gate.adapter.conclude(point)
        best = best._replace(value=fun)
    doubt = oversight.audit.doubt if oversight else None
    success, cause = judge(gate, best, evaluation, settings.goal, doubt)
    is_constrained = bool(problem.constraints) or incumbent.feasibility is not None
    violation = math.inf if is_constrained else 0.0
    gate.trials.close(incumbent.violations, gate.evaluator.layout)
    return Result(
        x=problem.space.show(point),
        fun=problem.sign * best.value + 0.0 if best.value < math.inf else math.nan,
        success=success,
        message=" ".join(filter(None, [ledger.stop.message, note, cause, _idle(gate, settings)])),
        stop=ledger.stop,
        nfev=ledger.nfev,
        njev=ledger.njev,
        nit=ledger.nit,
        spent=ledger.spent,
        budget=ledger.budget,
        failures=ledger.failures,
        # The budget may have cut the last batch that was recalled.
        reused=min(gate.replay.reused, ledger.nfev + ledger.njev) if gate.replay else 0,
        rechecks=gate.replay.rechecks if gate.replay else 0,
        violation=evaluation.breaches.max(initial=0).item() if evaluation else violation,
        constraints=_constraints(evaluation),
        extras=dict(evaluation.extras[0]) if evaluation else {},
        feasible=not (best.violation and is_constrained),
        handling=oversight.constraints.handling if oversight and oversight.constraints else None,
        seconds=ledger.seconds,
        seed=settings.seed,
        stage=best.stage,
        stderr=finalists.verdict.stderr if finalists.verdict else None,
        metrics=metrics,
        model=model,
        history=tuple(step._replace(fun=problem.sign * step.fun) for step in incumbent.history),
        log=gate.trials,
    )


def _answer(gate: Gate, finalists: Finalists) -> _Answer:
    incumbent, space = gate.incumbent, gate.problem.space
    if (verdict := finalists.verdict) is not None:
        mean = verdict.mean
        breach = mean.breaches.max().item() if incumbent.violations(mean).item() else 0.0
        best = Best(verdict.x, mean.values.item(), breach, incumbent.best.stage)
        return _Answer(best, space.points(verdict.x[None])[0], mean, finalists.note)
    own = _Answer(incumbent.best, incumbent.point, incumbent.evaluation, finalists.note)
    is_trusted = gate.trials.trusts_known and gate.problem.objectives is None
    return (is_trusted and _better_known(gate)) or own


def _better_known(gate: Gate) -> _Answer | None:
    """Return the best known point, if it is feasible and beats the run's own."""
    problem, known, layout = gate.problem, gate.trials.known, gate.evaluator.layout
    found, space = known.evaluations(layout, problem), problem.space
    is_better = found.is_finite & (found.values < gate.incumbent.feasible_value)
    is_better &= ((known.points >= space.low) & (known.points <= space.high)).all(axis=1)
    is_better &= (gate.incumbent.violations(found) == 0) & ~known.having("infeasible")
    if not is_better.any() or (layout is None and problem.constraints):
        return None
    point = known.points[row := int(np.where(is_better, found.values, math.inf).argmin())]
    best = Best(space.position(point), found.values.item(row), 0.0, "known")
    return _Answer(
        best, point, found[row], "The best is known from before, and was not tried again."
    )


def _idle(gate: Gate, settings: Settings) -> str:
    share, seconds = gate.evaluator.idleness
    can_be_helped = not (settings.asynchronous or isinstance(settings.workers, Exchange))
    if not can_be_helped or share < _IDLE_SHARE or seconds < _IDLE_SECONDS:
        return ""
    advice = "asynchronous=True (--asynchronous) keeps them busy"
    return f"The workers were idle {share:.0%} of the time; {advice}."


def _constraints(evaluation: Evaluations | None) -> Any:
    if evaluation is None or not evaluation.constraints.size:
        return {}
    values, layout = evaluation.constraints[0].copy(), evaluation.layout
    return dict(zip(layout.labels, values.tolist(), strict=True)) if layout.names else values
