"""The one Levenberg-Marquardt loop, which `lm`, `joint-lm` and `bayes-lm` vary through `Rule`."""

import math

import numpy as np

from thalweg import Linearization, Search, Task, Vector
from thalweg_algorithms._shared.damping import FLOOR, Marquardt
from thalweg_algorithms._shared.descent import blocked, valid_start

# Predicted decreases, as shares of the objective.
_ROUNDING = 2e-16  # it cannot be seen
_NOISE = 1e-14  # a rejection is chance, and more damping will not help
_NEAR = 1e-7  # the error of one-sided differences starts to matter


class Rule:
    """Plain Levenberg-Marquardt; a variant overrides the parts in which it differs."""

    def __init__(self, damping: Marquardt) -> None:
        self.damping = damping

    def model(self, model: Linearization, x: Vector) -> Linearization:
        """Return the model to step on, given that of the objective at `x`."""
        return model

    def penalty(self, x: Vector) -> float:
        """Return what `model` added to the objective."""
        return 0.0

    def amend(self, model: Linearization, x: Vector, step: Vector) -> Vector | None:
        """Return the step to try in place of the damped one, or None to reject it untried."""
        return step

    def accepted(self, x: Vector, step: Vector, ratio: float) -> None:
        """Hear that `step` led to `x`, with this ratio of actual to predicted decrease."""
        self.damping.accepted(ratio)

    def rejected(self) -> None:
        """Hear that a step did not lower the objective."""
        self.damping.rejected()


def levenberg_marquardt(task: Task, x0: Vector, rule: Rule) -> Search:
    """Yield after each accepted step, until no step lowers the objective."""
    x, first = valid_start(task, x0), rule.damping.value
    while True:
        damping = rule.damping.value
        reached = _advance(task, x, rule.model(task.linearize(x), x), rule)
        if reached is not None:
            x = reached
            yield
        elif task.refine():
            rule.damping.restart(min(damping, first))
        else:
            return


def _advance(task: Task, x: Vector, model: Linearization, rule: Rule) -> Vector | None:
    """Raise the damping until a step lowers the objective; None once steps are too small to."""
    damping, size, fresh = rule.damping, abs(model.value), True
    while math.isfinite(damping.value):
        free, step = _feasible_step(task, x, model, damping.value)
        predicted = model.decrease(step)
        unseen = not predicted > _ROUNDING * size or (x + step == x).all()
        if fresh and damping.value > FLOOR and (unseen or predicted < _NEAR * size):
            # Not yet convergence, if it is the damping that hides a long, flat valley.
            less = max(damping.value / 1000, FLOOR)
            if unseen or model.decrease(_feasible_step(task, x, model, less)[1]) > 4 * predicted:
                damping.restart(less)
                continue
        if unseen:
            return None
        fresh = False
        if (amended := rule.amend(free, x, step)) is not None:
            trial = task.domain.clip(x + amended)
            decrease = model.value - task.value(trial) - rule.penalty(trial)
            if decrease > 0:
                rule.accepted(trial, trial - x, decrease / predicted)
                if predicted < _NEAR * size:
                    task.refine()
                return trial
            if predicted < _NOISE * size and amended is step:
                return None
        rule.rejected()
    return None


def _feasible_step(
    task: Task, x: Vector, model: Linearization, damping: float
) -> tuple[Linearization, Vector]:
    """Return the damped step within the bounds, and the model of the variables that it moves."""
    domain = task.domain
    if not domain.bounded:
        return model, model.solve(damping)
    held = blocked(domain, x, -model.gradient)
    while True:
        free = model.hold(held) if held.any() else model
        step = free.solve(damping)
        # Part of a step leaves a rounded variable where it is, and the others must know that.
        if (unmoved := task.integral & ~held & (np.abs(step) < 0.5)).any():
            held |= unmoved
            continue
        room = np.where(step > 0, domain.upper, domain.lower) - x
        crossing = np.abs(step) > np.abs(room)
        if not crossing.any():
            return free, step
        shares = room[crossing] / step[crossing]
        if shares.min() > 1e-10:
            break
        # Pushed against a bound that it already touches: solve again for the others.
        held[np.flatnonzero(crossing)[shares <= 1e-10]] = True
    # Projection can reach many bounds at once, but only the shortened step is sure to descend.
    return free, max(np.where(crossing, room, step), shares.min() * step, key=model.decrease)
