"""CMA-ES: its equations, its variants, and the map that keeps it in the box."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import kendalltau

import thalweg
from support.landscapes import bowl, rastrigin, tilted_ellipsoid
from thalweg_algorithms._shared.mirror import Mirror
from thalweg_algorithms.cmaes.distribution import Distribution
from thalweg_algorithms.cmaes.surrogate import rank_agreement


def cost(spec, f, dimension, budget, goal=1e-8):
    result = thalweg.minimize(
        f, [(-5, 5)] * dimension, algorithm=spec, budget=budget, goal=goal, seed=0
    )
    return result.nfev if result.stop == "goal" else np.inf


def test_the_first_update_follows_the_tutorial():
    z = np.array([[1.0, 0.5], [0.2, -0.4], [-0.3, 0.1], [-1.0, 1.0]])
    normal = Distribution(np.array([1.0, 2.0]), np.array([2.0, 2.0]), 4, diagonal=False)
    normal.update(z)

    # Worked out for n = 2 and four points.
    good, bad, mu = np.array([0.804163, 0.195837]), np.array([0.279491, 0.720509]), 1.459790
    c_sigma, c_c, c_1, c_mu = 0.535589, 0.634052, 0.161946, 0.045226
    step = good @ z[:2]
    path = np.sqrt(c_c * (2 - c_c) * mu) * step
    shrink = (1 + 2 * 1.674355 / (mu + 2)) * bad
    covariance = (1 - c_1 - c_mu * (1 - shrink.sum())) * np.eye(2) + c_1 * np.outer(path, path)
    covariance += c_mu * sum(w * np.outer(y, y) for w, y in zip(good, z[:2], strict=True))
    for w, y in zip(shrink, z[2:], strict=True):
        covariance -= c_mu * w * 2 / (y @ y) * np.outer(y, y)
    length = np.sqrt(c_sigma * (2 - c_sigma) * mu) * np.linalg.norm(step) / 1.254273

    assert normal.mean == pytest.approx([1, 2] + 2 * step, rel=1e-5)
    assert normal.covariance == pytest.approx(covariance, rel=1e-4)
    assert normal.sigma == pytest.approx(np.exp(c_sigma / (1 + c_sigma) * (length - 1)), rel=1e-5)


def test_generations_follow_the_tutorial_along_a_slope_and_off_it():
    n, size, mu = 3, 7, 3
    normal = Distribution(np.zeros(n), np.ones(n), size, diagonal=False)
    raw = np.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    mu_eff, mu_eff_bad = (part.sum() ** 2 / (part**2).sum() for part in (raw[:mu], raw[mu:]))
    c_sigma, c_c = (mu_eff + 2) / (n + mu_eff + 3), (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = 2 * (1 / 4 + mu_eff + 1 / mu_eff - 2) / ((n + 2) ** 2 + mu_eff)
    alpha = min(1 + c_1 / c_mu, 1 + 2 * mu_eff_bad / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    w = np.where(raw > 0, raw / raw[:mu].sum(), alpha * raw / -raw[mu:].sum())
    chi = np.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))

    rng, stalls = np.random.default_rng(0), set()
    m, p_sigma, p_c, sigma, c = np.zeros(n), np.zeros(n), np.zeros(n), 1.0, np.eye(n)
    for g in range(12):
        z = rng.standard_normal((size, n)) + (1.5 if g < 4 else 0)
        root = np.linalg.cholesky(c)
        y = [root @ row for row in z]
        assert normal.points(z) == pytest.approx(m + sigma * np.array(y))
        normal.update(z)

        y_w = sum(w[i] * y[i] for i in range(mu))
        m = m + sigma * y_w
        whitened = np.linalg.solve(root, y_w)
        p_sigma = (1 - c_sigma) * p_sigma + np.sqrt(c_sigma * (2 - c_sigma) * mu_eff) * whitened
        length = np.linalg.norm(p_sigma)
        sigma *= min(np.exp(c_sigma / (1 + c_sigma) * (length / chi - 1)), np.e)
        h = int(length / np.sqrt(1 - (1 - c_sigma) ** (2 * (g + 1))) < (1.4 + 2 / (n + 1)) * chi)
        stalls.add(h)
        p_c = (1 - c_c) * p_c + h * np.sqrt(c_c * (2 - c_c) * mu_eff) * y_w
        w_o = [w[i] * (1 if i < mu else n / (y[i] @ np.linalg.solve(c, y[i]))) for i in range(size)]
        c = (1 + c_1 * (1 - h) * c_c * (2 - c_c) - c_1 - c_mu * w.sum()) * c
        c += c_1 * np.outer(p_c, p_c)
        c += c_mu * sum(w_o[i] * np.outer(y[i], y[i]) for i in range(size))
    assert normal.covariance == pytest.approx(c)
    assert stalls == {0, 1}


def test_it_learns_an_ill_conditioned_shape_and_the_surrogate_learns_it_sooner():
    plain = cost("cmaes", tilted_ellipsoid, 6, 3000)
    assert plain < 3000
    assert cost("cmaes:surrogate=true", tilted_ellipsoid, 6, 3000) < plain / 4


def test_the_diagonal_form_is_quicker_on_scaled_axes():
    def scaled(x):
        return np.geomspace(1, 1e6, 20) @ (x - 0.3) ** 2

    assert cost("cmaes:diagonal=true", scaled, 20, 5000) < 5000
    assert cost("cmaes", scaled, 20, 5000) == np.inf


def test_a_minimum_on_walls_is_reached():
    assert cost("cmaes", lambda x: bowl(x - [9, -9, 0, 0]), 4, 2000, 4.3**2 + 3.7**2 + 1e-8) < 2000


@pytest.mark.parametrize("restarts", ["ipop", "bipop"])
def test_restarts_find_the_global_minimum(restarts):
    assert cost(f"cmaes:restarts={restarts}", rastrigin, 3, 30_000) < 30_000


def test_without_restarts_it_converges():
    result = thalweg.minimize(bowl, [(-1, 1)] * 2, algorithm="cmaes:restarts=none", seed=0)
    assert result.stop == "converged"
    assert result.fun < 1e-20


def test_integers_do_not_freeze_while_the_reals_converge():
    space = {f"n{i}": thalweg.Integer(-9, 9) for i in range(4)} | {"a": (-9, 9), "b": (-9, 9)}

    def f(a, b, **whole):
        return 1e6 * (a * a + b * b) + 1e-6 * sum((n - 3) ** 2 for n in whole.values())

    spec = "cmaes:restarts=none,sigma=0.001"
    x0 = dict.fromkeys(space, 0)
    assert thalweg.minimize(f, space, x0=x0, algorithm=spec, goal=1e-9, seed=0).success


def test_a_surrogate_of_too_many_variables_is_refused():
    with pytest.raises(thalweg.Mismatch, match="surrogate=false"):
        cost("cmaes:surrogate=true", bowl, 100, 10)


def test_rank_agreement_is_kendalls_tau():
    a, b = np.random.default_rng(0).integers(0, 6, (2, 20)).astype(float)
    assert rank_agreement(a, b) == pytest.approx(kendalltau(a, b).statistic)


def test_the_mirror_is_smooth_stays_inside_and_can_be_undone():
    box = thalweg.Box(np.array([0.0, 1.0, -np.inf]), np.array([4.0, np.inf, np.inf]))
    task = SimpleNamespace(lower=box.lower, upper=box.upper, clip=box.clip, scale=np.full(3, 4.0))
    mirror, line = Mirror(task), np.linspace(-18, 22, 40_001)[:, None] * np.ones(3)
    folded = mirror.fold(line)
    assert (folded == box.clip(folded)).all()
    assert np.abs(np.diff(folded, 2, axis=0)).max() < 1e-5
    assert (folded[20_000] == line[20_000]).all()
    for x in folded[::199]:
        assert mirror.fold(mirror.unfold(x)) == pytest.approx(x, abs=1e-12)
