"""The Gauss-Newton model through which least-squares methods see a problem."""

from typing import Protocol

from thalweg.arrays import Mask, Vector


class Linearization(Protocol):
    """A quadratic model at one point: f(x + s) ≈ value + gradient·s + weight·|Js|².

    The problem chooses the linear algebra, so an algorithm never sees the Jacobian J. D is the
    problem's scaling of the variables, and damping is in the units of a sum of squares.
    """

    @property
    def value(self) -> float:
        """The objective at the point."""

    @property
    def gradient(self) -> Vector:
        """The objective's gradient at the point."""

    @property
    def weight(self) -> float:
        """The objective over the sum of squares: 1 for a fit, 1/count for a mean."""

    @property
    def count(self) -> int:
        """The number of residuals."""

    @property
    def squares(self) -> bool:
        """Whether the loss is a sum of squares, and not a likelihood such as cross-entropy."""

    @property
    def scaling(self) -> Vector | float:
        """The diagonal of D."""

    def solve(self, damping: float, gradient: Vector | None = None) -> Vector:
        """Return s with (JᵀJ + damping·DᵀD)s = −gradient / (2·weight), singular or not."""

    def decrease(self, step: Vector) -> float:
        """Return the fall of the objective that the model predicts for `step`."""

    def norm(self, step: Vector) -> float:
        """Return |D·step|."""

    def effective_parameters(self, damping: float) -> float:
        """Return the trace of JᵀJ(JᵀJ + damping·DᵀD)⁻¹."""

    def acceleration(self, step: Vector, damping: float) -> Vector | None:
        """Return the geodesic acceleration along `step`, for one evaluation, if it is offered."""

    def hold(self, fixed: Mask) -> "Linearization":
        """Return the model in which the masked coordinates cannot move."""
