"""Levenberg-Marquardt with an adaptive momentum term."""

from typing import ClassVar

import attrs

import thalweg
from thalweg import Linearization, Vector
from thalweg_algorithms._shared.damping import Marquardt
from thalweg_algorithms._shared.levenberg import Rule, levenberg_marquardt


@attrs.frozen
class JointLevenbergMarquardt:
    """Joint momentum and Levenberg-Marquardt: the damped step plus α times the last step.

    When the error falls α grows and μ shrinks; otherwise the reverse. α returns to its first value
    when it passes `ceiling`. From Xiao, Chen and Zhang (2014), doi:10.1155/2014/653072. The first
    α and μ are the paper's; `growth`, `ceiling` and `factor` are this project's own.
    """

    needs: ClassVar = ("residuals",)

    momentum: float = thalweg.option(0.01, "The first momentum α", ge=0, lt=1)
    growth: float = thalweg.option(1.2, "What α is multiplied or divided by", gt=1)
    ceiling: float = thalweg.option(0.9, "The α above which it starts again", gt=0, le=1)
    mu: float = thalweg.option(1.0, "The first damping μ", gt=0)
    factor: float = thalweg.option(2.0, "What μ is divided or multiplied by", gt=1)

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        return levenberg_marquardt(task, x0, _Momentum(self))


class _Momentum(Rule):
    """Marquardt's rule for μ, with Δw = Δw_LM + α·Δw_last and the opposite rule for α."""

    def __init__(self, options: JointLevenbergMarquardt) -> None:
        super().__init__(Marquardt(options.mu, options.factor))
        self._options, self._alpha = options, options.momentum
        self._last: Vector | None = None

    def amend(self, model: Linearization, x: Vector, step: Vector) -> Vector:
        if self._last is None:
            return step
        momentum = self._alpha * self._last
        # Damping shrinks faster than α, and near a minimum would leave nothing but overshoot.
        return step if model.norm(momentum) > 10 * model.norm(step) else step + momentum

    def accepted(self, x: Vector, step: Vector, ratio: float) -> None:
        super().accepted(x, step, ratio)
        self._last = step
        self._alpha *= self._options.growth
        if self._alpha > self._options.ceiling:
            self._alpha = self._options.momentum

    def rejected(self) -> None:
        super().rejected()
        self._alpha /= self._options.growth


@thalweg.hookimpl
def thalweg_algorithm() -> type[JointLevenbergMarquardt]:
    """Register `joint-lm`."""
    return JointLevenbergMarquardt
