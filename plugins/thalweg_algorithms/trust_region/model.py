"""A local polynomial model of the objective and the constraints, fitted to any set of points."""

import functools
import math

import numpy as np

from thalweg import Mask, Matrix, Vector

DEGREES = {2: 1.0, 3: 1.0, 4: 0.7, 5: 0.3, 6: 0.1}
"""The prior variance of each degree's terms at a roughness of 1, falling as Taylor's series do."""

REMAINDER_DEGREE, REMAINDER = 7, 0.03
"""Likewise for all that is beyond them, which counts as an independent error at each point."""

FLAT = 1e-12
"""The prior precision of a slope: as good as none, but fewer than D + 1 points still give a fit."""

JITTER = 1e-13
"""The share of each variance that is added so that rounding leaves the system solvable."""

SIGNIFICANCE = 4
"""The F statistic from which a round bowl is believed: two standard errors."""

_SERIES = [[c * math.perm(k, order) for k, c in reversed(DEGREES.items())] for order in range(3)]


class Model:
    """A quadratic with small terms of higher degree: the mean of a Gaussian process.

    Offsets are from the centre of the trust region, in units that make it the unit ball. The
    level and the slopes are free. The terms of degree k have independent priors with variances
    proportional to r^(k − 2), r being the `roughness`, so the kernel is t² + rt³ + … in t = a·b.
    What is left out grows with the distance, so far points fade and never need to be replaced.

    As `roughness` and `noise` go to zero this is Powell's interpolation with the least Frobenius
    norm of the Hessian. With many points and some noise it is weighted least squares. `noise`
    holds each point's variance, relative to that of a quadratic term. Each column of `outputs`
    gets a model, and all share one factorisation.

    Attributes:
        level: Each output at the centre.
        slopes: Their gradients there, as columns.
        variance: The likeliest variance of a quadratic term, for each output.
        freedom: The points beyond the D + 1 that a plane needs; at least 1.
    """

    def __init__(self, offsets: Matrix, outputs: Matrix, roughness: float, noise: Vector) -> None:
        count, dimension = offsets.shape
        self.offsets, self.roughness, self.noise = offsets, roughness, noise
        self.freedom = max(count - dimension - 1, 1)
        self._products = offsets @ offsets.T
        squares, kernel = self._products.diagonal(), self._kernel(self._products)
        variances = kernel.diagonal() * (1 + JITTER) + self._remainder(squares) + noise
        kernel.flat[:: count + 1] = variances
        # Far points have variances many orders larger, so the system is equilibrated.
        self._scaling = scaling = 1 / np.sqrt(variances + 1)[:, None]
        self._system = system = np.zeros((count + dimension + 1,) * 2)
        system[:count, :count] = kernel * scaling * scaling.T
        system[:count, count:-1], system[:count, -1:] = offsets * scaling, scaling
        system[count:, :count] = system[:count, count:].T
        np.fill_diagonal(system[count:-1, count:-1], -FLAT)
        known = np.zeros((len(system), outputs.shape[1] + 1))
        known[:count] = np.column_stack([outputs, squares]) * scaling
        solution = np.linalg.solve(system, known)
        sums_of_squares = known.T @ solution
        self.variance: Vector = np.maximum(sums_of_squares.diagonal()[:-1], 1e-300) / self.freedom
        self._bowls, self._unexplained = _round_bowls(sums_of_squares, self.freedom)
        self._whole_weights = solution[:count, :-1] * scaling
        solution = solution[:, :-1] - solution[:, -1:] * self._bowls
        self._weights = solution[:count] * scaling
        self.slopes: Matrix = solution[count:-1]
        self.level: Vector = solution[-1]

    def __call__(self, u: Vector) -> Vector:
        """The outputs at an offset, less those at the centre."""
        bends = self._kernel(self.offsets @ u) @ self._weights + (u @ u) * self._bowls
        return np.asarray(u @ self.slopes + bends)

    def jacobian(self, u: Vector) -> Matrix:
        """The gradient of each output, as a row."""
        bends = (self._weights.T * self._kernel(self.offsets @ u, 1)) @ self.offsets
        return np.asarray(self.slopes.T + bends + 2 * self._bowls[:, None] * u)

    def hessian(self, u: Vector, multipliers: Vector) -> Matrix:
        """The Hessian of a weighted sum of the outputs."""
        factors = (self._weights @ multipliers) * self._kernel(self.offsets @ u, 2)
        hessian: Matrix = (self.offsets.T * factors) @ self.offsets
        hessian.flat[:: len(u) + 1] += 2 * self._bowls @ multipliers
        return hessian

    @functools.cached_property
    def curved(self) -> Mask:
        """The outputs that are not linear. The others say nothing about any prior."""
        return np.asarray(self.variance * self.freedom > 10 * FLAT * (self.slopes**2).sum(axis=0))

    def deviance(self, outputs: Mask) -> float:
        """−2 × the restricted log-likelihood, up to a constant, averaged over some outputs."""
        volume = np.linalg.slogdet(self._system)[1] - 2 * np.log(self._scaling).sum()
        return float(self.freedom * np.log(self.variance[outputs]).mean() + volume)

    def metric_gradient(self) -> Matrix:
        """The gradient of the log-likelihood by M, where t = aᵀMb, for each point and direction.

        It is positive along directions in which the outputs bend more than the priors expect.
        """
        count, dimension = self.offsets.shape
        if self.freedom == 1 or not (curved := self.curved).any():
            return np.zeros((dimension, dimension))
        weights = self._whole_weights[:, curved] / np.sqrt(self.variance[curved])
        precision = self._inverse[:count, :count] * self._scaling * self._scaling.T
        misfit = weights @ weights.T / curved.sum() - precision
        squares, pulls = self._products.diagonal(), misfit * self._kernel(self._products, 1)
        remainder_slopes = REMAINDER_DEGREE * self._remainder(squares) / (squares + 1e-300)
        pulls.flat[:: count + 1] += misfit.diagonal() * remainder_slopes
        # What a round bowl explains is no reason to change the shape.
        share = self._unexplained[curved].mean() * dimension / self.freedom
        return np.asarray(self.offsets.T @ pulls @ self.offsets * (share / 2))

    @functools.cached_property
    def slope_variances(self) -> tuple[Vector, Matrix]:
        """Those along their principal axes, ascending and over `variance`; and the axes as rows."""
        slopes = slice(len(self.offsets), -1)
        variances, axes = np.linalg.eigh(-self._inverse[slopes, slopes])
        return np.abs(variances), axes.T

    def most_informative(self, candidates: Matrix, pending: Matrix, count: int) -> list[int]:
        """Choose the candidates whose values would most reduce the variance of the slopes.

        The choice is greedy, and each allows for the pending points and for the earlier choices.
        """
        points = np.vstack([pending, candidates])
        products = points @ points.T
        across = self._kernel(self.offsets @ points.T) * self._scaling
        across = np.vstack([across, points.T, np.ones(len(points))])
        solved, prior = np.linalg.solve(self._system, across), self._kernel(products)
        covariance, with_slopes = prior - across.T @ solved, solved[len(self.offsets) : -1]
        errors = self._remainder(products.diagonal()) + self.noise.min()
        errors += JITTER * (1 + prior.diagonal())
        chosen: list[int] = []
        for turn in range(len(pending) + count):
            variances = np.maximum(covariance.diagonal(), 0) + errors
            gains = (with_slopes**2).sum(axis=0) / variances
            gains[chosen] = -math.inf
            chosen.append(i := turn if turn < len(pending) else int(gains.argmax()))
            with_slopes = with_slopes - np.outer(with_slopes[:, i], covariance[i] / variances[i])
            covariance = covariance - np.outer(covariance[i], covariance[i] / variances[i])
        return [i - len(pending) for i in chosen[len(pending) :]]

    @functools.cached_property
    def _inverse(self) -> Matrix:
        return np.asarray(np.linalg.inv(self._system))

    def _kernel(self, t: Matrix, order: int = 0) -> Matrix:
        """The kernel, or its derivative of this order by t, by Horner's rule."""
        z, (first, *middle, last) = self.roughness * t, _SERIES[order]
        total = first * z
        for coefficient in middle:
            total += coefficient
            total *= z
        total += last
        for _ in range(2 - order):
            total *= t
        return total

    def _remainder(self, squares: Vector) -> Vector:
        return REMAINDER * (self.roughness * squares) ** (REMAINDER_DEGREE - 2) * squares**2


def _round_bowls(sums_of_squares: Matrix, freedom: int) -> tuple[Vector, Vector]:
    """Each output's multiple of |u|², and the share of its variance that this leaves.

    The region takes on the shape of the contours, so a round bowl is the likeliest Hessian, and it
    shows long before all the terms do. Its estimate is shrunk as James and Stein's is. The last
    row and column of `sums_of_squares` belong to |u|².
    """
    whole, across = sums_of_squares.diagonal()[:-1], sums_of_squares[-1, :-1]
    multiples = across / sums_of_squares[-1, -1]
    left = np.abs(whole - multiples * across)
    trust = 1 - SIGNIFICANCE * left / (freedom - 1) / (multiples * across)
    return np.where((trust > 0) & (trust <= 1), trust * multiples, 0), np.fmin(left / whole, 1)
