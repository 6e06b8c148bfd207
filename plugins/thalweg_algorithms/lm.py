"""Levenberg-Marquardt for sums of squares and other losses with a Gauss-Newton model."""

from typing import ClassVar, Literal

import attrs

import thalweg
from thalweg import Linearization, Vector
from thalweg_algorithms._shared.damping import Marquardt, Nielsen, Norgaard
from thalweg_algorithms._shared.levenberg import Rule, levenberg_marquardt

_DAMPINGS = {"marquardt": (Marquardt, 10.0), "norgaard": (Norgaard, 2.0), "nielsen": (Nielsen, 3.0)}


@attrs.frozen
class LevenbergMarquardt:
    """Levenberg-Marquardt: damped Gauss-Newton steps, for curve fits and small networks.

    Solve (JᵀJ + μDᵀD)Δ = −Jᵀe, and raise μ until the step lowers the error. `damping` names the
    rule for μ: Marquardt's tenfold steps (as El-Alfy uses them), Nørgaard's halving and doubling by
    the gain ratio, or Nielsen's smooth rule. Where the problem offers it, Transtrum's geodesic
    acceleration bends each step along the valley. One iteration is one accepted step.
    """

    needs: ClassVar = ("residuals",)

    damping: Literal["marquardt", "norgaard", "nielsen"] = thalweg.option(
        "nielsen", "The rule that adapts μ"
    )
    mu: float = thalweg.option(1.0, "The first damping μ", gt=0)
    factor: float | None = thalweg.option(
        None, "What a good step divides μ by; none is the rule's own: 10, 2 or 3", gt=1
    )
    geodesic: bool = thalweg.option(True, "Accelerate along curved valleys (not on networks)")

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        kind, factor = _DAMPINGS[self.damping]
        damping = kind(self.mu, self.factor or factor)
        # A rounded variable's staircase would pass for curvature.
        rule = Geodesic if self.geodesic and not task.integral.any() else Rule
        return levenberg_marquardt(task, x0, rule(damping))


class Geodesic(Rule):
    """Try v + a/2 for the damped step v and its acceleration a, if |Da| ≤ 0.75·|Dv|."""

    def amend(self, model: Linearization, x: Vector, step: Vector) -> Vector | None:
        length, size = model.norm(step), model.norm(x)
        # The second difference behind a is mostly rounding error over a very short step.
        if length < 1e-5 * size:
            return step
        acceleration = model.acceleration(step, self.damping.value)
        if acceleration is None:
            return step
        if model.norm(acceleration) <= 0.75 * length:
            return step + acceleration / 2
        # Only a long step can throw a variable onto a plateau, so a short one is still tried.
        return step if length < 1e-2 * size else None


@thalweg.hookimpl
def thalweg_algorithm() -> type[LevenbergMarquardt]:
    """Register `lm`."""
    return LevenbergMarquardt
