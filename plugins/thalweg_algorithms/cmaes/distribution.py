"""The normal distribution that CMA-ES adapts.

Equation numbers are those of Hansen, The CMA Evolution Strategy: A Tutorial (arXiv:1604.00772).
"""

import math

import numpy as np

from thalweg import Matrix, Vector


def default_size(dimension: int) -> int:
    """The usual population size (48)."""
    return 4 + int(3 * math.log(dimension))


class Distribution:
    """Points are `mean + sigma * units * (factor @ z)` for standard normal z.

    `spread` holds the first standard deviations.
    `factor` is the Cholesky factor of `covariance`. It is far cheaper than an
    eigendecomposition, and loses no accuracy when the variables differ wildly in scale.
    In the diagonal form both are vectors.

    In the tutorial's symbols, `size` is λ, `parents` is μ, `covariance` is C, and `factor` stands
    for BD. A row z of normal numbers gives the step y = factor @ z, so that z stands for C^(-1/2)y.
    """

    def __init__(self, mean: Vector, spread: Vector, size: int, diagonal: bool) -> None:
        n = len(mean)
        self.mean, self.size, self.diagonal = mean.copy(), size, diagonal
        self.sigma, self.generation = 1.0, 0
        self.units = spread.copy()
        self.covariance = np.ones(n) if diagonal else np.eye(n)
        self.factor = self._decompose()
        self.path_sigma, self.path_c = np.zeros(n), np.zeros(n)

        # The default parameters, from the tutorial's Table 1. The worse half weighs negatively.
        weights = math.log((size + 1) / 2) - np.log(np.arange(1.0, size + 1))  # (49)
        self.parents = size // 2
        good, bad = weights[: self.parents], weights[self.parents :]
        self.mu_eff = mu = float(good.sum() ** 2 / (good @ good))
        self.c_sigma = (mu + 2) / (n + mu + 3)  # (55), a little faster, as in pycma
        self.d_sigma = 1 + 2 * max(0, math.sqrt((mu - 1) / (n + 1)) - 1) + self.c_sigma  # (55)
        self.c_c = (4 + mu / n) / (n + 4 + 2 * mu / n)  # (56)
        # A diagonal has n entries to learn in place of n^2 / 2 (Ros and Hansen, 2008).
        boost = (n + 2) / 3 if diagonal else 1
        self.c_1 = boost * 2 / ((n + 1.3) ** 2 + mu)  # (57)
        # (58), with 1/4 added to the numerator's μ − 2 + 1/μ
        self.c_mu = min(1 - self.c_1, boost * 2 * (mu + 1 / mu - 1.75) / ((n + 2) ** 2 + mu))
        mu_bad = bad.sum() ** 2 / (bad @ bad)
        negative = min(1 + self.c_1 / self.c_mu, 1 + 2 * mu_bad / (mu + 2))  # (50), (51)
        if not diagonal:
            negative = min(negative, (1 - self.c_1 - self.c_mu) / (n * self.c_mu))  # (52)
        self.weights = np.concatenate([good / good.sum(), -negative * bad / bad.sum()])  # (53)
        self.decay = 1 - self.c_1 - self.c_mu * self.weights.sum()  # The factor on C in (47).
        self.expected_norm = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))  # E|N(0, I)|
        # Few enough updates between decompositions that the negative ones cannot add up to
        # a matrix that is not positive definite.
        self.lazy_gap = 1 if diagonal else max(1, int(0.3 / (n * (self.c_1 + self.c_mu))))

    @property
    def deviations(self) -> Vector:
        """The standard deviation of each coordinate."""
        variances = self.covariance if self.diagonal else self.covariance.diagonal()
        return self.sigma * self.units * np.sqrt(variances)

    def points(self, normals: Matrix) -> Matrix:
        """The points that rows of standard normal numbers stand for (38-40)."""
        return self.mean + self._shape(normals) * (self.sigma * self.units)

    def whitening(self) -> Matrix:
        """The matrix W for which `(points - mean) @ W` gives the normal numbers back."""
        factor = np.diag(self.factor) if self.diagonal else self.factor
        return np.asarray(np.linalg.inv(factor).T / (self.sigma * self.units)[:, None])

    def confine(self, least: Vector, most: Vector) -> None:
        """Stretch each coordinate so that its standard deviation is within these limits."""
        deviations = self.deviations
        self.units *= np.minimum(np.maximum(deviations, least), most) / deviations

    def update(self, z: Matrix) -> None:
        """Learn from one generation, given best first. Raises LinAlgError once degenerate."""
        self.generation += 1
        y, weights = self._shape(z), self.weights[: self.parents]
        y_w = weights @ y[: self.parents]  # (41)
        self.mean = self.mean + self.sigma * self.units * y_w  # (42)
        h_sigma = self._adapt_step_size(weights @ z[: self.parents])
        self._cumulate(self.path_c, self.c_c, y_w, h_sigma)  # (45)
        self._adapt_covariance(z, y, h_sigma)
        if self.generation % self.lazy_gap == 0:
            self.factor = self._decompose()

    def _cumulate(self, path: Vector, c: float, step: Vector, h: bool = True) -> None:
        """Fade an evolution path and add a step, so that random steps leave its variance alone."""
        path *= 1 - c
        path += h * math.sqrt(c * (2 - c) * self.mu_eff) * step

    def _adapt_step_size(self, z_w: Vector) -> bool:
        """Raise sigma if its path is longer than a random one, else lower it. Return h_σ.

        That is false while sigma is far too small: the steps then line up for that reason alone,
        and say nothing of the shape.
        """
        c, n = self.c_sigma, len(z_w)
        self._cumulate(self.path_sigma, c, z_w)  # (43)
        length = math.sqrt(self.path_sigma @ self.path_sigma) / self.expected_norm
        self.sigma *= math.exp(min(1, c / self.d_sigma * (length - 1)))  # (44), at most e-fold
        return length < (1.4 + 2 / (n + 1)) * math.sqrt(1 - (1 - c) ** (2 * self.generation))

    def _adapt_covariance(self, z: Matrix, y: Matrix, h_sigma: bool) -> None:
        """Stretch C along its path (rank one) and the good steps, and shrink it along the bad."""
        weights, worst = self.c_mu * self.weights, z[self.parents :]
        squares = np.einsum("ij,ij->i", worst, worst) + 1e-300
        weights[self.parents :] *= z.shape[1] / squares  # (46)
        decay = self.decay + (0 if h_sigma else self.c_1 * self.c_c * (2 - self.c_c))  # δ(h_σ)
        if self.diagonal:
            change = self.c_1 * self.path_c**2 + weights @ y**2
            # (47) in exponential form, which keeps every variance positive at the higher rates.
            self.covariance *= np.exp(np.minimum(decay - 1 + change / self.covariance, 1))
        else:
            # (47), with c_1·ppᵀ + c_μ·Σwyyᵀ as one matrix product.
            rows = np.concatenate([y, self.path_c[None]])
            self.covariance *= decay
            self.covariance += (rows.T * np.append(weights, self.c_1)) @ rows

    def _shape(self, normals: Matrix) -> Matrix:
        return normals * self.factor if self.diagonal else normals @ self.factor.T

    def _decompose(self) -> Vector | Matrix:
        root = np.sqrt if self.diagonal else np.linalg.cholesky
        return np.asarray(root(self.covariance))
