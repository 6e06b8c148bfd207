"""Levenberg-Marquardt with a weight decay that the data choose."""

from typing import ClassVar, Literal

import attrs

import thalweg
from thalweg import Linearization, Vector
from thalweg_algorithms._shared.damping import FLOOR, Marquardt, Nielsen
from thalweg_algorithms._shared.levenberg import Rule, levenberg_marquardt

_CALM_STEPS = 3


@attrs.frozen
class BayesianLevenbergMarquardt:
    """Bayesian regularisation: Levenberg-Marquardt that needs no validation rows to generalise.

    Minimise βE_D + αE_W, the squared errors plus the squared weights. Before each step, with γ the
    effective number of weights and N the residuals, α = γ/2E_W and β = (N − γ)/2E_D (MacKay's
    evidence rule; β is fixed under cross-entropy). Only the decay λ = α/β matters. The trained
    model is the last point, which is not the one with the lowest training error. A fit that
    is no network has only its lowest point to report, so there the decay is dropped at the end.
    """

    needs: ClassVar = ("residuals",)

    mu: float = thalweg.option(1.0, "The first damping μ", gt=0)
    decay: float = thalweg.option(0.01, "The first decay λ", gt=0)
    growth: float = thalweg.option(1.5, "The most that λ is multiplied by in one step", gt=1)
    tolerance: float = thalweg.option(
        1e-4, "Stop when three steps in a row each gain less than this share", ge=0
    )
    damping: Literal["marquardt", "nielsen"] = thalweg.option(
        "nielsen", "The rule that adapts μ: tenfold steps, or Nielsen's smooth rule"
    )

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        rule = _Evidence(self, task)
        for _ in levenberg_marquardt(task, x0, rule):
            yield
            if rule.calm >= _CALM_STEPS:
                break
        if not task.rows:
            yield from levenberg_marquardt(task, task.best.x, Rule(Nielsen(self.mu, 3.0)))


class _Evidence(Rule):
    _model: "_Decayed"

    def __init__(self, options: BayesianLevenbergMarquardt, task: thalweg.Task) -> None:
        tenfold = options.damping == "marquardt"
        super().__init__(Marquardt(options.mu, 10.0) if tenfold else Nielsen(options.mu, 3.0))
        self._options, self._task = options, task
        self._decay, self._moved = options.decay, False
        self.calm = 0

    def model(self, model: Linearization, x: Vector) -> Linearization:
        if self._moved and (weights := model.norm(x) ** 2) > 0:
            effective = model.effective_parameters(self._decay)
            noise = 1.0
            if model.squares:
                noise = model.value / model.weight / max(model.count - effective, 1.0)
            # Early errors are misfit and not noise. Believed at once, they would call for a decay
            # that takes every weight to zero, from where there is no way back.
            most = self._options.growth * self._decay
            self._decay = max(min(effective * noise / weights, most), FLOOR)
        self._moved = False
        self._model = _Decayed(model, x, self._decay)
        return self._model

    def penalty(self, x: Vector) -> float:
        return self._model.penalty(x)

    def accepted(self, x: Vector, step: Vector, ratio: float) -> None:
        super().accepted(x, step, ratio)
        self._moved = True
        gain = max(ratio, 1.0) * self._model.decrease(step)
        small = gain < self._options.tolerance * self._model.value
        self.calm = self.calm + 1 if small else 0
        self._task.nominate(x)


class _Decayed:
    """The model at `x` of the objective plus decay·|Dx|², in sum-of-squares units."""

    def __init__(self, model: Linearization, x: Vector, decay: float) -> None:
        self._inner, self._x, self._decay = model, x, decay
        self.weight, self.count, self.squares = model.weight, model.count, model.squares
        self.scaling, self.norm = model.scaling, model.norm
        self._pull = 2 * model.weight * decay * model.scaling * (model.scaling * x)
        self.value = model.value + self.penalty(x)
        self.gradient = model.gradient + self._pull

    def penalty(self, x: Vector) -> float:
        return self.weight * self._decay * self.norm(x) ** 2

    def solve(self, damping: float, gradient: Vector | None = None) -> Vector:
        gradient = self.gradient if gradient is None else gradient
        return self._inner.solve(damping + self._decay, gradient)

    def decrease(self, step: Vector) -> float:
        return self._inner.decrease(step) - float(self._pull @ step) - self.penalty(step)

    def effective_parameters(self, damping: float) -> float:
        return self._inner.effective_parameters(damping + self._decay)

    def acceleration(self, step: Vector, damping: float) -> Vector | None:
        return self._inner.acceleration(step, damping + self._decay)

    def hold(self, fixed: thalweg.Mask) -> "_Decayed":
        return _Decayed(self._inner.hold(fixed), self._x, self._decay)


@thalweg.hookimpl
def thalweg_algorithm() -> type[BayesianLevenbergMarquardt]:
    """Register `bayes-lm`."""
    return BayesianLevenbergMarquardt
